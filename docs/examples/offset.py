"""A transfer plugin. Put this file in a plugin folder and use `--method offset`."""

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl


class Offset(TransferMethod):
    """Add the standards' mean difference."""

    name = "offset"

    def fit(self, standards: Standards, model: Model) -> Arrays:
        return {"offset": (standards.master - standards.slave).mean(axis=0)}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        return spectra + fitted["offset"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [Offset]
