"""The measured numbers that choose between routes.

`weights.pxd` and `sides.pxd` say what each means. `bench/fit_products.py` and `bench/fit_sides.py`
measure them anew.
"""

from typing import Any

Weights = dict[str, dict[str, float]]

# Fitted on AMD Zen 5, to timings of 50,000 random shapes and layouts.
AVX512: Weights = {
    "arithmetic": {
        "int32": 2,
        "int64": 2,
    },
    "copy": {
        "shared": 0.1,
        "far_number": 0.061,
        "row": 2.7,
        "row_register": 0.44,
        "interleaved_register": 0.72,
        "transposed_register": 1.8,
        "scalar_number": 0.45,
    },
    "packing": {
        "panel": 15,
        "transposed_register": 0.26,
        "transposed_number": 0.09,
        "gathered_register": 0.21,
        "gathered_number": 0.14,
    },
    "tiles": {
        "points": 1.5,
        "points_vector": 0.3,
        "tall_saving": 0.7,
        "problem": 1.6,
        "tile": 2.1,
        "term_tile": 0.24,
        "term_vector": 0.078,
        "term_far_tile": 0.16,
        "term_complex_tile": 0.37,
        "term_complex_vector": 0,
        "conjugate_number": 0.5,
        "conjugate_stack": 200,
        "strided_tile": 3.6,
        "scattered_few_rows": 1.9,
        "scattered_many_rows": 2.5,
        "gathered_addend": 0.15,
    },
    "short_sums": {
        "column": 15,
        "complex_sum": 0.47,
        "scattered_sum": 1.3,
        "dense_column": 17,
        "dense_vector": 0.42,
        "sum": 0.71,
        "vector": 0.16,
        "stacked_vector": 0.19,
    },
    "dots": {
        "staging": 66,
        "problem": 10,
        "sum": 0.88,
        "vector": 0.1,
        "complex_vector": 0.24,
    },
    "strided_dots": {
        "weighted": 1.7,
        "weighted_vector": 0.33,
        "sum": 0.63,
        "lone_sum": 1.9,
        "term": 0.16,
        "conjugate_number": 0.5,
    },
    "lanes": {
        "contiguous_register": 0.64,
        "transposed_register": 0.74,
        "transposed_number": 0.014,
        "gathered_register": 0.38,
        "gathered_number": 0.13,
        "unrolled_moves": 0.6,
        "unrolled_term": 0.7,
        "lane": 2,
        "term": 0.26,
        "uncached_number": 0.45,
    },
    "gemv": {
        "row_vector": 1.8,
        "complex_row_vector": 4.4,
        "column_vector": 1.8,
        "complex_column_vector": 1.1,
    },
    "blas": {
        "call": 220,
        "term": 0.069,
        "a_register": 2.7,
        "b_register": 3,
        "c_register": 1.1,
    },
}

# Fitted on the same Zen 5, running the AVX2 kernels. The x86 baseline uses it too, unfitted.
AVX2: Weights = AVX512 | {
    "arithmetic": AVX512["arithmetic"] | {"int64": 3.5},
    "tiles": AVX512["tiles"] | {"term_complex_vector": 0.077},
    "blas": AVX512["blas"] | {"term": 0.092},
}

# Not fitted, but derived from the instruction set. With 32 registers, complex tiles spill no more
# than AVX-512's. A register holds two int64, which are multiplied one at a time outside it.
NEON: Weights = AVX2 | {
    "arithmetic": AVX2["arithmetic"] | {"int64": 4},
    "tiles": AVX512["tiles"],
}

PROFILES = {"avx2": AVX2, "avx512": AVX512, "neon": NEON}

# The factorisations have one table for every CPU. It was chosen from benchmarks, not fitted.
SIDES: dict[str, Any] = {
    "lu": {"lanes": 48, "kernel": 18, "pool": 160, "element_work": 4},
    "solve": {"lanes": 48, "kernel": 18, "pool": 96, "element_work": 6},
    "cholesky": {"lanes": 64, "kernel": 20, "pool": 129, "element_work": 3},
    "qr": {"lanes": 64, "kernel": 22, "pool": 96, "element_work": 6},
    "eigh": {"lanes": 56, "kernel": 24, "pool": 65, "element_work": 150},
    "svd": {"lanes": 48, "kernel": 20, "pool": 65, "element_work": 300},
    "svdvals": {"lanes": 64, "kernel": 12, "pool": 65, "element_work": 300},
    "eig": {"lanes": 64, "kernel": 120, "pool": 65, "element_work": 300},
    "expm": {"lanes": 24, "kernel": 4, "pool": 65, "element_work": 40},
    "qr_pool_work": 2e5,
    "blas_threads": 384,
    "large": 128,
    "in_lanes": {"problem": 2, "multiply_add": 0.4},
    "in_kernel": {"problem": 20, "multiply_add": 0.3},
    "in_blocks": {"problem": 300, "multiply_add": 0.1},
    "in_large_blocks": {"problem": 300, "multiply_add": 0.04},
}
