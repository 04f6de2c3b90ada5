"""Building and validating class models."""
