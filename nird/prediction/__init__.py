"""From spectra to results with verdicts, by the model and the transfer alone."""
