"""The time from texts to the HTML explorer, and the explorer's latency in Chromium."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from nearfield.plot import explore
from nearfield.text import TextEmbedder
from nearfield.workflow import DatasetMap
from nearfield.workflow._annotation._session import Session
from nearfield.workflow._annotation._storage import AnnotationPaths

from ..adapters import explorer
from ..case import Case, Scores, Workloads, create_implementation
from ..data.datasets import Dataset, sample_glosses
from ..data.sources import read_synsets
from ..environment import limit_size
from ..processes import run_module
from ..scores.text import score_embeddings

GLOSS_COUNT, LARGE_TEXT_COUNT = 107_659, 200_000
MILLION, REFRESH_ROW_COUNT = 1_000_000, 20_000
LABEL_COUNTS = 30, 200, 1000


def build_cases() -> dict[str, Case]:
    load_glosses = partial(sample_glosses, GLOSS_COUNT)
    glosses_name, large_name = f"{GLOSS_COUNT:,} glosses", f"{LARGE_TEXT_COUNT:,} texts"
    embedder = {"nearfield": create_implementation(_embed_texts)}
    command = {"nearfield": _prepare_map_command}
    peer = {"openTSNE": create_implementation(_map_with_opentsne)}

    def create_explorer_case(name: str, build_page: Callable[[], Path]) -> Case:
        return Case(
            name,
            build_page,
            {"nearfield": explorer.prepare_interactions},
            lambda path, get_selected_count: {"selected rows": get_selected_count()},
            stages=explorer.STAGES,
        )

    return {
        "embedding": Case(glosses_name, load_glosses, embedder, score_embeddings),
        "map": Case(glosses_name, load_glosses, command | peer, _score_map),
        "map-large": Case(large_name, _load_large_input, command, _score_map),
        "explorer": create_explorer_case(large_name, _build_large_page),
        "explorer-million": create_explorer_case(f"{MILLION:,} texts", _build_million_page),
        "refresh": Case(
            f"{REFRESH_ROW_COUNT:,} glosses",
            partial(sample_glosses, REFRESH_ROW_COUNT),
            {"nearfield": _prepare_refreshes},
            stages=tuple(f"{count} labels" for count in LABEL_COUNTS),
        ),
    }


def _load_large_input() -> Dataset:
    """Return the glosses, followed by glosses with their words reversed."""
    glosses, categories = zip(*read_synsets(), strict=True)
    texts = [*glosses, *(" ".join(gloss.split()[::-1]) for gloss in glosses)]
    return Dataset(texts, np.array(categories * 2, np.uint8))[: limit_size(LARGE_TEXT_COUNT)]


def _build_large_page() -> Path:
    return next(_prepare_map_command(_load_large_input(), n_jobs=-1))()


def _build_million_page() -> Path:
    """Repeat the map of the large input with jitter. A suffix makes each text distinct."""
    texts = _load_large_input().X
    dataset_map = DatasetMap(encoder=None).fit(texts)
    copies, rows = np.divmod(np.arange(len(texts) * MILLION // LARGE_TEXT_COUNT), len(texts))
    levels = zip(dataset_map.cluster_names_, dataset_map.clusters_.levels_, strict=True)
    explore(
        dataset_map.embedding_[rows] + np.random.default_rng(0).normal(0, 0.2, (len(rows), 2)),
        [f"{texts[row]} ({copy})" for copy, row in zip(copies, rows, strict=True)],
        clusters=pd.DataFrame(
            {
                f"level {index}": np.array(names, object)[labels[rows]]
                for index, (names, labels) in enumerate(levels)
            }
        ),
        neighbors=dataset_map.graph_.indices[rows, :8] + len(texts) * copies[:, None],
    ).save(path := Path("million.html").absolute())
    return path


def _prepare_refreshes(dataset: Dataset, n_jobs: int) -> Workloads:
    """Time the server's work from a new label to the predictions and queues that follow it."""
    pipeline = DatasetMap(encoder=None, n_jobs=n_jobs).fit(dataset.X)._pipeline
    rows = np.random.default_rng(0).permutation(len(dataset.y)).tolist()
    with (
        TemporaryDirectory() as directory,
        closing(
            Session(pipeline, None, AnnotationPaths.from_output(Path(directory, "out.csv")))
        ) as session,
    ):

        def label_rows(rows: list[int]) -> None:
            changes = [(row, f"class {dataset.y[row]}") for row in rows]
            session.request_refresh(session.update_labels(changes, False)).result()

        for index, count in enumerate(LABEL_COUNTS):
            count = min(count, len(rows) // 2 + index)
            label_rows(rows[: count - 1])
            yield partial(label_rows, [rows[count - 1]])


def _embed_texts(dataset: Dataset, n_jobs: int) -> np.ndarray:
    return TextEmbedder().fit_transform(dataset.X)


def _prepare_map_command(dataset: Dataset, n_jobs: int) -> Workloads:
    def build_page() -> Path:
        run_module("nearfield", "map", "-q", "texts.txt", "-o", "map.html")
        return Path("map.html").absolute()

    Path("texts.txt").write_text("\n".join(dataset.X), "utf-8")
    yield build_page


def _map_with_opentsne(dataset: Dataset, n_jobs: int) -> np.ndarray:
    from openTSNE import TSNE

    X = TruncatedSVD(100).fit_transform(TfidfVectorizer().fit_transform(dataset.X))
    return np.asarray(TSNE(n_jobs=n_jobs).fit(X))


def _score_map(dataset: Dataset, output: Path | np.ndarray) -> Scores:
    """Return the size of the command's page, or the accuracy of the peer's embedding."""
    if isinstance(output, Path):
        return {"file MB": output.stat().st_size / 1e6}
    return score_embeddings(dataset, output)
