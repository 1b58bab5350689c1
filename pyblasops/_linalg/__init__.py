"""Factorisations and solvers. A family has a plan, a kernel for lanes and a blocked form."""
