import enum
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.int32]
_Rows: TypeAlias = NDArray[np.floating[Any]]
# Dense rows, or sparse ones as offsets, indices, values and the number of columns.
# The neighbor search also reads dense rows of float16, int8 and uint8.
_Input: TypeAlias = _Rows | tuple[NDArray[np.int64], _Indices, NDArray[np.float64], int]
_Layers: TypeAlias = tuple[_Indices, list[_Indices], _Indices]
_Graph: TypeAlias = tuple[NDArray[np.int64], _Indices, _Floats]
# Indices, distances, the unit of those distances, and the sampled recall of an inexact search.
_Neighbors: TypeAlias = tuple[_Indices, _Floats, float, float | None]

_T = TypeVar("_T")
_V = TypeVar("_V")
_Doubles: TypeAlias = NDArray[np.float64]

__version__: str

class ExecutionContext:
    def __init__(
        self, thread_count: int, on_progress: Callable[[str, float], None] | None = None
    ) -> None: ...

class Metric(enum.Enum):
    euclidean = 0
    cosine = 1
    manhattan = 2
    correlation = 3

class QueryIndex:
    def __init__(
        self,
        execution: ExecutionContext,
        rows: _Input,
        metric: Metric,
        target_recall: float,
        seed: int,
        layers: _Layers | None,
        checksums: NDArray[np.uint32] | None = None,
    ) -> None: ...
    def get_layers(self) -> _Layers: ...
    def calibrate_beam_width(
        self, execution: ExecutionContext, k: int, target_recall: float, seed: int
    ) -> int: ...
    def query(
        self,
        execution: ExecutionContext,
        rows: _Input,
        k: int,
        beam_width: int,
        float64_distances: bool = False,
    ) -> tuple[NDArray[np.float64], NDArray[np.intp], _Indices]: ...

class PairProbabilities:
    def __init__(
        self, execution: ExecutionContext, weights: _Graph, min_weight: float = 0, seed: int = 0
    ) -> None: ...

def simd_level() -> str:
    """Return the instruction set in use: "baseline", "avx2" or "avx512"."""

def compute_row_checksums(execution: ExecutionContext, rows: _Input) -> NDArray[np.uint32]: ...
def verify_row_checksums(
    execution: ExecutionContext, rows: _Input, checksums: NDArray[np.uint32]
) -> None: ...
def compute_principal_scores(
    execution: ExecutionContext, rows: _Input, metric: Metric, seed: int
) -> _Floats: ...
def build_knn_graph(
    execution: ExecutionContext,
    rows: _Input,
    metric: Metric,
    k: int,
    target_recall: float,
    seed: int,
    float64_distances: bool = False,
) -> _Neighbors: ...
def widen_knn_graph(
    execution: ExecutionContext,
    rows: _Input,
    metric: Metric,
    indices: _Indices,
    k: int,
    target_recall: float,
    seed: int,
) -> _Neighbors: ...
def find_sample_neighbors(
    execution: ExecutionContext, rows: _Input, metric: Metric, queries: _Indices, k: int
) -> _Neighbors: ...
def select_precomputed_neighbors(
    execution: ExecutionContext, distances: _Rows, k: int
) -> _Neighbors: ...
def compute_conditional_affinities(
    execution: ExecutionContext, distances: _Graph, perplexity: float
) -> _Floats: ...
def compute_spectral_layout(
    execution: ExecutionContext, weights: _Graph, dimensions: int, seed: int
) -> _Floats: ...
def run_largevis(
    execution: ExecutionContext,
    pairs: PairProbabilities,
    init: _Floats,
    *,
    samples_per_row: int,
    negatives_per_edge: int,
    gamma: float,
    learning_rate: float,
    seed: int,
) -> _Floats: ...
def embed_new_rows(
    execution: ExecutionContext, embedding: _Floats, neighbors: _Indices, weights: _Floats
) -> _Floats: ...
def run_tsne(
    execution: ExecutionContext,
    pairs: PairProbabilities,
    weights: _Graph | None,
    init: _Floats,
    *,
    iterations: int,
    early_exaggeration: float,
    learning_rate: float | None,
    angle: float | None,
    max_iterations_without_progress: int,
    min_gradient_norm: float,
) -> tuple[_Floats, float, int]: ...
def compute_tsne_gradient(
    execution: ExecutionContext, weights: _Graph, embedding: _Floats, angle: float | None
) -> tuple[float, _Floats]: ...

