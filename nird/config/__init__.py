"""The daemon's configuration file."""

from nird.config.loader import load_config
from nird.config.schema import Config, Instrument, Product, Recipe

__all__ = ["Config", "Instrument", "Product", "Recipe", "load_config"]
