"""Memory safety under failing or reentrant comparisons, mutation, cycles and deep nesting."""

import copy
import gc
import pickle
import sys
import weakref
from decimal import Decimal

import numpy as np
import pytest

from nearfield.structures import (
    ArrayList,
    BinarySearchTree,
    BinaryTree,
    CircularList,
    HuffmanTree,
    LinkedList,
    MinHeap,
    Queue,
    Stack,
    parse_tree,
)

ADD_METHODS = {
    ArrayList: ArrayList.append,
    LinkedList: LinkedList.append,
    CircularList: CircularList.append,
    Stack: Stack.push,
    Queue: Queue.enqueue,
    MinHeap: MinHeap.push,
    BinarySearchTree: lambda tree, key: tree.__setitem__(key, key),
}
for_each_container = pytest.mark.parametrize("container_class", ADD_METHODS)


def make_container(container_class, items):
    container = container_class()
    for item in items:
        ADD_METHODS[container_class](container, item)
    return container


class Key:
    """A number that calls `Key.hook` before each comparison."""

    hook = None

    def __init__(self, number):
        self.number = number

    def __lt__(self, other):
        if Key.hook:
            Key.hook()
        return self.number < other.number

    def __eq__(self, other):
        return not (self < other or other < self)


@pytest.fixture(autouse=True)
def _reset_hook():
    yield
    Key.hook = None


def make_failing_hook(comparison_count):
    countdown = iter(range(comparison_count, -1, -1))
    return lambda: 1 / next(countdown)


MUTATIONS = [
    (MinHeap, lambda heap: heap.push(Key(-1))),
    (MinHeap, lambda heap: heap.pop()),
    (MinHeap, lambda heap: heap.remove_at(1)),
    (MinHeap, lambda heap: heap.update(heap.peek(), Key(99))),
    (BinarySearchTree, lambda tree: tree.__setitem__(Key(7.5), 0)),
    (BinarySearchTree, lambda tree: tree.__delitem__(Key(7))),
    (ArrayList, lambda items: items.remove(Key(30))),
]


@pytest.mark.parametrize(("container_class", "mutate"), MUTATIONS)
@pytest.mark.parametrize("comparison_count", range(4))
def test_failing_comparison_leaves_container_unchanged(container_class, mutate, comparison_count):
    container = make_container(container_class, [Key(number * 7 % 40) for number in range(40)])
    expected_ids = list(map(id, container))
    Key.hook = make_failing_hook(comparison_count)
    with pytest.raises(ZeroDivisionError):
        mutate(container)
    assert list(map(id, container)) == expected_ids
    Key.hook = None
    mutate(container)


@pytest.mark.parametrize(
    ("container_class", "mutate"),
    [*MUTATIONS, *((cls, lambda container: Key(9) in container) for cls in ADD_METHODS)],
)
@pytest.mark.parametrize("hook_action", ["clear", "add"])
def test_mutation_during_comparison_raises(container_class, mutate, hook_action):
    container = make_container(container_class, map(Key, range(40)))
    expected_ids = list(map(id, container))
    Key.hook = (
        container.clear
        if hook_action == "clear"
        else lambda: ADD_METHODS[container_class](container, Key(0.5))
    )
    with pytest.raises(RuntimeError, match="being compared"):
        mutate(container)
    assert list(map(id, container)) == expected_ids


def test_pop_many_restores_items_when_comparison_raises():
    heap = MinHeap([(1, "a"), (2, "b")])
    heap.extend([(5, "x"), (6, {}), (6, [])])
    with pytest.raises(TypeError):
        heap.pop_many()
    assert len(heap) == 5


@for_each_container
def test_mutation_invalidates_iterators(container_class):
    container = make_container(container_class, range(5))
    for mutate in (lambda: ADD_METHODS[container_class](container, 9), container.clear):
        items = iter(container)
        next(items)
        mutate()
        with pytest.raises(RuntimeError, match="changed during iteration"):
            next(items)
    assert list(container) == []


@for_each_container
def test_finalizer_observes_consistent_container(container_class):
    class MutatingKey(Key):
        def __del__(self):
            consistency_checks.append(len(list(container)) == len(container))
            container.clear()

    consistency_checks = []
    container = make_container(container_class, map(MutatingKey, range(9)))
    container.clear()
    assert consistency_checks == [True] * 9


@for_each_container
def test_references_are_released_and_cycles_collected(container_class):
    key = Key(1)
    reference_count = sys.getrefcount(key)
    container = make_container(container_class, [key, Key(0), Key(2)])
    assert key in list(container.copy())
    del container
    assert sys.getrefcount(key) == reference_count

    key.owner = make_container(container_class, [key])
    key.iterator = iter(key.owner)
    weak_reference = weakref.ref(key)
    del key
    gc.collect()
    assert weak_reference() is None


