"""Decision trees for classification and regression."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._dask import support_dask
from .._estimators import record_input_features, validate_predict_input
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import BoolArray, DataMatrix, Float64Array, Int64Array
from .._validation import (
    as_data,
    check_choice,
    check_integer,
    check_number,
    convert_to_core_input,
    is_sparse,
    validate_sample_weight,
)
from ._base import ClassWeight, TrainingSet, validate_numeric_targets
from ._tree_structure import Tree

MAX_CLASSES = 2000


def _resolve_count(
    name: str,
    value: float,
    min_count: int,
    total_count: int,
    rounding: Callable[[float], int] = math.ceil,
) -> int:
    """Return `value` if it is an integer, and otherwise that fraction of `total_count`."""
    if isinstance(value, Integral):
        return check_integer(name, value, min_count)
    return max(min_count, int(rounding(check_number(name, value, 0, 1) * total_count)))


def _find_columns_with_nan(data: DataMatrix) -> BoolArray:
    if is_sparse(data):
        return np.bincount(data.indices[np.isnan(data.data)], minlength=data.shape[1]) > 0
    return np.asarray(np.isnan(data).any(axis=0))


class DecisionTree(BaseEstimator):
    """The base class of `DecisionTreeClassifier` and `DecisionTreeRegressor`."""

    _criteria: ClassVar[dict[str, str]]

    criterion: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: float | str | None
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    random_state: RandomState
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "tree_" in state:
            self._set_tree(self.tree_)

    def _set_tree(self, tree: Tree) -> None:
        """Set `tree_`, and make the class a virtual subclass of scikit-learn's.

        `plot_tree` and `export_text` accept only such instances. The import is slow, so it is
        deferred until a fitted tree exists.
        """
        from sklearn import tree as sklearn_tree

        self.tree_: Tree = tree._replace(n_features=self.n_features_in_)
        if is_classifier(self):
            sklearn_tree.DecisionTreeClassifier.register(type(self))
        else:
            sklearn_tree.DecisionTreeRegressor.register(type(self))

    def _resolve_max_features(self, column_count: int) -> int:
        if isinstance(self.max_features, str):
            is_sqrt = check_choice("max_features", self.max_features, ("sqrt", "log2")) == "sqrt"
            return max(1, int(math.sqrt(column_count) if is_sqrt else math.log2(column_count)))
        requested = column_count if self.max_features is None else self.max_features
        return _resolve_count("max_features", requested, 1, column_count, math.floor)

    def _build_tree(
        self,
        X: DataMatrix,
        data: DataMatrix,
        targets: Float64Array,
        weights: Float64Array,
        class_count: int,
    ) -> None:
        criterion = self._criteria[check_choice("criterion", self.criterion, self._criteria)]
        (row_count, column_count), total_weight = data.shape, weights.sum()
        max_depth, max_leaves = self.max_depth, self.max_leaf_nodes
        max_features = self._resolve_max_features(column_count)
        with open_execution_context(self.n_jobs) as execution:
            nodes, node_values = _core.build_tree(
                execution,
                convert_to_core_input(data),
                _core.Criterion[criterion],
                targets,
                weights,
                class_count,
                row_count if max_depth is None else check_integer("max_depth", max_depth, 1),
                _resolve_count("min_samples_split", self.min_samples_split, 2, row_count),
                _resolve_count("min_samples_leaf", self.min_samples_leaf, 1, row_count),
                total_weight
                * check_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5),
                total_weight * check_number("min_impurity_decrease", self.min_impurity_decrease, 0),
                0 if max_leaves is None else check_integer("max_leaf_nodes", max_leaves, 2),
                max_features,
                draw_seed(self.random_state) if max_features < column_count else 0,
                check_number("ccp_alpha", self.ccp_alpha, 0),
            )
        record_input_features(self, X, data)
        self._set_tree(Tree._make((*nodes, node_values, column_count)))
        self.max_features_ = max_features
        self._has_missing = _find_columns_with_nan(data)

    def _format_prediction(self, value: Float64Array) -> str:
        raise NotImplementedError

    @support_dask
    def apply(self, X: DataMatrix) -> Int64Array:
        """Return the leaf that each row is assigned to.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        leaves : ndarray of shape (n_samples,)
            The node index in `tree_` of each row's leaf.
        """
        rows = convert_to_core_input(validate_predict_input(self, X))
        with open_execution_context(self.n_jobs) as execution:
            return _core.find_leaves(execution, self.tree_.nodes, rows)

    def rules(
        self, feature_names: Iterable[object] | None = None, max_depth: int | None = None
    ) -> str:
        """Return the tree as text, with one rule per line. Each row matches exactly one rule.

        Parameters
        ----------
        feature_names : iterable of str, default=None
            The name of each feature. None uses `feature_names_in_` if it is defined, and otherwise
            "x0", "x1" and so on.
        max_depth : int or None, default=None
            The depth at which rules are truncated. None includes the whole tree.

        Returns
        -------
        rules : str
            The rules, separated by newlines.
        """
        check_is_fitted(self)
        if feature_names is None:
            default_names = (f"x{index}" for index in range(self.n_features_in_))
            feature_names = getattr(self, "feature_names_in_", default_names)
        names = [str(name) for name in feature_names]
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"feature_names must have {self.n_features_in_} items; got {len(names)}"
            )
        depth_limit = math.inf if max_depth is None else check_integer("max_depth", max_depth, 0)
        return "\n".join(
            self.tree_.iterate_rules(names, self._has_missing, self._format_prediction, depth_limit)
        )

    def cost_complexity_pruning_path(
        self, X: DataMatrix, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Compute the minimal cost-complexity pruning path of an unpruned tree fitted on `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class label or target value of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        path : Bunch
            `ccp_alphas` contains the values of `ccp_alpha` at which a subtree is pruned, and
            `impurities` the total leaf impurity at each of them.
        """
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        alphas, added_impurities = np.pad(_core.compute_pruning_path(tree.nodes), [(0, 0), (1, 0)])
        weight_fractions = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
        leaf_impurity = np.sum(weight_fractions * tree.impurity, where=tree.children_left < 0)
        return Bunch(ccp_alphas=alphas, impurities=leaf_impurity + added_impurities.cumsum())

    def get_depth(self) -> int:
        """Return the depth of the tree.

        Returns
        -------
        depth : int
            The maximum number of splits between the root and a leaf.
        """
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves of the tree.

        Returns
        -------
        n_leaves : int
            The number of leaves.
        """
        check_is_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Float64Array:
        """The normalized total impurity decrease of each feature, of shape (n_features,)."""
        check_is_fitted(self)
        return self.tree_.compute_feature_importances(self.n_features_in_)


class DecisionTreeClassifier(MigratedState, ClassifierMixin, DecisionTree):
    """A CART classification tree with exact splits, for dense or sparse data that may contain NaN.

    + Missing values go to the child that gives the larger impurity decrease. Ties between splits go
    to the first column, and then to the lowest threshold.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity measure. "log_loss" is equivalent to "entropy".
    max_depth : int or None, default=None
        The maximum depth of the tree. None is unlimited.
    min_samples_split : int or float, default=2
        The minimum number of rows in a node that is split. A float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf. A float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of the total sample weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None, default=None
        The number of columns sampled for each split, from those that are not constant in the node.
        A float is a fraction of all columns, and None uses all of them.
    max_leaf_nodes : int or None, default=None
        The maximum number of leaves. If it is set, nodes are split in best-first order.
    min_impurity_decrease : float, default=0.0
        The minimum impurity decrease of a split, weighted by the node's fraction of the total
        weight.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class, which multiplies `sample_weight`. "balanced" is inversely
        proportional to the class frequencies.
    ccp_alpha : float, default=0.0
        The penalty per leaf in minimal cost-complexity pruning.
    random_state : int, RandomState, Generator or None, default=None
        The seed of the column sampling. It is used only with `max_features`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_classes_ : int
        The number of classes.
    feature_importances_ : ndarray of shape (n_features,)
        The normalized total impurity decrease of each feature.
    max_features_ : int
        The number of columns that `max_features` resolved to.
    tree_ : Tree
        The node arrays, with scikit-learn's names.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> X, y = [[1], [2], [6], [np.nan]], ["low", "low", "high", "high"]
    >>> tree = DecisionTreeClassifier().fit(X, y)
    >>> print(tree.rules(["dose"]))
    if dose <= 4 then low, 100% (2 rows)
    if (dose > 4 or is missing) then high, 100% (2 rows)
    """

    _criteria: ClassVar = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy"}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: DataMatrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Build the tree from the rows `X` and the labels `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class label of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        training = TrainingSet(X, y, sample_weight, self.class_weight, min_class_count=1)
        if (class_count := len(training.classes)) > MAX_CLASSES:
            raise ValueError(f"y has {class_count:,} classes; the limit is {MAX_CLASSES:,}")
        self._build_tree(
            X,
            training.data,
            training.class_indices.astype(np.float64),
            training.weights,
            class_count,
        )
        self.classes_, self.n_classes_ = training.classes, class_count
        self._node_classes = self.tree_.value[:, 0].argmax(axis=1)
        return self

    def _format_prediction(self, value: Float64Array) -> str:
        return f"{self.classes_[value.argmax()]}, {value.max():.0%}"

    @support_dask
    def predict_proba(self, X: DataMatrix) -> Float64Array:
        """Return the weighted class fractions in the leaf of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The class probabilities, with columns in the order of `classes_`.
        """
        leaves = self.apply(X)
        return self.tree_.value[:, 0].take(leaves, axis=0)

    @support_dask
    def predict_log_proba(self, X: DataMatrix) -> Float64Array:
        """Return the logarithm of `predict_proba`, which is -inf for a class absent from a leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The log-probabilities, with columns in the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @support_dask
    def predict(self, X: DataMatrix) -> NDArray[Any]:
        """Return the class with the largest weight in the leaf of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The predicted class labels.
        """
        leaves = self.apply(X)
        return np.asarray(self.classes_.take(self._node_classes.take(leaves)))


