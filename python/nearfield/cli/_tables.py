"""`nearfield map`, `cluster` and `embed`, and what the other commands on tables share with them."""

from argparse import Namespace
from typing import Any

from .._files import check_output_path
from ..io._dataset import load_demo_dataset
from ..io._table_writer import check_table_suffix
from ..workflow import DatasetMap
from ..workflow._export import check_export_path
from ._arguments import get_read_arguments


def run_map(options: Namespace) -> None:
    for path in options.output:
        check_export_path(path, options.dimensions, [options.file, options.color, options.vectors])
    _check_output_paths(options)
    color = options.color or (None if options.file else "digit")
    dataset_map = fit_dataset_map(
        options, color=color, n_components=options.dimensions, **_get_layout_arguments(options)
    )
    dataset_map.export(*options.output, add=["coordinates", *options.add], show=options.show)
    save_model(dataset_map, options)


def run_cluster(options: Namespace) -> None:
    check_table_outputs(options)
    dataset_map = fit_dataset_map(options, **_get_layout_arguments(options))
    dataset_map.export(*options.output, add=["clusters", *options.add])
    print(dataset_map.describe_clusters())
    save_model(dataset_map, options)


def run_embed(options: Namespace) -> None:
    fit_dataset_map(options).export_features(*options.output)


def _get_encoder(options: Namespace) -> Any:
    if options.prompt is None:
        return options.encoder
    if options.encoder in ("auto", "none"):
        raise ValueError("--prompt needs a model's name or directory as --encoder")
    from ..text import SentenceEncoder

    return SentenceEncoder(
        options.encoder, prompt=options.prompt, n_jobs=options.jobs, verbose=not options.quiet
    )


def check_table_outputs(options: Namespace) -> None:
    """Raise if an output cannot be written, before any time is spent."""
    for path in options.output:
        check_table_suffix(path)
    _check_output_paths(options)


def _check_output_paths(options: Namespace) -> None:
    inputs = [vars(options).get(name) for name in ("file", "vectors", "labels", "color", "model")]
    for path in options.output:
        check_output_path(path, inputs)
    if model_path := vars(options).get("save_model"):
        check_output_path(model_path, inputs)
        if model_path.resolve() in [path.resolve() for path in options.output]:
            raise ValueError(f"{model_path} cannot be both an output and the model")


def save_model(dataset_map: DatasetMap, options: Namespace) -> None:
    if options.save_model is not None:
        dataset_map.save(options.save_model)


def _get_layout_arguments(options: Namespace) -> dict[str, Any]:
    perplexity = "auto" if options.perplexity is None else options.perplexity
    return {
        "method": options.method,
        "perplexity": perplexity,
        "n_clusters": options.clusters,
        "level": options.level,
    }


def fit_dataset_map(options: Namespace, **parameters: Any) -> DatasetMap:
    return DatasetMap(
        text=options.text,
        vector=options.vector,
        ignore=options.ignore,
        encoder=_get_encoder(options),
        word_vectors=options.vectors,
        metric=options.metric,
        random_state=options.seed,
        n_jobs=options.jobs,
        verbose=not options.quiet,
        **parameters,
    ).fit(options.file or load_demo_dataset(), format=options.format, **get_read_arguments(options))
