"""Principal components."""

from typing import NamedTuple

import numpy as np

from nird.data.spectra import Matrix, Vector

# A squared singular value below this share of the largest is rounding error.
_NULL_SHARE = 1e-13


class Components(NamedTuple):
    """The principal components of some spectra, whose covariance is `basis.T @ diag(variances) @ basis`.

    Attributes
    ----------
    mean : shape (points,)
        The mean spectrum.
    variances : shape (components,)
        The variance of the spectra along each component, descending.
    basis : shape (components, points)
        The components, as orthonormal rows.
    """

    mean: Vector
    variances: Vector
    basis: Matrix

    @property
    def spread(self) -> Matrix:
        """The components, each as long as its standard deviation. Shape (components, points)."""
        return self.basis * np.sqrt(self.variances)[:, None]


def principal_axes(X: Matrix) -> tuple[Vector, Matrix]:
    """The squared singular values and the right singular vectors of a matrix, without the null ones.

    They come from the smaller of X X' and X' X. A squared singular value of at most 1e-13 of the largest
    counts as null.

    Parameters
    ----------
    X : shape (rows, points)
        It is not centred here: subtract the mean first to get principal components.

    Returns
    -------
    squares : shape (rank,)
        The squared singular values, descending.
    axes : shape (rank, points)
        The right singular vectors, as orthonormal rows. Their signs are arbitrary.
    """
    wide = len(X) < X.shape[1]
    gram = X @ X.T if wide else X.T @ X
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(eigenvalues > eigenvalues.max(initial=0) * _NULL_SHARE)[::-1]
    squares = eigenvalues[kept]
    axes = eigenvectors[:, kept].T
    if wide:
        # Those are the left singular vectors U, and V' = S^-1 U' X.
        axes = axes @ X / np.sqrt(squares)[:, None]
    return squares, axes


def principal_components(spectra: Matrix) -> Components:
    """Every component along which the spectra vary about their mean."""
    mean = spectra.mean(axis=0)
    squares, basis = principal_axes(spectra - mean)
    degrees_of_freedom = max(len(spectra) - 1, 1)
    return Components(mean, squares / degrees_of_freedom, basis)
