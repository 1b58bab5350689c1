"""scikit-fem: the stiffness matrix of linear elasticity on 3,072 tetrahedra."""

import numpy as np
from skfem import Basis, ElementTetP1, ElementVector, MeshTet
from skfem.models.elasticity import linear_elasticity

mesh = MeshTet.init_tensor(*[np.linspace(0, 1, 9)] * 3)


def run():
    basis = Basis(mesh, ElementVector(ElementTetP1()))
    return linear_elasticity(1.0, 0.5).assemble(basis).diagonal().sum()
