"""QR factors, and the reflectors that the spectral families use too."""
