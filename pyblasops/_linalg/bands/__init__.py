"""Values and vectors of one real tridiagonal or bidiagonal matrix, in double precision."""
