"""Building PLS models."""
