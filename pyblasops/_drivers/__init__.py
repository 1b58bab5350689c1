"""Per operation and without the GIL: choose a route, walk the stack, return statuses."""
