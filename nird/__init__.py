"""Calibration transfer for near-infrared spectrometers. The API is described in docs/python.md."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The public names are listed in __init__.pyi and imported on first use, so `nird --help` loads no NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
