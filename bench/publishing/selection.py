"""Which cases the README and the performance page show, by patterns of "suite/name"."""

from harness import BEST, EIGEN, UNROLLED

# The suite whose machine the pages name. The appendix names each suite's own.
MAIN_SUITE = "stacked"

PROGRAMS = {
    "Unedited, on other people's libraries, under `python -m pyblasops`": "libraries/*",
    "The same with `--signs canonical`": "libraries_canonical/*",
    "Mostly linear algebra, and calling pyblasops in place of NumPy": "programs/*",
}

HEADLINE = {
    "one 3x3 `matmul`": "single/matmul 3x3x3 float64",
    "one 3x3 `inv`": "single/inv 3x3 float64",
    "a stack of 3x3: `inv`": "stacked/stacked inv 3x3 float64",
    "a stack of 3x3: `svd`": "stacked/stacked svd 3x3 float64",
    "a stack of 3x3: `eig`": "functions/stacked eig 3x3 float64",
    "a stack of 3x3: `einsum` of A P Aᵀ": "contractions/einsum nij,njk,nlk->nil 3 *",
    "a stack of 16x16: `inv`": "stacked/stacked inv 16x16 float64",
    "one 100x100 `solve`": "panels/solve 100x100 float64",
    "one 200x200 `eigh`": "spectra/eigh 200x200 float64",
    "one 200x200 `svd`": "spectra/svd 200x200 float64",
    "one 1024x1024 `inv`": "large/inv 1024x1024 float64",
    "one 1024x1024 `matmul`": "large/matmul 1024x1024x1024 float64",
}

BESIDE_LIBRARIES = {
    "One matrix, up to side 64": ["single/*"],
    "Stacks of 50 to 500 small matrices": ["short/*"],
    "Long stacks, up to side 64": ["stacked/*"],
    "The same with hard or realistic values": ["values/*, *"],
    "LU, Cholesky and QR, from side 48 to 500": ["panels/*"],
    "`eigh`, `svd`, `pinv` and `lstsq`, from side 48": ["spectra/*"],
    "Large or tall factorisations": [
        f"large/{name} *" for name in ("inv", "solve", "det", "cholesky", "qr", "svd", "lstsq")
    ],
    "Large or thin products": ["large/mat*", "large/dot *"],
    "`eig` and the matrix functions": ["functions/*"],
    "`einsum` and the other contractions": ["contractions/*"],
    "Norms, traces, and cross and outer products": ["norms/*"],
    "`addmm` and `bilinear`": ["fused/addmm *", "fused/bilinear *"],
    "Products of int8 and float16": ["fused/matmul *"],
    "Shapes, types and layouts drawn at random": ["drawn/*"],
}

GRADIENTS = ["gradients/[!t]*"]  # without "torch ..." and "ten products ..."
# (the calls, what they are compared with, its name as a contender, the patterns)
BESIDE_SPECIALISTS = [
    ("Stacks of sides 2 to 6", "fixed-size Eigen", EIGEN, ["experts/*"]),
    ("Stacks of sides 2 to 4", "formulas unrolled in Numba", UNROLLED, ["experts/*"]),
    ("Stacked `eig` and matrix functions, up to side 16", "Eigen", EIGEN, ["functions/*"]),
    ("One call in a Numba loop", "Numba's `np.linalg`", "Numba", ["compiled/Numba *"]),
    ("One call in a Cython loop", "the BLAS and LAPACK", "cython_blas", ["compiled/Cython *"]),
    ("Gradients and Jacobians", "the best of PyTorch, HIPS autograd and JAX", BEST, GRADIENTS),
    ("`pyblasops.torch`, with its backward pass", "PyTorch", "PyTorch", ["gradients/torch *"]),
]

BY_SIDE = ["matmul", "inv", "solve", "det", "cholesky", "qr", "eigh", "svd"]
BY_SIDE_SUITES = ["single/*", "stacked/*", "panels/*", "spectra/*", "large/*"]
