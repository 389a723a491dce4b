"""Basis function expansions, with which a linear model can fit a nonlinear function."""

import math
from itertools import combinations_with_replacement, groupby
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from .._dask import support_dask
from .._estimators import record_input_features, validate_predict_input
from .._types import FloatArray
from .._unused_parameters import warn_if_set
from .._validation import (
    as_matrix,
    check_choice,
    check_integer,
    check_number,
    compute_max_magnitude,
    get_compute_dtype,
)

MAX_BASIS_FUNCTIONS = 1_000_000


class BasisFunctions(TransformerMixin, BaseEstimator):
    """A transformer to polynomial, Gaussian or sigmoid basis functions, without a constant term.

    Parameters
    ----------
    kind : {"polynomial", "gaussian", "sigmoid"}, default="polynomial"
        "polynomial" produces every product of up to `degree` columns. The others produce exp(-z^2 /
        2) or 1 / (1 + exp(-z)) for each column and center, where z = (x - center) / width.
    degree : int, default=2
        The maximum degree of the polynomial.
    n_centers : int, default=10
        The number of centers per column, evenly spaced from its minimum to its maximum.
    width : float, default=1.0
        The width of each function, in units of the spacing of the centers.

    Attributes
    ----------
    centers_ : ndarray of shape (n_features, n_centers)
        The centers for each column. Not defined for "polynomial".
    widths_ : ndarray of shape (n_features,)
        The width for each column. Not defined for "polynomial".
    n_output_features_ : int
        The number of basis functions.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> BasisFunctions(degree=2).fit_transform([[2, 3]])
    array([[2., 3., 4., 6., 9.]])
    """

    def __init__(
        self, kind: str = "polynomial", *, degree: int = 2, n_centers: int = 10, width: float = 1.0
    ) -> None:
        self.kind = kind
        self.degree = degree
        self.n_centers = n_centers
        self.width = width

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Compute the number of basis functions, and their centers and widths.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = as_matrix(X, min_rows=1)
        compute_max_magnitude(data)
        if check_choice("kind", self.kind, ("polynomial", "gaussian", "sigmoid")) == "polynomial":
            warn_if_set(self, "n_centers", "width", condition="with kind='polynomial'")
            degree = check_integer("degree", self.degree, 1, 1000)
            function_count = math.comb(data.shape[1] + degree, degree) - 1
        else:
            warn_if_set(self, "degree", condition=f"with kind={self.kind!r}")
            center_count = check_integer("n_centers", self.n_centers, 2, MAX_BASIS_FUNCTIONS)
            function_count = center_count * data.shape[1]
        if function_count > MAX_BASIS_FUNCTIONS:
            parameter = "degree" if self.kind == "polynomial" else "n_centers"
            raise ValueError(
                f"{parameter}={getattr(self, parameter)} with {data.shape[1]:,} features produces "
                f"more than {MAX_BASIS_FUNCTIONS:,} basis functions; decrease {parameter}"
            )
        if self.kind != "polynomial":
            minima = data.min(axis=0).astype(np.float64)
            maxima = data.max(axis=0).astype(np.float64)
            self.centers_ = np.linspace(minima, maxima, center_count, axis=1)
            spacing = np.where(maxima > minima, (maxima - minima) / (center_count - 1), 1)
            self.widths_ = check_number("width", self.width, 1e-6) * spacing
        record_input_features(self, X, data)
        self.n_output_features_ = function_count
        return self

    @support_dask
    def transform(self, X: ArrayLike) -> FloatArray:
        """Evaluate the basis functions at each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to transform.

        Returns
        -------
        features : ndarray of shape (n_samples, n_output_features_)
            One column per basis function.
        """
        data = as_matrix(validate_predict_input(self, X), min_rows=1)
        compute_max_magnitude(data)
        columns = np.ascontiguousarray(data.T, get_compute_dtype(data))
        out = np.empty((self.n_output_features_, len(data)), columns.dtype)
        if self.kind == "polynomial":
            _fill_monomials(columns, out)
            return out.T
        blocks = out.reshape(len(columns), -1, len(data))
        with np.errstate(over="ignore"):
            for column, centers, width, block in zip(
                columns, self.centers_, self.widths_, blocks, strict=True
            ):
                z = (column - centers[:, None]) / width
                block[:] = np.exp(z * z * -0.5) if self.kind == "gaussian" else 1 / (1 + np.exp(-z))
        return out.T

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the names of the basis functions, such as "x0^2 x1" or "gaussian3(x0)".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input feature names. None uses `feature_names_in_`, or "x0", "x1" and so on.

        Returns
        -------
        names : ndarray of shape (n_output_features_,)
            The name of each output column.
        """
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        if self.kind != "polynomial":
            center_indices = range(self.centers_.shape[1])
            return np.array(
                [f"{self.kind}{index}({name})" for name in names for index in center_indices],
                object,
            )
        monomials = (
            [(names[column], len(list(repeats))) for column, repeats in groupby(factors)]
            for degree in range(1, self.degree + 1)
            for factors in combinations_with_replacement(range(len(names)), degree)
        )
        return np.array(
            [
                " ".join(name if power == 1 else f"{name}^{power}" for name, power in monomial)
                for monomial in monomials
            ],
            object,
        )


def _fill_monomials(columns: FloatArray, out: FloatArray) -> None:
    """Write the monomials of `columns` to the rows of `out`, in order of degree.

    Each monomial is a column times a monomial of the previous degree that contains no earlier
    column.
    """
    starts, end = list(range(len(columns))), len(columns)
    out[:end] = columns
    while end < len(out):
        previous_end = end
        for index, column in enumerate(columns):
            lower_degree, starts[index] = out[starts[index] : previous_end], end
            try:
                with np.errstate(over="raise"):
                    np.multiply(lower_degree, column, out=out[end : end + len(lower_degree)])
            except FloatingPointError:
                raise ValueError(f"a power of X overflows {out.dtype}; scale X") from None
            end += len(lower_degree)
