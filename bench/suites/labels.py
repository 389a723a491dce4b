"""Labeling in rounds: accuracy, its estimate, new classes and speed. Names are COLLECTION/TASK."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from nearfield.workflow import DatasetMap

from ..case import Case, Scores, Workloads, create_implementation
from ..data.datasets import Dataset, DatasetLoader, get_text_loaders
from ..environment import is_smoke_test

ROUND_COUNT, TRIAL_COUNT = 5, 3


@dataclass(frozen=True)
class MappedTexts(Dataset):
    """Texts, their classes, and a map whose features and graph are already computed."""

    dataset_map: DatasetMap

    @property
    def label_budget(self) -> int:
        return min(max(100, 5 * len(set(self.y))), len(self.y) // ROUND_COUNT)


def build_cases() -> dict[str, Case]:
    cases = {}
    for name, load_texts in get_text_loaders(20_000).items():
        load_data = cache(partial(_load_map, load_texts))
        for task, run in ("budget", label_once), ("rounds", label_in_rounds):
            implementations = {
                selection: create_implementation(partial(run, is_random=selection == "random"))
                for selection in ("suggested", "random")
            }
            cases[f"{name}/{task}"] = Case(name, load_data, implementations, _get_scores)
        for task, run in ("new-classes", label_some_classes), ("new-rows", predict_new_rows):
            implementations = {"nearfield": create_implementation(run)}
            cases[f"{name}/{task}"] = Case(name, load_data, implementations, _get_scores)
        cases[f"{name}/refresh"] = Case(name, load_data, {"nearfield": _prepare_refresh})
    return cases


def _fit_map(texts: list[str]) -> DatasetMap:
    dataset_map = DatasetMap(encoder=None if is_smoke_test() else "auto").fit(texts)
    dataset_map.suggest_rows(1)
    return dataset_map


def _load_map(load_texts: DatasetLoader) -> MappedTexts:
    texts = load_texts()
    return MappedTexts(texts.X, texts.y, _fit_map(texts.X))


def _get_scores(data: MappedTexts, scores: Scores) -> Scores:
    return scores


def _mask_labels(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    labels = np.full(len(y), None)
    labels[rows] = y[rows]
    return labels


def _measure_accuracy(data: MappedTexts, rows: np.ndarray) -> tuple[float, float]:
    """Return the accuracy on the rows other than `rows`, and its estimate."""
    filled = data.dataset_map.fill_labels(_mask_labels(data.y, rows))
    return np.delete(filled.labels == data.y, rows).mean(), filled.accuracy


def label_once(data: MappedTexts, n_jobs: int, is_random: bool) -> Scores:
    rows = data.dataset_map.suggest_rows(data.label_budget, random=is_random)
    return dict(zip(("accuracy", "estimate"), _measure_accuracy(data, rows), strict=True))


def label_in_rounds(data: MappedTexts, n_jobs: int, is_random: bool) -> Scores:
    """Label half of the budget in each round."""
    rows, scores, errors = np.zeros(0, int), {}, []
    for index in range(ROUND_COUNT):
        labels = _mask_labels(data.y, rows)
        new_rows = data.dataset_map.suggest_rows(data.label_budget // 2, labels, random=is_random)
        rows = np.concatenate([rows, new_rows])
        accuracy, estimate = _measure_accuracy(data, rows)
        scores[f"round {index + 1}"] = accuracy
        errors.append(abs(estimate - accuracy))
    return scores | {"mean estimate error": np.mean(errors), "max estimate error": max(errors)}


def label_some_classes(data: MappedTexts, n_jobs: int) -> Scores:
    """Label random rows of a third of the classes, and score the rows of the other classes."""
    classes, trials = np.unique(data.y), []
    if len(classes) < 3:  # two classes must be labeled
        return {}
    for seed in range(TRIAL_COUNT):
        rng = np.random.default_rng(seed)
        is_known = np.isin(data.y, rng.permutation(classes)[: max(2, round(len(classes) / 3))])
        rows = rng.permutation(np.flatnonzero(is_known))[: max(100, data.label_budget // 3)]
        filled = data.dataset_map.fill_labels(_mask_labels(data.y, rows))
        is_novel = np.isin(np.arange(len(data.y)), filled.novel_rows)
        is_confident = filled.confidence > 0.9
        trials.append(
            [is_confident[~is_known].mean(), is_novel[~is_known].mean(), is_novel[is_known].mean()]
        )
    names = "others above 0.9", "others listed", "labeled classes listed"
    return dict(zip(names, np.mean(trials, axis=0), strict=True))


def predict_new_rows(data: MappedTexts, n_jobs: int) -> Scores:
    """Fit four fifths of the rows, and predict the others."""
    order = np.random.default_rng(0).permutation(len(data.y))
    new_rows, fitted_rows = np.split(order, [len(order) // 5])
    texts = [data.X[row] for row in fitted_rows]
    fitted = MappedTexts(texts, data.y[fitted_rows], _fit_map(texts))
    accuracy, _ = _measure_accuracy(fitted, np.arange(data.label_budget))
    labels = fitted.dataset_map.predict([data.X[row] for row in new_rows])["label"]
    return {"filled rows": accuracy, "new rows": np.mean(labels.to_numpy() == data.y[new_rows])}


def _prepare_refresh(data: MappedTexts, n_jobs: int) -> Workloads:
    rows = np.random.default_rng(0).permutation(len(data.y))[: data.label_budget]
    data.dataset_map.fill_labels(_mask_labels(data.y, rows[1:]))
    yield partial(data.dataset_map.fill_labels, _mask_labels(data.y, rows))
