"""Destinations for results."""
