"""Building and testing models of numbers."""
