"""Variable selection methods."""
