"""Stretches and twists a block, with the stress and the tangent taken from its strain energy."""

import itertools

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

import pyblasops as la
from pyblasops import autograd as ag

CELLS = 5  # along each edge of a unit cube
SHEAR_MODULUS, LAME = 1.0, 4.0


def energy(gradient):
    """Hencky's, from the deformation gradient of each element. At rest, all stretches are equal."""
    strain = la.logm(gradient.mT @ gradient, hermitian=True) / 2
    return SHEAR_MODULUS * (strain**2).sum((1, 2)) + LAME / 2 * la.trace(strain) ** 2


def stress_twice(gradient):
    stress = ag.grad(lambda gradient: energy(gradient).sum())(gradient)
    return stress, stress


# Nine backward passes, however many elements there are.
tangent_and_stress = ag.jacobian(stress_twice, batch_axes=1, has_aux=True)


def mesh():
    """The nodes, and the corners of six tetrahedra in each cell."""
    sides = (CELLS + 1,) * 3
    cells = np.indices((CELLS,) * 3).reshape(3, -1).T
    steps = np.array(list(itertools.permutations(np.eye(3, dtype=int))))
    paths = np.pad(steps.cumsum(1), ((0, 0), (1, 0), (0, 0)))
    corners = (cells[:, None, None] + paths).reshape(-1, 4, 3)
    nodes = np.indices(sides).reshape(3, -1).T / CELLS
    return nodes, np.ravel_multi_index(tuple(np.moveaxis(corners, -1, 0)), sides)


def main():
    nodes, elements = mesh()
    corners = np.pad(nodes[elements], ((0, 0), (0, 0), (1, 0)), constant_values=1)
    slopes, volumes = la.inv(corners)[:, 1:].mT, abs(la.det(corners)) / 6  # of the shape functions
    unknowns = (3 * elements[..., None] + np.arange(3)).reshape(-1, 12)
    places = np.repeat(unknowns, 12, axis=1).ravel(), np.tile(unknowns, 12).ravel()

    # The bottom stays. The top rises by a fifth, and turns about its centre.
    is_top, is_free = nodes[:, 2] == 1, np.repeat((nodes[:, 2] > 0) & (nodes[:, 2] < 1), 3)
    turn = la.expm(0.3 * np.array([[0, -1, 0], [1, 0, 0], [0, 0, 0]]))
    target = nodes.copy()
    target[is_top] = (nodes[is_top] - [0.5, 0.5, 0]) @ turn.T + [0.5, 0.5, 0.2]

    positions = nodes.copy()
    for iteration in range(10):  # Newton's method, from rest
        tangent, stress = tangent_and_stress(la.einsum("eai,eaj->eij", positions[elements], slopes))
        forces = la.einsum("e,eij,eaj->eai", volumes, stress, slopes)
        forces = np.bincount(unknowns.ravel(), forces.ravel())
        blocks = la.einsum("e,eaj,eijkl,ebl->eaibk", volumes, slopes, tangent, slopes)
        stiffness = sparse.csr_array((blocks.ravel(), places))
        step = np.where(is_free, 0, (target - positions).ravel())
        residual = (forces + stiffness @ step)[is_free]
        print(f"iteration {iteration}: residual {la.norm(residual):.1e}")
        if la.norm(residual) < 1e-12:
            break
        step[is_free] = spsolve(stiffness[is_free][:, is_free].tocsc(), -residual)
        positions += step.reshape(-1, 3)

    pull = forces.reshape(-1, 3)[is_top, 2].sum()
    print(f"{len(elements)} elements; the top is pulled with a force of {pull:.3f}")
    assert iteration <= 6  # Only the exact tangent converges so fast.


if __name__ == "__main__":
    main()
