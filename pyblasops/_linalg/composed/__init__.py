"""What the operations share that are composed of other factorisations and of products."""
