"""`nearfield label`, `suggest` and `annotate`."""

from argparse import Namespace

from ..workflow._annotation._storage import AnnotationPaths
from ._tables import check_table_outputs, fit_dataset_map, save_model


def run_label(options: Namespace) -> None:
    if not (options.output or options.save_model):
        raise ValueError("name the table to write with -o, or the model with --save-model")
    check_table_outputs(options)
    dataset_map = fit_dataset_map(options, target=options.target)
    dataset_map.fill_labels(page_labels=options.labels, min_confidence=options.min_confidence)
    dataset_map.export(*options.output, add=["labels", *options.add])
    print(dataset_map.describe_labels())
    save_model(dataset_map, options)


def run_suggest(options: Namespace) -> None:
    check_table_outputs(options)
    fit_dataset_map(options, target=options.target).export_suggestions(
        options.output[0], options.count, page_labels=options.labels, random=options.random
    )


def run_annotate(options: Namespace) -> None:
    check_table_outputs(options)
    paths = AnnotationPaths.from_output(options.output[0])
    if options.save_model and options.save_model.resolve() in paths:
        raise ValueError(f"{options.save_model} stores the annotations, and cannot be the model")
    dataset_map = fit_dataset_map(options, target=options.target)
    filled = dataset_map.annotate(
        options.output[0], port=options.port, open_browser=options.open_browser, show=options.show
    )
    save_model(dataset_map, options)
    if filled is not None:
        print(dataset_map.describe_labels())
