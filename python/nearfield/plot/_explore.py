"""A map as one self-contained HTML page."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from .._atomic_write import open_atomic
from .._files import FilePath
from ._page_builder import PageOptions, build_document

if TYPE_CHECKING:
    from ..neighbors import KnnGraph


class Page:
    """The result of `explore`. A notebook displays it inline.

    Parameters
    ----------
    text : str
        The HTML document.
    omitted_columns : sequence of str, default=()
        The names of the columns that the page does not contain.

    Attributes
    ----------
    html : str
        The HTML document.
    omitted_columns : tuple of str
        The columns of `data` that the page does not contain: vectors, and those beyond the limit.
    """

    omitted_columns: tuple[str, ...] = ()

    def __init__(self, text: str, omitted_columns: Sequence[str] = ()) -> None:
        self.html, self.omitted_columns = text, tuple(omitted_columns)

    def save(self, path: FilePath) -> None:
        """Write the page as UTF-8.

        Parameters
        ----------
        path : str or path-like
            The output file. An existing file is replaced atomically.
        """
        with open_atomic(Path(path)) as file:
            file.write(self.html.encode())

    def _repr_html_(self) -> str:
        # Without allow-modals, the browser suppresses the prompt about unsaved labels.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" '
            'sandbox="allow-scripts allow-downloads allow-modals" '
            'style="width: 100%; height: 720px; border: 1px solid #ddd"></iframe>'
        )


def explore(
    embedding: ArrayLike,
    data: pd.DataFrame | Sequence[str] | None = None,
    *,
    color: str | ArrayLike | None = None,
    text: str | None = None,
    clusters: ArrayLike | None = None,
    neighbors: "KnnGraph | ArrayLike | None" = None,
    title: str = "Map",
    values: pd.DataFrame | None = None,
    show: str | Sequence[str] = (),
) -> Page:
    """Build a page on which to read, search, filter, label and summarize a map.

    The page contains the data and all its scripts, and makes no network request.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, 2)
        The coordinates of the rows.
    data : DataFrame or list of str, default=None
        The cells to display and search. The page contains up to 40 columns, and 10,000 characters
        of a cell. A warning names the columns beyond the limit.
    color : str or array-like of shape (n_samples,), default=None
        The column name or the values for the initial coloring.
    text : str, default=None
        The column to display first. By default, the first column of free text.
    clusters : array-like of shape (n_samples,) or DataFrame, default=None
        Each row's cluster. Cluster names are drawn on the map. The further columns of a DataFrame
        are other levels, which form a tree with the first.
    neighbors : KnnGraph or array-like of shape (n_samples, n_neighbors), default=None
        The indices of each row's nearest rows. By default, the page lists the nearest on the map.
    title : str, default="Map"
        The title of the page.
    values : DataFrame, default=None
        The parsed values of the columns of `data`, for colors and filters. By
        default they are inferred.
    show : str or list of str, default=()
        Columns that have priority if `data` exceeds the limit.

    Returns
    -------
    Page
        It has `html`, `omitted_columns` and `save(path)`.

    Examples
    --------
    >>> explore([[0, 0], [1, 2]], ["first text", "second text"]).html[:15]
    '<!doctype html>'
    """
    options = PageOptions(color, text, clusters, neighbors, title, values, show)
    return Page(*build_document(embedding, data, options))