class _Collection(Generic[_T]):
    def __len__(self) -> int: ...
    def __contains__(self, item: object, /) -> bool: ...
    def __iter__(self) -> Iterator[_T]: ...
    def clear(self) -> None: ...

class _Extensible(_Collection[_T]):
    def extend(self, items: Iterable[_T], /) -> None: ...

class _List(_Extensible[_T]):
    @overload
    def __getitem__(self, index: int, /) -> _T: ...
    @overload
    def __getitem__(self, index: slice, /) -> Self: ...
    def __setitem__(self, index: Any, item: Any, /) -> None: ...
    def __delitem__(self, index: Any, /) -> None: ...
    def append(self, item: _T, /) -> None: ...
    def insert(self, index: int, item: _T, /) -> None: ...
    def pop(self, index: int = -1, /) -> _T: ...
    def remove(self, item: _T, /) -> None: ...
    def find(self, item: object, /) -> int: ...

class _Bounded(_Extensible[_T]):
    @property
    def capacity(self) -> int | None: ...
    def _set_capacity(self, capacity: int, /) -> None: ...

class ContainerIterator: ...
class ArrayList(_List[_T]): ...
class LinkedList(_List[_T]): ...

class Stack(_Bounded[_T]):
    def push(self, item: _T, /) -> None: ...
    def pop(self) -> _T: ...
    def top(self) -> _T: ...

class Queue(_Bounded[_T]):
    def enqueue(self, item: _T, /) -> None: ...
    def dequeue(self) -> _T: ...
    def front(self) -> _T: ...

class CircularList(_Extensible[_T]):
    def append(self, item: _T, /) -> None: ...
    def current(self) -> _T: ...
    def remove_current(self) -> _T: ...
    def _advance(self, steps: int, /) -> None: ...

class BinaryTree:
    @property
    def left(self) -> Self | None: ...
    @property
    def right(self) -> Self | None: ...
    @property
    def parent(self) -> Self | None: ...
    @property
    def height(self) -> int: ...
    def _size(self) -> int: ...
    def _set_children(self, left: BinaryTree | None, right: BinaryTree | None, /) -> None: ...
    def _collect_nodes(self, order: int, /) -> list[Self]: ...

class HeapEntry: ...

class MinHeap(_Extensible[_T]):
    def push(self, item: _T, /) -> None: ...
    def pop(self) -> _T: ...
    def peek(self) -> _T: ...
    def track(self, item: _T, /) -> HeapEntry: ...
    def remove(self, target: HeapEntry | _T, /) -> _T: ...
    def remove_at(self, index: int, /) -> _T: ...
    def update(self, target: HeapEntry | _T, item: _T, /) -> None: ...
    def _extend_from_numbers(self, numbers: _Doubles, is_integer: bool, /) -> None: ...
    def _export_numbers(self) -> NDArray[Any] | None: ...

class BinarySearchTree(_Collection[_T], Generic[_T, _V]):
    @property
    def balanced(self) -> bool: ...
    def __getitem__(self, key: _T, /) -> _V: ...
    def __setitem__(self, key: _T, value: _V, /) -> None: ...
    def __delitem__(self, key: _T, /) -> None: ...
    def select(self, rank: int, /) -> _T: ...
    def pop_min(self) -> tuple[_T, _V]: ...
    def pop_max(self) -> tuple[_T, _V]: ...
    def _get_or_default(self, key: _T, default: Any, /) -> Any: ...
    def _rank(self, key: _T, inclusive: bool, /) -> int: ...
    def _iterate_range(
        self, start: int, stop: int, reverse: bool, view: int, /
    ) -> Iterator[Any]: ...
    def _export_numbers(self, start: int, stop: int, /) -> NDArray[Any] | None: ...
    def _merge_numbers(
        self, keys: _Doubles, is_integer: bool, values: list[Any] | None, /
    ) -> None: ...
    def _iterate_nodes(self, order: int, /) -> Iterator[tuple[_T, _V, bool, bool]]: ...
    def _reset(self, balanced: bool, /) -> None: ...

