"""Numerical code. Nothing here opens a file or logs."""
