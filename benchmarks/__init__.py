"""Benchmarks of nird beside other libraries. Run them with `python -m benchmarks NAME...`."""
