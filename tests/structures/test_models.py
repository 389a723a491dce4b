"""Stateful tests that compare each container with a Python reference under random operations."""

import copy
import heapq
import math
import pickle
from bisect import bisect_left
from collections import deque
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from nearfield import structures

ITEMS = st.integers(0, 5) | st.none() | st.text("ab", max_size=1)
INDICES = st.integers(-8, 8)
SMALL_INTEGERS = st.integers(-20, 20)
NUMBERS = st.one_of(
    SMALL_INTEGERS,
    st.floats(allow_nan=False),
    st.integers(2**53 - 2, 2**53 + 2),
    st.booleans(),
    SMALL_INTEGERS.map(lambda n: Fraction(n, 3)),
)
KEY_STRATEGIES = st.sampled_from(
    [
        SMALL_INTEGERS,
        SMALL_INTEGERS.map(float),
        SMALL_INTEGERS.map(np.float64),
        NUMBERS,
        st.text("abc", max_size=3),
        st.text("\0a\xfe\xff\u0100\U0001f642", max_size=8),
        st.tuples(NUMBERS, SMALL_INTEGERS),
    ]
)
COPIERS = st.sampled_from([copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])


def get_result_or_error_type(call):
    try:
        return call()
    except (IndexError, KeyError, ValueError) as error:
        return type(error)


class ContainerMachine(RuleBasedStateMachine):
    def assert_same_result(self, call, model_call=None):
        expected = get_result_or_error_type(lambda: (model_call or call)(self.model))
        assert get_result_or_error_type(lambda: call(self.subject)) == expected

    def get_items(self):
        return list(self.subject)

    @invariant()
    def check_items(self):
        assert self.get_items() == list(self.model)
        assert (len(self.subject), bool(self.subject)) == (len(self.model), bool(self.model))

    @rule(copier=COPIERS)
    def copy(self, copier):
        duplicate = copier(self.subject)
        assert duplicate == self.subject
        assert repr(duplicate) == repr(self.subject)
        self.subject.clear()
        self.subject = duplicate


class SequenceMachine(ContainerMachine):
    @rule(items=st.lists(ITEMS, max_size=6))
    def extend(self, items):
        self.assert_same_result(lambda container: container.extend(items))

    @rule(item=ITEMS)
    def check_membership(self, item):
        self.assert_same_result(lambda container: item in container)


class ListMachine(SequenceMachine):
    @initialize(container_class=st.sampled_from([structures.ArrayList, structures.LinkedList]))
    def create_container(self, container_class):
        self.subject, self.model = container_class(), []

    @rule(method_name=st.sampled_from(["append", "remove", "index", "count"]), item=ITEMS)
    def call_with_item(self, method_name, item):
        self.assert_same_result(lambda container: getattr(container, method_name)(item))
        self.assert_same_result(
            lambda container: container.find(item),
            lambda container: container.index(item) if item in container else -1,
        )

    @rule(method_name=st.sampled_from(["pop", "__getitem__", "__delitem__"]), index=INDICES)
    def call_with_index(self, method_name, index):
        self.assert_same_result(lambda container: getattr(container, method_name)(index))

    @rule(method_name=st.sampled_from(["insert", "__setitem__"]), index=INDICES, item=ITEMS)
    def call_with_index_and_item(self, method_name, index, item):
        self.assert_same_result(lambda container: getattr(container, method_name)(index, item))

    @rule(method_name=st.sampled_from(["pop", "reverse", "clear"]))
    def call_without_arguments(self, method_name):
        self.assert_same_result(lambda container: getattr(container, method_name)())

    @rule(index_slice=st.slices(8))
    def read_slice(self, index_slice):
        self.assert_same_result(
            lambda container: (list(container[index_slice]), list(reversed(container)))
        )


class StackMachine(SequenceMachine):
    def __init__(self):
        super().__init__()
        self.subject, self.model = structures.Stack(), []

    @rule(item=ITEMS)
    def push(self, item):
        self.assert_same_result(
            lambda container: container.push(item), lambda container: container.append(item)
        )

    @rule()
    def pop(self):
        self.assert_same_result(lambda container: container.top(), lambda container: container[-1])
        self.assert_same_result(lambda container: container.pop())


class QueueMachine(SequenceMachine):
    def __init__(self):
        super().__init__()
        self.subject, self.model = structures.Queue(), deque()

    @rule(item=ITEMS)
    def enqueue(self, item):
        self.assert_same_result(
            lambda container: container.enqueue(item), lambda container: container.append(item)
        )

    @rule(item_count=st.integers(1, 4))
    def dequeue(self, item_count):
        for _ in range(item_count):
            self.assert_same_result(
                lambda container: container.front(), lambda container: container[0]
            )
            self.assert_same_result(
                lambda container: container.dequeue(), lambda container: container.popleft()
            )


class CircularListMachine(SequenceMachine):
    def __init__(self):
        super().__init__()
        self.subject, self.model = structures.CircularList(), deque()

    @precondition(lambda self: self.model)
    @rule(steps=st.integers(-(2**70), 2**70))
    def advance(self, steps):
        self.assert_same_result(
            lambda container: container.advance(steps),
            lambda container: container.rotate(-steps % len(container)),
        )

    @rule()
    def remove(self):
        self.assert_same_result(
            lambda container: container.current(), lambda container: container[0]
        )
        self.assert_same_result(
            lambda container: container.remove_current(), lambda container: container.popleft()
        )


