"""Principal components."""

from typing import NamedTuple

import numpy as np

from nird.data.spectra import Matrix, Vector


class Components(NamedTuple):
    """The covariance of some spectra is `basis.T @ diag(variances) @ basis`."""

    mean: Vector
    variances: Vector  # descending
    basis: Matrix  # (components, points), orthonormal rows

    @property
    def spread(self) -> Matrix:
        """The components, each as long as its standard deviation."""
        return self.basis * np.sqrt(self.variances)[:, None]


def principal_axes(X: Matrix) -> tuple[Vector, Matrix]:
    """Squared singular values, descending, and right singular vectors as rows, without the null ones."""
    wide = len(X) < X.shape[1]
    squares, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = np.flatnonzero(squares > squares.max(initial=0) * 1e-13)[::-1]
    squares, vectors = squares[kept], vectors[:, kept].T
    return squares, (vectors @ X / np.sqrt(squares)[:, None] if wide else vectors)


def principal_components(spectra: Matrix) -> Components:
    mean = spectra.mean(axis=0)
    squares, basis = principal_axes(spectra - mean)
    return Components(mean, squares / max(len(spectra) - 1, 1), basis)
