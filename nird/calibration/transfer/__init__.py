"""Fitting, comparing and checking transfers."""
