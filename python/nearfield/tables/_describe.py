"""Names and representative rows for the clusters of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._types import DataMatrix, IndexArray
from .._validation import as_data
from ._cluster_names import name_levels
from ._column_selection import ColumnSelection
from ._roles import infer_role, parse_column
from ._typical_rows import find_typical_rows


class ClusterSummary(NamedTuple):
    """The description of one cluster, as returned by `describe_clusters`.

    Attributes
    ----------
    size : int
        The number of rows.
    name : str
        The distinctive words, phrases or column values, separated by commas.
    typical : list of int
        The indices of up to three distinct rows nearest to the cluster mean.
    """

    size: int
    name: str
    typical: list[int]


def describe_clusters(
    frame: pd.DataFrame,
    labels: ArrayLike,
    features: DataMatrix,
    roles: dict[str, str] | None = None,
) -> list[ClusterSummary]:
    """Return the size, name and typical rows of each cluster.

    A name consists of the cluster's distinctive words and phrases if the rows have text, and
    otherwise of the columns in which the cluster differs most from the other rows. Names are
    distinct, and empty only for a label without rows.

    Parameters
    ----------
    frame : DataFrame
        The clustered table.
    labels : array-like of int of shape (n_samples,)
        The non-negative cluster label of each row.
    features : array-like or sparse matrix of shape (n_samples, n_features)
        The feature vectors of the rows.
    roles : dict, default=None
        `TableVectorizer.roles_`, to restrict names to the columns used as features. If None, the
        roles are inferred.

    Returns
    -------
    list of ClusterSummary
        One summary per label, from 0 to the maximum label.

    Examples
    --------
    >>> frame = pd.DataFrame({"kg": [3.5, 4, 5, 60, 70]})
    >>> describe_clusters(frame, [0, 0, 0, 1, 1], frame)[0]
    ClusterSummary(size=3, name='low kg', typical=[1, 0, 2])
    """
    labels, vectors, frame = np.asarray(labels), as_data(features), frame.rename(columns=str)
    if labels.dtype.kind not in "iu" or labels.shape != vectors.shape[:1] or labels.min() < 0:
        raise ValueError(
            "labels must contain one non-negative integer per row of features; got dtype "
            f"{labels.dtype} and shape {labels.shape} for {vectors.shape[0]} rows"
        )
    values = {
        name: parse_column(frame[name])
        for name in frame
        if roles is None or roles.get(name) == "number"
    }
    if roles is None:
        roles = {name: infer_role(name, column) for name, column in values.items()}
    return summarize_levels(ColumnSelection(frame, roles, values), [labels], vectors)[0]


def summarize_levels(
    columns: ColumnSelection, levels: Sequence[IndexArray], vectors: DataMatrix
) -> list[list[ClusterSummary]]:
    """Return a summary per cluster for each of the nested `levels`, which are coarse to fine.

    Names are distinct within a level. A cluster with the same rows as its parent has its name.
    """
    levels = [labels.astype(np.intp, copy=False) for labels in levels]
    return [
        list(map(ClusterSummary, np.bincount(labels).tolist(), names, typical_rows))
        for labels, names, typical_rows in zip(
            levels, name_levels(columns, levels), find_typical_rows(vectors, levels), strict=True
        )
    ]
