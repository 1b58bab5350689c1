"""The rules of the solvers and factorisations."""
