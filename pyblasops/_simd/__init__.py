"""The vector types, lanes, and the table of kernels for each instruction set."""
