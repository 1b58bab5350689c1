"""Products: a plan, estimates of cost, and blocking."""
