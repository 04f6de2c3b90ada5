"""Building models, and fitting and checking transfers."""