@pytest.mark.parametrize("container_class", [ArrayList, LinkedList, CircularList, Stack, Queue])
def test_container_supports_self_reference_and_deep_nesting(container_class):
    container = container_class()
    ADD_METHODS[container_class](container, container)
    assert repr(container) == f"{container_class.__name__}([...])"
    for duplicate in (copy.deepcopy(container), pickle.loads(pickle.dumps(container))):
        assert next(iter(duplicate)) is duplicate
    for _ in range(100_000):
        container = container_class([container])
    weak_reference = weakref.ref(container)
    del container
    assert weak_reference() is None


@pytest.mark.parametrize("container_class", [MinHeap, BinarySearchTree])
@pytest.mark.parametrize(
    "nan", [np.nan, np.float64("nan"), np.float32("nan"), Decimal("nan"), (np.nan, 1)]
)
def test_nan_key_is_rejected(container_class, nan):
    with pytest.raises(ValueError, match="NaN"):
        make_container(container_class, [nan])


def test_nan_in_array_is_reported_with_index():
    for add_many in (MinHeap().push_many, BinarySearchTree().insert_many):
        with pytest.raises(ValueError, match="index 1"):
            add_many(np.array([1, np.nan]))


@pytest.mark.parametrize("container_class", [MinHeap, BinarySearchTree])
def test_key_types_are_preserved_and_incomparable_keys_are_rejected(container_class):
    keys = [-0.0, True, 2, 3.0, np.float64(4), 2**53 + 1, 2**80]
    container = make_container(container_class, keys)
    assert list(map(repr, sorted(container))) == list(map(repr, keys))
    for incomparable in ("text", (1, 2), None):
        with pytest.raises(TypeError):
            ADD_METHODS[container_class](container, incomparable)
    assert len(container) == len(keys)


@pytest.mark.parametrize(
    "array", [np.array([2**62 + 1, 2**62, -5]), np.array([3, 1], np.uint8), np.float32([0.1, -1])]
)
def test_array_keys_round_trip_exactly(array):
    tree = BinarySearchTree()
    tree.insert_many(array)
    for actual in (MinHeap(array).pop_many(), tree.key_array()):
        assert actual.tolist() == sorted(array.tolist())
        assert (actual.dtype.kind == "f") == (array.dtype.kind == "f")


@pytest.mark.parametrize("container_class", [Stack, Queue])
def test_capacity_is_enforced_after_pickling(container_class):
    container = pickle.loads(pickle.dumps(container_class([1], capacity=2)))
    with pytest.raises(OverflowError):
        container.extend([2, 3])
    ADD_METHODS[container_class](container, 2)
    with pytest.raises(OverflowError, match="size 2 with capacity=2"):
        ADD_METHODS[container_class](container, 3)
    assert repr(container) == f"{container_class.__name__}([1, 2], capacity=2)"


def test_comparing_string_with_tuple_raises():
    with pytest.raises(TypeError):
        MinHeap(["a"]).push((1, 2))


def test_subclass_preserves_overrides_and_attributes():
    class DoublingStack(Stack):
        def push(self, item):
            super().push(2 * item)

    stack = DoublingStack()
    stack.push(4)
    stack.label = "example"
    assert (type(stack.copy()), stack.copy().label, stack.pop()) == (DoublingStack, "example", 8)


def test_invalid_arguments_raise_type_error():
    for call in (lambda: Stack().push(), lambda: Stack().pop(1), lambda: ArrayList([1])["a"]):
        with pytest.raises(TypeError):
            call()


def test_deep_trees_do_not_overflow_the_stack():
    skewed = BinarySearchTree(((key, key) for key in range(5000)), balanced=False)
    assert pickle.loads(pickle.dumps(skewed)).to_binary_tree().height == 5000
    assert (skewed.rank(4999), skewed.select(4999), skewed.pop_max()) == (4999, 4999, (4999, 4999))

    tree = None
    for value in range(100_000):
        tree = BinaryTree(value, tree)
    assert copy.deepcopy(tree.left.left.left).height == 99_997
    assert next(tree.postorder()) == next(tree.inorder()) == 0
    assert len(str(tree)) < 1e6
    weak_reference = weakref.ref(tree)
    del tree
    gc.collect()
    assert weak_reference() is None

    nested = parse_tree("a [ " * 50_000 + "a" + " ]" * 50_000)
    assert pickle.loads(pickle.dumps(nested)).height == repr(nested).count("a") == 50_001
    assert HuffmanTree([0] * 50_000 + [1]).to_binary_tree().height == 50_001
