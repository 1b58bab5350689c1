"""The generalised Hermitian eigenproblem."""
