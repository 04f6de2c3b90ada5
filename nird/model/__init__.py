"""Stored models and transfers, the kinds of predictor, and the content of their files."""
