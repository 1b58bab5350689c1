"""The kernels of products, one for each route."""
