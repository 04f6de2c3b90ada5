"""Stored spectra through another model or transfer, by the daemon's own rules."""