class HuffmanCoder:
    def __init__(self, weights: _Doubles) -> None: ...
    def get_code_lengths(self) -> _Indices: ...
    def get_children(self) -> _Indices: ...
    def get_path(self, symbol: int) -> tuple[list[int], str]: ...
    def encode(self, execution: ExecutionContext, symbols: _Indices) -> NDArray[np.uint8]: ...
    def decode(self, execution: ExecutionContext, message: NDArray[np.uint8]) -> _Indices: ...

def find_josephus_survivor(execution: ExecutionContext, n: int, m: int) -> int: ...
def compute_josephus_order(
    execution: ExecutionContext, n: int, m: int, simulate: bool
) -> _Indices: ...
def compute_sorted_bins(
    execution: ExecutionContext, values: _Doubles, weights: _Doubles, bin_count: int
) -> _Indices: ...
def compute_ordered_bins(
    execution: ExecutionContext,
    values: _Doubles,
    weights: _Doubles,
    bin_count: int,
    keep_table: bool,
) -> tuple[_Indices, _Doubles]: ...
def factorize_strings(objects: NDArray[np.object_]) -> tuple[_Indices, _Indices]: ...
def compute_cube(
    execution: ExecutionContext,
    codes: _Indices,
    measure: NDArray[Any],
    is_missing: NDArray[np.bool_] | None,
    min_count: int,
    max_cells: int,
) -> tuple[NDArray[Any], ...]: ...

_Offsets: TypeAlias = NDArray[np.int64]
_Ngrams: TypeAlias = tuple[int, int, int, int]
# The feature rows, the input table and the optional output table.
_InitialModel: TypeAlias = tuple[_Indices, _Floats, _Floats | None]
_TrainedModel: TypeAlias = tuple[_Indices, _Floats, _Floats, list[float]]  # and the epoch losses

class Tokenizer:
    def __init__(
        self,
        load_page: Callable[[int], list[tuple[int, int]]] | None,
        segment: Callable[[str], str] | None = None,
    ) -> None: ...
    def split(self, text: str, /) -> list[str]: ...

class Vocabulary:
    def __init__(self, words: Iterable[str], /) -> None: ...
    @staticmethod
    def from_arrays(data: NDArray[np.uint8], offsets: _Offsets, /) -> Vocabulary: ...
    def to_arrays(self) -> tuple[NDArray[np.uint8], _Offsets]: ...
    def __len__(self) -> int: ...
    def find(self, word: str, /) -> int: ...
    def find_all(self, query_words: Vocabulary, /) -> _Indices: ...
    def get_words(self, word_ids: _Indices, /) -> list[str]: ...
    def copy_and_extend(self, other_words: Vocabulary, word_ids: _Indices, /) -> Vocabulary: ...

class Corpus:
    tokens: Vocabulary
    counts: NDArray[np.int64]
    text_count: int
    def __init__(self, directory: bytes) -> None: ...
    def add_texts(
        self, execution: ExecutionContext, tokenizer: Tokenizer, texts: Iterable[Any], /
    ) -> bool: ...
    def read_token_ids(self) -> _Indices: ...
    def add_lines(
        self, execution: ExecutionContext, tokenizer: Tokenizer, lines: str, /
    ) -> None: ...
    def find_phrases(
        self, execution: ExecutionContext, min_count: int, threshold: float, /
    ) -> list[tuple[int, int]]: ...
    def join_phrases(
        self, execution: ExecutionContext, phrases: list[tuple[int, int]], /
    ) -> None: ...

