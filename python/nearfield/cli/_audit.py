"""`nearfield audit`."""

from argparse import Namespace

from ._tables import check_table_outputs, fit_dataset_map


def run_audit(options: Namespace) -> None:
    check_table_outputs(options)
    print(fit_dataset_map(options, target=options.target).export_audit(*options.output))
