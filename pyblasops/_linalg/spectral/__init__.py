"""What eigenvalues and singular values share."""