class LabelReader:
    names: Vocabulary
    def __init__(self, prefix: str, /) -> None: ...
    def extract_labels(self, lines: str, /) -> str: ...
    def to_arrays(self) -> tuple[_Offsets, _Indices]: ...

class RowReader:
    words: Vocabulary
    row_count: int
    def __init__(self, row_bytes: int, max_row_count: int) -> None: ...
    def parse_binary(self, data: bytes, terminator: str, /) -> tuple[int, bytes]: ...
    def parse_text(
        self, execution: ExecutionContext, data: bytes, first_line_number: int, /
    ) -> tuple[int, bytes]: ...

class TrainingOptions:
    def __init__(
        self,
        loss: int,
        dimension_count: int,
        negative_count: int,
        epoch_count: int,
        learning_rate: float,
        ngrams: _Ngrams,
        seed: int,
    ) -> None: ...

class Predictor:
    def __init__(
        self, loss: int, output: _Floats, counts: _Doubles, emulates_fasttext: bool
    ) -> None: ...

class Embedder:
    def __init__(
        self,
        words: Vocabulary,
        ngrams: _Ngrams,
        feature_rows: _Indices,
        table: _Floats,
        is_pruned: bool,
        label_tokens: Vocabulary | None = None,
    ) -> None: ...
    def embed_words(self, execution: ExecutionContext, words: Vocabulary, /) -> _Floats: ...
    def embed_texts(
        self, execution: ExecutionContext, tokenizer: Tokenizer, texts: Iterable[Any], /
    ) -> list[_Floats]: ...
    def predict(
        self,
        execution: ExecutionContext,
        tokenizer: Tokenizer,
        texts: Iterable[Any],
        predictor: Predictor,
        k: int,
        /,
    ) -> list[tuple[_Indices, _Floats]]: ...

def format_rows(
    execution: ExecutionContext, words: Vocabulary, first_word: int, rows: _Floats, is_binary: bool
) -> bytes: ...
def train_word_vectors(
    execution: ExecutionContext,
    corpus: Corpus,
    words: Vocabulary,
    options: TrainingOptions,
    is_cbow: bool,
    window_radius: int,
    subsampling_threshold: float,
    initial_model: _InitialModel | None,
    tree_weights: _Doubles,
) -> _TrainedModel: ...
def train_classifier(
    execution: ExecutionContext,
    corpus: Corpus,
    offsets: _Offsets,
    labels: _Indices,
    label_count: int,
    words: Vocabulary,
    options: TrainingOptions,
    initial_model: _InitialModel | None,
) -> _TrainedModel: ...
def rank_top_scores(scores: _Floats, k: int) -> _Indices: ...

# Rows, the label or must-link group of each, conflicts between groups, and max_backtracks.
_Constraints: TypeAlias = tuple[_Indices, _Indices, _Graph | None, int]

def initialize_centers(
    execution: ExecutionContext,
    rows: _Input,
    weights: _Doubles,
    seeding: int,
    initial_centers: _Doubles,
    center_count: int,
    seed: int,
) -> _Doubles: ...

_Groups: TypeAlias = tuple[_Doubles, _Doubles, _Doubles]

