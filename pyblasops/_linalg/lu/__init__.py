"""LU factors, determinants, and the test of condition and singularity."""
