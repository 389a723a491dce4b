"""Converting command-line options to the parameters of a text model."""

from argparse import Namespace
from typing import Any

from ..text._training import TextModel


def apply_training_options(model: TextModel, options: Namespace) -> None:
    """Set the parameters of `model` that `options` specifies. The others keep their values."""
    parameters: dict[str, Any] = {name: getattr(options, name, None) for name in model.get_params()}
    parameters["subwords"] = options.subwords and tuple(options.subwords)
    model.set_params(**{name: value for name, value in parameters.items() if value is not None})
    model.set_params(random_state=options.seed, n_jobs=options.jobs, verbose=not options.quiet)
