"""`nearfield predict`."""

from argparse import Namespace

from ..workflow import DatasetMap
from ._arguments import get_read_arguments
from ._tables import check_table_outputs


def run_predict(options: Namespace) -> None:
    check_table_outputs(options)
    dataset_map = DatasetMap.load(
        options.model, encoder=options.encoder, n_jobs=options.jobs, verbose=not options.quiet
    )
    report = dataset_map.export_predictions(
        options.file,
        *options.output,
        min_confidence=options.min_confidence,
        format=options.format,
        **get_read_arguments(options),
    )
    print(report)