class DecisionTreeRegressor(RegressorMixin, DecisionTree):
    """A CART regression tree that minimizes the squared error, for dense or sparse data.

    + Missing values go to the child that gives the larger impurity decrease. Ties between splits go
    to the first column, and then to the lowest threshold.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse"}, default="squared_error"
        The impurity measure. Both names select the squared error.
    max_depth : int or None, default=None
        The maximum depth of the tree. None is unlimited.
    min_samples_split : int or float, default=2
        The minimum number of rows in a node that is split. A float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf. A float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of the total sample weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None, default=None
        The number of columns sampled for each split, from those that are not constant in the node.
        A float is a fraction of all columns, and None uses all of them.
    max_leaf_nodes : int or None, default=None
        The maximum number of leaves. If it is set, nodes are split in best-first order.
    min_impurity_decrease : float, default=0.0
        The minimum impurity decrease of a split, weighted by the node's fraction of the total
        weight.
    ccp_alpha : float, default=0.0
        The penalty per leaf in minimal cost-complexity pruning.
    random_state : int, RandomState, Generator or None, default=None
        The seed of the column sampling. It is used only with `max_features`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The normalized total impurity decrease of each feature.
    max_features_ : int
        The number of columns that `max_features` resolved to.
    tree_ : Tree
        The node arrays, with scikit-learn's names.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> print(DecisionTreeRegressor(max_depth=1).fit([[0], [1], [2]], [5, 7, 20]).rules())
    if x0 <= 1.5 then 6 (2 rows)
    if x0 > 1.5 then 20 (1 row)
    """

    _criteria: ClassVar = dict.fromkeys(["squared_error", "friedman_mse"], "squared_error")

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: DataMatrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Build the tree from the rows `X` and the targets `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = as_data(X, min_rows=1)
        values = validate_numeric_targets(y, data.shape[0])
        self._build_tree(X, data, values, validate_sample_weight(sample_weight, len(values)), 1)
        return self

    def _format_prediction(self, value: Float64Array) -> str:
        return f"{value[0]:.6g}"

    def _compute_partial_dependence_recursion(
        self, grid: ArrayLike, target_features: ArrayLike
    ) -> Float64Array:
        """Serve `sklearn.inspection.partial_dependence`, which calls this on its own trees."""
        return self.tree_.compute_partial_dependence(
            np.asarray(grid, np.float64), np.asarray(target_features, np.intp)
        )

    @support_dask
    def predict(self, X: DataMatrix) -> Float64Array:
        """Return the weighted mean target in the leaf of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        predictions : ndarray of shape (n_samples,)
            The predicted values.
        """
        leaves = self.apply(X)
        return self.tree_.value.ravel().take(leaves)
