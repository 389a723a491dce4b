"""An annotation from start to end: validate, lock, resume, serve, and write the output."""

from contextlib import closing
from pathlib import Path

from numpy.typing import ArrayLike

from ..._files import check_output_path
from ..._logging import log_info
from ..._validation import check_integer
from ...io._table_writer import check_table_suffix
from .._labeling import LabelingRound
from .._page import build_page, check_page_options, locate_renamed_clusters
from .._pipeline import Pipeline
from ._server import open_listener, serve_session
from ._session import Session
from ._storage import AnnotationPaths, lock_output


def run_annotation(
    pipeline: Pipeline,
    output: Path,
    labels: str | ArrayLike | None,
    shown_names: list[str],
    port: int,
    open_browser: bool,
) -> tuple[Pipeline, LabelingRound | None]:
    """Return a pipeline whose features exclude the labels, and the last round, if there is one."""
    port, verbose = check_integer("port", port, 0, 65535), pipeline.settings.verbose
    check_table_suffix(output)
    paths = AnnotationPaths.from_output(output)
    for path in paths:
        check_output_path(path, pipeline.list_input_paths())
    check_page_options(pipeline, shown_names)
    with (
        lock_output(paths),
        open_listener(port) as listener,
        closing(Session(pipeline, labels, paths)) as session,
    ):
        # The learners and the page both change the warning filters, which is not thread-safe.
        session.request_refresh(0).result()
        page = build_page(session.pipeline, None, shown_names, "server")
        log_info(verbose, f"saving labels in {paths.labels}; Ctrl-C writes {output} and exits")
        serve_session(session, page, listener, open_browser)
        labeling = session.write_output()
    names = session.pipeline.named_clusters.names
    renames = locate_renamed_clusters(session.pipeline, names, session.cluster_names)
    for (level, cluster), name in renames.items():
        names[level][cluster] = name
    if labeling is None:
        log_info(verbose, "no labels were predicted: the column has too few or too many classes")
    return session.pipeline, labeling
