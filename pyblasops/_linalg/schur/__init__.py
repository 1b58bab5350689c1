"""The Schur form, on which `eig` and the general matrix functions rest."""
