"""The hooks through which a module hands nird its plugins."""

from collections.abc import Sequence

import pluggy

from nird.plugin_api.contracts import Reader, Selector, TransferMethod
from nird.plugin_api.outputs import Output

hookimpl = pluggy.HookimplMarker("nird")
hookspec = pluggy.HookspecMarker("nird")


class Hooks:
    """Each returns a list of classes."""

    @hookspec
    def nird_transfer_methods(self) -> Sequence[type[TransferMethod]]:
        """The transfer methods that a plugin provides."""
        raise NotImplementedError

    @hookspec
    def nird_selectors(self) -> Sequence[type[Selector]]:
        """The variable selection methods that a plugin provides."""
        raise NotImplementedError

    @hookspec
    def nird_readers(self) -> Sequence[type[Reader]]:
        """The file formats that a plugin reads."""
        raise NotImplementedError

    @hookspec
    def nird_outputs(self) -> Sequence[type[Output]]:
        """The destinations that a plugin writes results to."""
        raise NotImplementedError