class HeapMachine(RuleBasedStateMachine):
    @initialize(keys=KEY_STRATEGIES, data=st.data())
    def create_container(self, keys, data):
        self.keys, self.entries = keys, []
        self.model = data.draw(st.lists(keys))
        self.heap = structures.MinHeap(self.model)
        heapq.heapify(self.model)

    def remove_from_model(self, item):
        self.model.remove(item)
        heapq.heapify(self.model)

    @invariant()
    def check_items_and_heap_order(self):
        items = list(self.heap)
        assert sorted(items) == sorted(self.model)
        assert not any(items[index] < items[(index - 1) // 2] for index in range(1, len(items)))

    @rule(data=st.data(), tracked=st.booleans())
    def push(self, data, tracked):
        heapq.heappush(self.model, item := data.draw(self.keys))
        if tracked:
            self.entries.append([self.heap.track(item), item])
        else:
            self.heap.push(item)

    @rule(data=st.data())
    def push_many(self, data):
        self.heap.push_many(items := data.draw(st.lists(self.keys, max_size=8)))
        self.model = sorted(self.model + items)

    @rule()
    def pop(self):
        assert get_result_or_error_type(self.heap.peek) == get_result_or_error_type(
            lambda: self.model[0]
        )
        assert get_result_or_error_type(self.heap.pop) == get_result_or_error_type(
            lambda: heapq.heappop(self.model)
        )

    @rule(data=st.data())
    def pop_many(self, data):
        item_count = data.draw(st.integers(0, len(self.model)))
        assert self.heap.pop_many(item_count).tolist() == [
            heapq.heappop(self.model) for _ in range(item_count)
        ]

    @precondition(lambda self: self.model)
    @rule(data=st.data(), use_index=st.booleans())
    def remove(self, data, use_index):
        item = list(self.heap)[index := data.draw(st.integers(0, len(self.model) - 1))]
        assert (self.heap.remove_at(index) if use_index else self.heap.remove(item)) == item
        self.remove_from_model(item)

    @precondition(lambda self: self.entries)
    @rule(data=st.data(), update=st.booleans())
    def use_entry(self, data, update):
        entry, item = pair = self.entries[data.draw(st.integers(0, len(self.entries) - 1))]
        if entry not in self.heap:
            with pytest.raises(ValueError, match="not in the heap"):
                self.heap.remove(entry)
            return
        self.remove_from_model(item)
        if update:
            pair[1] = data.draw(self.keys)
            self.heap.update(entry, pair[1])
            heapq.heappush(self.model, pair[1])
        else:
            assert self.heap.remove(entry) == item
        assert (entry in self.heap) == update

    @rule(copier=COPIERS)
    def copy(self, copier):
        duplicate = copier(self.heap)
        assert duplicate == self.heap
        self.heap = duplicate


class SearchTreeMachine(ContainerMachine):
    @initialize(keys=KEY_STRATEGIES, balanced=st.booleans())
    def create_container(self, keys, balanced):
        self.keys, self.model = keys, {}
        self.subject = structures.BinarySearchTree(balanced=balanced)

    @invariant()
    def check_items(self):
        items = sorted(self.model.items())
        assert list(self.subject.items()) == items
        assert list(self.subject.values()) == [value for _, value in items]
        assert list(reversed(self.subject)) == sorted(self.model, reverse=True)
        assert self.subject == self.model
        if self.subject.balanced and items:
            assert self.subject.to_binary_tree().height <= math.log(len(items) + 1, 4 / 3)

    @rule(data=st.data(), value=ITEMS)
    def insert(self, data, value):
        key = data.draw(self.keys)
        self.subject[key] = self.model[key] = value

    @rule(data=st.data(), with_values=st.booleans())
    def insert_many(self, data, with_values):
        keys = data.draw(st.lists(self.keys, max_size=20))
        self.subject.insert_many(keys, range(len(keys)) if with_values else None)
        self.model.update((key, index if with_values else None) for index, key in enumerate(keys))

    @rule(
        data=st.data(), method_name=st.sampled_from(["get", "pop", "__getitem__", "__contains__"])
    )
    def call_with_key(self, data, method_name):
        key = data.draw(self.keys)
        self.assert_same_result(lambda container: getattr(container, method_name)(key))
        assert self.subject.rank(key) == bisect_left(sorted(self.model), key)

    @rule(rank=INDICES)
    def select_and_remove(self, rank):
        self.assert_same_result(
            lambda container: container.pop(container.select(rank)),
            lambda container: container.pop(sorted(container)[rank]),
        )

    @precondition(lambda self: self.model)
    @rule(is_minimum=st.booleans())
    def pop_extreme(self, is_minimum):
        key = (min if is_minimum else max)(self.model)
        actual = self.subject.pop_min() if is_minimum else self.subject.pop_max()
        assert actual == (key, self.model.pop(key))

    @rule(data=st.data(), inclusive=st.tuples(st.booleans(), st.booleans()), reverse=st.booleans())
    def query_range(self, data, inclusive, reverse):
        low, high = data.draw(self.keys), data.draw(self.keys)
        closed_range = [key for key in sorted(self.model) if low <= key <= high]
        assert self.subject.key_array(low, high).tolist() == closed_range
        expected = [
            key
            for key in closed_range
            if (inclusive[0] or key != low) and (inclusive[1] or key != high)
        ]
        actual = self.subject.keys_between(low, high, inclusive=inclusive, reverse=reverse)
        assert list(actual) == sorted(expected, reverse=reverse)


@pytest.mark.parametrize(
    "machine",
    [ListMachine, StackMachine, QueueMachine, CircularListMachine, HeapMachine, SearchTreeMachine],
)
def test_container_matches_python_reference(machine):
    machine.TestCase.settings = settings(max_examples=80, stateful_step_count=40)
    machine.TestCase().runTest()
