"""Importing models that were built elsewhere."""
