"""Finding and reading spectra, and model and transfer files with their upgrades."""