def merge_groups(
    execution: ExecutionContext, groups: _Groups, labels: _Indices, label_count: int
) -> _Groups: ...
def find_close_centers(
    execution: ExecutionContext,
    groups: _Groups,
    centers: _Doubles,
    variances: _Doubles,
    max_deviation: float,
) -> _Indices: ...
def compress_groups(
    execution: ExecutionContext, first: _Groups, second: _Groups, max_group_count: int, seed: int
) -> _Groups: ...
def run_kmeans(
    execution: ExecutionContext,
    rows: _Input,
    weights: _Doubles,
    centers: _Doubles,
    max_iterations: int,
    tolerance: float,
    constraints: _Constraints | None,
) -> tuple[_Doubles, _Indices, float, int, _Doubles, _Doubles]: ...
def compute_squared_distances(
    execution: ExecutionContext, rows: _Input, centers: _Doubles
) -> _Doubles: ...
def compute_mixture_posterior(
    execution: ExecutionContext,
    rows: _Input,
    means: _Doubles,
    factors: _Doubles,
    log_scales: _Doubles,
) -> tuple[_Doubles, _Doubles]: ...
def compute_mixture_moments(
    execution: ExecutionContext, rows: _Input, weights: _Doubles, means: _Doubles, is_diagonal: bool
) -> tuple[_Doubles, _Doubles, _Doubles]: ...
def compute_condensed_distances(
    execution: ExecutionContext, rows: _Doubles, distance_type: int
) -> _Doubles: ...
def compute_pair_linkage(
    execution: ExecutionContext, distances: _Doubles, row_count: int, linkage: int
) -> _Doubles: ...
def compute_mean_linkage(execution: ExecutionContext, rows: _Doubles, linkage: int) -> _Doubles: ...
def compute_graph_linkage(
    execution: ExecutionContext,
    lengths: _Graph,
    linkage: int,
    rows: _Doubles | None,
    counts_missing_edges: bool = False,
) -> _Doubles: ...
def compute_tree_linkage(
    execution: ExecutionContext, edges: _Indices, lengths: _Doubles
) -> _Doubles: ...
def build_spanning_tree(execution: ExecutionContext, rows: _Input, metric: Metric) -> _Indices: ...
def build_spatial_spanning_tree(
    execution: ExecutionContext, rows: _Doubles
) -> tuple[_Indices, _Doubles]: ...
def compute_graph_eigenvectors(
    execution: ExecutionContext, transitions: _Graph, vector_count: int, seed: int
) -> _Floats: ...
def find_communities(
    execution: ExecutionContext, weights: _Graph, resolution: float, iteration_count: int, seed: int
) -> _Indices: ...
def is_simple_undirected(execution: ExecutionContext, weights: _Graph) -> bool: ...
def aggregate_graph(
    execution: ExecutionContext, weights: _Graph, labels: _Indices, label_count: int
) -> _Graph: ...
def refine_cut(
    execution: ExecutionContext, weights: _Graph, cut: int, cluster_count: int, labels: _Indices
) -> _Indices: ...
def find_minimum_cut(execution: ExecutionContext, weights: _Input) -> NDArray[np.bool_]: ...
def spread_labels(
    execution: ExecutionContext,
    transitions: _Graph,
    seeds: _Floats,
    alpha: float,
    max_iterations: int,
    tolerance: float,
) -> tuple[_Floats, int]: ...
def compute_column_sums(
    execution: ExecutionContext,
    rows: _Input,
    weights: _Doubles,
    groups: _Indices,
    group_count: int,
    shifted: bool,
) -> tuple[_Doubles, _Doubles, _Doubles]: ...
def compute_scatter(
    execution: ExecutionContext,
    rows: _Input,
    weights: _Doubles,
    groups: _Indices,
    centers: _Doubles,
    scales: _Doubles,
    extra: _Doubles | None,
    use_float32: bool,
) -> _Doubles: ...
def compute_weighted_distances(
    execution: ExecutionContext, rows: _Input, means: _Doubles, precisions: _Doubles
) -> _Doubles: ...
def compute_leading_axes(
    execution: ExecutionContext,
    rows: _Floats | _Graph,
    column_count: int,
    is_centered: bool,
    axis_count: int,
    iterations: int,
    seed: int,
) -> _Floats: ...

class Loss(enum.Enum):
    squared = 0
    logistic = 1
    softmax = 2
    squared_hinge = 3

class Solver(enum.Enum):
    lbfgs = 0
    newton = 1
    descent = 2

# (rows, center, scales, bias).
_Design: TypeAlias = tuple[_Input, _Doubles, _Doubles, float]
_Penalty: TypeAlias = tuple[_Doubles, _Doubles | None]
# (coefficients, iterations, converged).
_Fit: TypeAlias = tuple[_Doubles, int, bool]

