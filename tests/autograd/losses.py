"""Each row of the table of operations as a function that has a derivative in every direction.

The functions are written once for any namespace with NumPy's methods, so PyTorch runs them too.
"""

import numpy as np
from matrices import adjoint
from operations import parts

HERMITIAN_INPUT = {"cholesky", "eigh", "eigvalsh", "powm"}


def outer_products(columns, rows):
    """Each column times its row, which does not depend on their arbitrary phase."""
    return columns.mT[..., None] * rows[..., None, :]


def determined(operation, result):
    """The parts of a result, or functions of them, that the operands determine."""
    result = parts(result)
    if operation.function == "eigh":
        return result[0], outer_products(result[1], adjoint(result[1]))
    if operation.function == "svd" and len(result) == 3:
        u, s, vh = result
        return s, outer_products(u[..., : s.shape[-1]], vh[..., : s.shape[-1], :])
    if operation.name == "qr-complete":
        return result[0][..., : result[1].shape[-1]], result[1]
    if operation.function == "lstsq":
        x, residuals, _, values = result
        is_defined = bool((residuals == residuals).all()) and residuals.shape[-1] > 0
        return (x, residuals, values) if is_defined else (x, values)
    return result[:1] if operation.function == "lu_factor" else result


def as_function(operation, namespace, operands, chosen=None):
    """A function of the chosen operands, by default all floating-point ones, and their values."""
    if chosen is None:
        chosen = [i for i, x in enumerate(operands) if x.dtype.kind in "fc"]
    is_hermitian = operation.function in HERMITIAN_INPUT or operation.keywords.get("hermitian")
    # A finite difference fills both triangles of a factor, so the one to read must be named.
    named = operation.function == "cho_solve" and "upper" not in operation.keywords
    keywords = {"upper": False} if named else {}

    def function(*arrays):
        arguments = list(operands)
        for i, array in zip(chosen, arrays, strict=True):
            arguments[i] = (array + adjoint(array)) / 2 if is_hermitian else array
        return determined(operation, operation.call(namespace, arguments, **keywords))

    return function, [operands[i] for i in chosen]


def random_like(rng, x):
    values = rng.standard_normal(x.shape)
    if x.dtype.kind == "c":
        values = values + 1j * rng.standard_normal(x.shape)
    return np.asarray(values, x.dtype)


def finite_difference_gradient(loss, a, step=1e-6):
    """The whole gradient of a real loss of one real array, by central differences."""
    gradient = np.zeros(a.shape)
    for index in np.ndindex(a.shape):
        move = np.zeros(a.shape)
        move[index] = step
        gradient[index] = (loss(a + move) - loss(a - move)) / (2 * step)
    return gradient
