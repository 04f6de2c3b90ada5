"""Plain data that every other package passes around: spectra, reference values, results and findings."""