def compute_linear_scores(
    execution: ExecutionContext, rows: _Input, coefficients: _Rows, intercepts: _Rows
) -> _Doubles: ...
def normalize_scores(scores: _Doubles, return_log: bool) -> None: ...
def fit_linear(
    execution: ExecutionContext,
    design: _Design,
    penalty: _Penalty,
    initial_model: _Doubles,
    loss: Loss,
    targets: _Doubles,
    weights: _Doubles,
    solver: Solver,
    l1_weights: _Doubles | None,
    max_iterations: int,
    tolerance: float,
    batch_size: int,
    learning_rate: float,
    seed: int,
) -> _Fit: ...
def fit_ranking(
    execution: ExecutionContext,
    design: _Design,
    penalty: _Penalty,
    initial_model: _Doubles,
    query_offsets: NDArray[np.int64],
    query_rows: _Indices,
    levels: _Indices,
    weights: _Doubles,
    max_iterations: int,
    tolerance: float,
) -> _Fit: ...
def fit_dual(
    execution: ExecutionContext,
    design: _Design,
    output_count: int,
    targets: _Doubles,
    weights: _Doubles,
    rest_weights: _Doubles,
    is_squared_hinge: bool,
    max_epochs: int,
    tolerance: float,
    seed: int,
) -> _Fit: ...
def fit_perceptron(
    execution: ExecutionContext,
    design: _Design,
    initial_model: _Doubles,
    targets: _Doubles,
    weights: _Doubles,
    rest_weights: _Doubles,
    learning_rate: float,
    max_epochs: int,
    tolerance: float,
    max_epochs_without_progress: int,
    shuffle: bool,
    seed: int,
) -> _Fit: ...

class KernelKind(enum.Enum):
    polynomial = 0
    rbf = 1
    matern12 = 2
    matern32 = 3
    matern52 = 4
    precomputed = 5

# (kind, gamma, coef0, degree, center of dense rows, use_float32).
_Kernel: TypeAlias = tuple[KernelKind, float, float, int, _Doubles, bool]

def compute_kernel_matrix(
    execution: ExecutionContext, left: _Input, right: _Input, kernel: _Kernel, is_derivative: bool
) -> _Doubles: ...
def compute_pair_decisions(
    execution: ExecutionContext,
    rows: _Input,
    support: _Input,
    kernel: _Kernel,
    support_counts: _Indices,
    duals: _Doubles,
    intercepts: _Doubles,
) -> _Doubles: ...
def train_svms(
    execution: ExecutionContext,
    rows: _Input,
    kernel: _Kernel,
    labels: _Indices,
    class_count: int,
    costs: _Doubles,
    tolerance: float,
    max_steps: int,
    max_working_set_size: int,
) -> tuple[_Doubles, _Doubles, NDArray[np.int64], NDArray[np.bool_]]: ...

class Criterion(enum.Enum):
    gini = 0
    entropy = 1
    squared_error = 2

_Nodes: TypeAlias = tuple[NDArray[Any], ...]

def build_tree(
    execution: ExecutionContext,
    rows: _Input,
    criterion: Criterion,
    target_values: _Doubles,
    weights: _Doubles,
    class_count: int,
    max_depth: int,
    min_split_rows: int,
    min_leaf_rows: int,
    min_leaf_weight: float,
    min_gain: float,
    max_leaves: int,
    max_columns: int,
    seed: int,
    alpha: float,
) -> tuple[_Nodes, _Doubles]: ...
def find_leaves(execution: ExecutionContext, nodes: _Nodes, rows: _Input) -> NDArray[np.int64]: ...
def compute_pruning_path(nodes: _Nodes) -> _Doubles: ...

_Chain: TypeAlias = tuple[_Doubles, _Doubles]
_Sequences: TypeAlias = tuple[_Offsets, _Doubles, _Indices | None]

