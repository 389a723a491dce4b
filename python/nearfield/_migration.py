"""Keeps the pickles of earlier releases loading through plain `pickle.load`.

A pickle stores the module and name of each class, and the names of each instance's attributes,
private ones included. The tables here map released names to current ones; `tests/compatibility`
checks them. Never reuse a released module name, and never reorder the fields of a named tuple or
the members of `_core.KernelKind`, since pickles store those by position. A parameter or
attribute that a release lacks needs a class-level default, which that release's pickles then use.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Released module: current module. All module names here are relative to the package.
MOVED_MODULES = {
    "cluster._frame": "cluster._scaling",
    "cluster._summaries": "cluster._bfr_statistics",
    "decomposition._sample": "decomposition._moments",
    "semi_supervised._filling": "semi_supervised._fill_labels",
    "supervised._tree": "supervised._tree_structure",
    "supervised._trees": "supervised._decision_tree",
    "text._documents": "text._embedder",
}

# Released module: {released global: "current module.current name"}. A module that still exists
# must also set `__getattr__ = make_global_resolver(__name__)`.
RENAMED_GLOBALS: dict[str, dict[str, str]] = {
    "cluster._frame": {"Frame": "cluster._scaling.AffineScaling"},
    "cluster._summaries": {"Groups": "cluster._bfr_statistics.SufficientStatistics"},
    "reinforcement._environments": {"Numbering": "reinforcement._environments.SpaceEncoder"},
    "semi_supervised._co_training": {
        "_even_words": "semi_supervised._co_training._select_even_words",
        "_odd_words": "semi_supervised._co_training._select_odd_words",
    },
    "structures._binary_tree": {"tree_of_shape": "structures._binary_tree.build_tree_from_shape"},
    "structures._container": {"empty_instance": "structures._container.create_empty_instance"},
    "structures._search_tree": {
        "_Items": "structures._search_tree._ItemsView",
        "_Values": "structures._search_tree._ValuesView",
    },
    "supervised._bayesian": {"Summary": "supervised._bayesian.SufficientStatistics"},
    "tables._vectorizer": {"Scaling": "tables._scaling.RobustScaling"},
}

# Current "module.Class": {released attribute: current attribute}. The class must inherit
# `MigratedState`, or call `migrate_state` in its own `__setstate__`. Subclasses are included.
RENAMED_ATTRIBUTES: dict[str, dict[str, str]] = {
    "cluster._bfr.BFR": {
        "_loose": "_unassigned_groups",
        "_room": "_max_group_count",
        "_seeds": "_rng",
    },
    "cluster._centers.CenterModel": {"_frame": "_scaling"},
    "cluster._mixture.GaussianMixture": {"_frame": "_scaling", "_kind": "_covariance_type"},
    "decomposition._components.PCA": {"_shift": "_projected_mean", "_is_offset": "_has_large_mean"},
    "graphical._crf.CRF": {
        "_names": "_vocabulary",
        "_states": "_state_weights",
        "_transitions": "_transition_weights",
    },
    "graphical._factors.FactorModel": {"_built": "_compiled_graph"},
    "graphical._gaussian_hmm.GaussianHMM": {"_prior": "_covariance_prior"},
    "graphical._networks.BayesianNetwork": {"_own": "_conditional_tables"},
    "neighbors._index.Index": {"_widths": "_beam_widths"},
    "neighbors._precomputed.PrecomputedIndex": {"_size": "_row_count"},
    "reinforcement._control.TdControl": {
        "_actions": "_action_encoder",
        "_states": "_state_encoder",
    },
    "reinforcement._process.TabularMDP": {"_chances": "_probabilities", "_next": "_next_states"},
    "semi_supervised._propagation.LabelPropagation": {
        "_is_labelled": "_is_labeled",
        "_network": "_adjacency",
        "_support": "_total_scores",
    },
    "supervised._bayesian.BayesianLinearRegression": {"_summary": "_statistics"},
    "supervised._decision_tree.DecisionTreeClassifier": {"_best": "_node_classes"},
    "supervised._gaussian_process.GaussianProcessRegressor": {
        "_level": "_y_mean",
        "_scale": "_y_std",
    },
    "tables._scaling.RobustScaling": {"centre": "center", "together": "has_shared_scale"},
    "tables._vectorizer.TableVectorizer": {"_sizes": "_vector_block_widths"},
    "text._embedder.TextEmbedder": {
        "_means": "_block_means",
        "_rarities": "_idf",
        "_shares": "_block_weights",
        "_weights": "_lsa_word_weights",
        "_words": "_vocabulary_arrays",
    },
    "text._topics.LatentDirichletAllocation": {"_chances": "_word_probabilities"},
}

_PREFIX = f"{__package__}."


def make_global_resolver(module_name: str) -> Callable[[str], object]:
    """Return a module `__getattr__` that resolves the released globals of `module_name`."""
    released_module = module_name.removeprefix(_PREFIX)

    def resolve_global(name: str) -> object:
        if current := RENAMED_GLOBALS.get(released_module, {}).get(name):
            current_module, _, name = current.rpartition(".")
        elif released_module in MOVED_MODULES and not name.startswith("__"):
            current_module = MOVED_MODULES[released_module]
        else:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return getattr(import_module(_PREFIX + current_module), name)

    return resolve_global


def migrate_state(instance: object, state: dict[str, Any]) -> dict[str, Any]:
    """Return the pickled attributes `state` of `instance` under their current names."""
    names: dict[str, str] = {}
    for base in type(instance).__mro__:
        key = f"{base.__module__}.{base.__qualname__}".removeprefix(_PREFIX)
        names |= RENAMED_ATTRIBUTES.get(key, {})
    return {names.get(name, name): value for name, value in state.items()}


class MigratedState:
    """A mixin that applies `RENAMED_ATTRIBUTES`. It must precede scikit-learn's base classes."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrate_state(self, state)
        if set_base_state := getattr(super(), "__setstate__", None):
            set_base_state(state)
        else:
            vars(self).update(state)


class MovedModuleFinder:
    """Imports each of `MOVED_MODULES` as an empty module that resolves its globals on demand."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_moved = name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in MOVED_MODULES
        return ModuleSpec(name, self) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = make_global_resolver(module.__name__)


def install_finder() -> None:
    if not any(isinstance(finder, MovedModuleFinder) for finder in sys.meta_path):
        sys.meta_path.append(MovedModuleFinder())
