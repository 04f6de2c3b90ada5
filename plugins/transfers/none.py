"""No transfer: the baseline that every method is compared with."""

from nird import Arrays, Model, Standards, TransferMethod, hookimpl


class NoTransfer(TransferMethod):
    """Change nothing. The standards still give the slave its own checks and intervals."""

    name = "none"
    is_baseline = True

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """There is nothing to learn."""
        return {}


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `none`."""
    return [NoTransfer]
