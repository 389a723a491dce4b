"""The clusters of a data set at each level, with their names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from .._logging import shorten_to_line
from .._option_names import format_option
from .._types import DataMatrix, IndexArray
from ..tables._column_selection import ColumnSelection
from ._settings import Settings

if TYPE_CHECKING:
    from ..cluster import MultilevelClustering
    from ..neighbors import KnnGraph
    from ..tables import ClusterSummary

COLUMN_NAME = re.compile(r"cluster(_level_\d)?_*")
TITLE = r"\d+(: .*)?"
MAX_DETAILED_CLUSTERS = 30  # with more, the report shows one typical row for each


class ClusterDescription(NamedTuple):
    """What the function that is passed to `DatasetMap.name_clusters` learns about a cluster.

    Attributes
    ----------
    level : int
        The index of its level, from coarse to fine.
    cluster : int
        Its label at that level.
    size : int
        The number of rows.
    name : str
        Its current name.
    examples : list of str
        The text, or else the cells that are not ignored, of up to three typical rows.
    parent_name : str or None
        The name of the cluster that contains it, one level up.
    sibling_names : list of str
        The names of the other clusters of that parent.
    """

    level: int
    cluster: int
    size: int
    name: str
    examples: list[str]
    parent_name: str | None
    sibling_names: list[str]


def fit_clusters(graph: "KnnGraph | DataMatrix", settings: Settings) -> "MultilevelClustering":
    """Cluster a neighbor graph, or the adjacency matrix of a network."""
    from ..cluster import MultilevelClustering
    from ..neighbors import KnnGraph

    affinity = "nearest_neighbors" if isinstance(graph, KnnGraph) else "precomputed"
    return MultilevelClustering(
        settings.n_clusters, level=settings.level, affinity=affinity, **settings.run_options
    ).fit(graph)


def list_cluster_column_names(cells: pd.DataFrame) -> list[str]:
    """Return the columns of `cells` that an earlier run filled with cluster titles."""
    return [
        name
        for name in filter(COLUMN_NAME.fullmatch, cells.columns)
        if cells[name].dtype == "string"
        and cells[name].str.contains(": ").any()
        and cells[name].str.fullmatch(TITLE).mean() > 0.5
    ]


def check_names(names: list[list[str]], levels: list[IndexArray]) -> None:
    """Raise ValueError if an edit of `cluster_names_` has left a cluster without a name."""
    for index, labels in enumerate(levels):
        level_names, count = names[index], labels.max() + 1
        if len(level_names) != count or not all(isinstance(name, str) for name in level_names):
            raise ValueError(f"cluster_names_[{index}] must be a list of {count} strings")


def format_titles(names: list[str]) -> list[str]:
    """Return a unique title per cluster, such as "3: refund, charged, twice"."""
    return [
        f"{number}: {shorten_to_line(name, len(name))}".rstrip(": ")
        for number, name in enumerate(names, 1)
    ]


def build_title_columns(
    names: list[list[str]], levels: list[IndexArray], selected_level: int
) -> dict[str, pd.Series]:
    """Return each row's title at each level, if there are several, and at the selected one."""
    columns = {
        f"cluster_level_{index}": pd.Series(
            pd.array(format_titles(names[index]), "string").take(labels)
        )
        for index, labels in enumerate(levels)
    }
    selected = {"cluster": columns[f"cluster_level_{selected_level}"]}
    return columns | selected if len(levels) > 1 else selected


@dataclass(frozen=True)
class NamedClusters:
    model: "MultilevelClustering"
    summaries: "list[list[ClusterSummary]]"
    names: list[list[str]]  # which the user may edit

    @classmethod
    def from_model(
        cls, model: "MultilevelClustering", columns: ColumnSelection, features: DataMatrix
    ) -> "NamedClusters":
        from ..tables._describe import summarize_levels

        summaries = summarize_levels(columns, model.levels_, features)
        return cls(model, summaries, [[summary.name for summary in level] for level in summaries])

    def rename(
        self,
        namer: Callable[[ClusterDescription], str | None],
        level: int,
        format_content: Callable[[int], str],
    ) -> None:
        summaries, names = self.summaries[level], self.names[level]
        parents = [
            self.model.levels_[level - 1][summary.typical[0]] if level else None
            for summary in summaries
        ]
        for cluster, (summary, parent) in enumerate(zip(summaries, parents, strict=True)):
            description = ClusterDescription(
                level,
                cluster,
                summary.size,
                names[cluster],
                list(map(format_content, summary.typical)),
                None if parent is None else self.names[level - 1][parent],
                [name for i, name in enumerate(names) if parents[i] == parent and i != cluster],
            )
            if not isinstance(name := namer(description), str | None):
                raise TypeError(f"namer must return a string or None; got {name!r:.60}")
            names[cluster] = (name or "").strip() or names[cluster]

    def build_columns(self) -> pd.DataFrame:
        check_names(self.names, self.model.levels_)
        return pd.DataFrame(build_title_columns(self.names, self.model.levels_, self.model.level_))

    def describe(self, format_row: Callable[[int], str]) -> str:
        model, summaries = self.model, self.summaries[self.model.level_]
        option = format_option("n_clusters", flag="--clusters N")
        if model.is_natural_:
            lines = [f"{len(summaries)} clusters, with clear gaps between them"]
        elif len(summaries) == 1:
            lines = [f"1 cluster: no gap separates the rows; {option} divides them anyway"]
        else:
            lines = [f"{len(summaries)} clusters, which overlap; {option} sets another number"]
        if len(self.summaries) > 1:
            counts = ", ".join(str(len(level)) for level in self.summaries)
            lines.append(
                f"levels 0 to {len(self.summaries) - 1} have {counts} clusters; "
                f"{format_option('level', flag='--level N')} selects one"
            )
        example_count = 3 if len(summaries) <= MAX_DETAILED_CLUSTERS else 1
        for title, summary in zip(format_titles(self.names[model.level_]), summaries, strict=True):
            fraction = summary.size / len(model.labels_)
            percentage = f"{fraction:.{int(fraction < 0.01)}%}"
            lines += ["", f"{title}  ({summary.size:,} rows, {percentage})"]
            lines += [f"    {format_row(row)}" for row in summary.typical[:example_count]]
        return "\n".join(lines)
