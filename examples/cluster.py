"""Polar factors of a stack in chunks, on a Dask cluster. Needs `dask[distributed]`."""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import pyblasops


def nearest_orthogonal(matrices):
    u, _, vh = pyblasops.svd(matrices)
    return pyblasops.matmul(u, vh)


def main():
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local) as client:
        # Chunk the batch axes alone: a matrix must lie within one chunk.
        stack = da.random.default_rng(0).standard_normal((400_000, 3, 3), chunks=(50_000, 3, 3))
        factors = stack.map_blocks(nearest_orthogonal, dtype=float)
        signs = da.apply_gufunc(pyblasops.det, "(n,n)->()", factors, output_dtypes=float).compute()
        threads = list(client.run(pyblasops.get_num_threads).values())

    assert np.allclose(np.abs(signs), 1)
    assert threads == [1, 1]  # Dask's workers share out the cores, so we add no threads
    print(f"{np.mean(signs > 0):.1%} of the factors are rotations. Threads per worker: {threads}")


if __name__ == "__main__":
    main()