def compute_chain_expectations(
    execution: ExecutionContext, chain: _Chain, sequences: _Sequences, sum_by_symbol: bool
) -> tuple[_Doubles, _Doubles, _Doubles, _Doubles]: ...
def find_best_paths(
    execution: ExecutionContext, chain: _Chain, sequences: _Sequences
) -> tuple[_Doubles, _Indices]: ...
def sample_path(
    execution: ExecutionContext, chain: _Chain, step_count: int, seed: int
) -> _Indices: ...
def read_attributes(
    sequences: Iterable[Iterable[object]], vocabulary: Vocabulary, add_unknown: bool
) -> tuple[_Offsets, _Indices, _Doubles, _Offsets]: ...
def fit_crf(
    execution: ExecutionContext,
    tokens: _Input,
    labels: _Indices,
    sequence_offsets: _Offsets,
    label_count: int,
    weight_offsets: _Offsets,
    weight_labels: _Indices,
    weight_scales: _Doubles,
    l1: float,
    l2: float,
    max_iterations: int,
    tolerance: float,
) -> tuple[_Doubles, float, int, bool]: ...

# (factor indices or None for all, each variable's state or -1, query variables, max_cells)
_QueryArguments: TypeAlias = tuple[list[int] | None, list[int], list[int], int]
# (value, log weight of the evidence, converged), or None if the tables would exceed max_cells.
_InferenceResult: TypeAlias = tuple[_T, float, bool] | None

class FactorGraph:
    def __init__(
        self, state_counts: list[int], tables: list[tuple[list[int], _Doubles]], /
    ) -> None: ...
    def compute_joint(
        self, execution: ExecutionContext, arguments: _QueryArguments, /
    ) -> _InferenceResult[_Doubles]: ...
    def compute_marginals(
        self, execution: ExecutionContext, arguments: _QueryArguments, exact: bool, /
    ) -> _InferenceResult[list[list[float]]]: ...
    def find_most_probable(
        self, execution: ExecutionContext, arguments: _QueryArguments, exact: bool, /
    ) -> _InferenceResult[list[int]]: ...
    def sample_states(
        self,
        execution: ExecutionContext,
        arguments: _QueryArguments,
        exact: bool,
        sample_count: int,
        seed: int,
        /,
    ) -> _InferenceResult[_Indices]: ...
    def sample_forward(
        self, execution: ExecutionContext, order: list[int], sample_count: int, seed: int, /
    ) -> _Indices: ...

class Pooling(enum.Enum):
    mean = 0
    first_token = 1
    max = 2

class BertModel:
    def __init__(
        self,
        token_embeddings: _Floats,
        position_embeddings: _Floats,
        embedding_norm: tuple[_Floats, _Floats],
        layers: list[list[tuple[_Floats, _Floats]]],
        head_count: int,
        epsilon: float,
    ) -> None: ...
    def encode(
        self,
        execution: ExecutionContext,
        token_ids: _Indices,
        offsets: NDArray[np.int64],
        pooling: Pooling,
        skipped_count: int,
    ) -> _Floats: ...

def sample_topics(
    execution: ExecutionContext,
    rows: _Input,
    topic_count: int,
    document_prior: float,
    word_prior: float,
    sweep_count: int,
    seed: int,
) -> tuple[_Indices, float]: ...
def infer_topic_proportions(
    execution: ExecutionContext,
    rows: _Input,
    word_probabilities: _Floats,
    topic_count: int,
    document_prior: float,
) -> _Doubles: ...

_Decay: TypeAlias = tuple[float, float, float, float]
_EpisodeOptions: TypeAlias = tuple[int, int, float, int]

def learn_action_values(
    execution: ExecutionContext,
    environment: object,
    options: _EpisodeOptions,
    target: int,
    epsilon: _Decay,
    learning_rate: _Decay,
    values: _Doubles,
    visits: _Offsets,
) -> tuple[_Doubles, _Offsets, _Doubles, _Offsets]: ...
def predict_values(
    execution: ExecutionContext,
    environment: object,
    options: _EpisodeOptions,
    policy: _Floats,
    method: int,
    learning_rate: _Decay,
) -> _Doubles: ...
