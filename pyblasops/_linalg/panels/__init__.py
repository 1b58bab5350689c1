"""What the large LU, Cholesky and QR share: the working copy, narrow panels and a schedule."""
