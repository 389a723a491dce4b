"""Fit and predict of each supervised model and of scikit-learn's. Names are INPUT/MODEL."""

from functools import lru_cache, partial

from ..adapters.supervised import MODEL_SPECS, ModelSpec
from ..case import Case, Workloads, discard_output
from ..data import datasets
from ..data.datasets import Dataset
from ..data.splits import TrainTestSplit, create_split_loader
from ..environment import limit_size
from ..scores.supervised import score_model
from ..timing import SHORT_RUNS

DENSE_ONLY_MODELS = {
    "BayesianLinearRegression",
    "BasisFunctions",
    "GaussianNB",
    "GaussianProcessRegressor",
    "LinearDiscriminantAnalysis",
}
# Each input's loader, and the models that scikit-learn cannot fit on it, or not in a few minutes.
INPUTS = {
    "small": (create_split_loader(datasets.load_fashion50, 500, 500), set()),
    "large": (
        create_split_loader(datasets.load_fashion50, 60_000, 60_000),
        {"SVC", "GaussianProcessRegressor"},
    ),
    "wide": (
        create_split_loader(datasets.load_fashion, 10_000),
        {"BasisFunctions", "GaussianProcessRegressor"},
    ),
    "text": (create_split_loader(datasets.load_gloss_tfidf, 10_000, 5000), DENSE_ONLY_MODELS),
}


def build_cases() -> dict[str, Case]:
    return {
        f"{input_name}/{model_name}": Case(
            datasets.get_data_name(load_split),
            partial(_load_input, input_name, model_name),
            {name: partial(_prepare_stages, spec, name) for name in ("nearfield", "sklearn")},
            score_model,
            SHORT_RUNS,
            stages=("fit", "predict"),
        )
        for input_name, (load_split, excluded_models) in INPUTS.items()
        for model_name, spec in MODEL_SPECS.items()
        if model_name not in excluded_models
    }


@lru_cache(maxsize=1)
def _load_split(input_name: str) -> TrainTestSplit:
    return INPUTS[input_name][0]()[: limit_size(60_000, 100)]


def _load_input(input_name: str, model_name: str) -> TrainTestSplit:
    split = _load_split(input_name)
    if model_name == "MultinomialNB":  # it requires non-negative features
        return TrainTestSplit(*(Dataset(abs(part.X), part.y) for part in (split.train, split.test)))
    return split


def _prepare_stages(spec: ModelSpec, library: str, split: TrainTestSplit, n_jobs: int) -> Workloads:
    estimator = spec.create_estimator(library, split.train.X.shape[1])
    yield partial(estimator.fit, split.train.X, split.train.y)
    predict = estimator.predict if hasattr(estimator, "predict") else estimator.transform
    yield discard_output(partial(predict, split.test.X))
