"""Containers, with one Python call per item. The size is the number of items."""

import math
from collections import deque
from typing import Any

import numpy as np

from nearfield import structures

from ...case import Workload, Workloads
from .registry import register_benchmark

SIZES = 100, 100_000, 1_000_000
PUSH_AND_POP_SOURCE = """
def push_and_pop():
    container = container_type()
    for item in items:
        container.{push}(item)
    for item in items:
        container.{pop}()
"""


def _compile_push_and_pop(
    container_type: type, item_count: int, push: str = "append", pop: str = "pop"
) -> Workload:
    """Compile a new function, because the interpreter specializes each call site for one type."""
    namespace: dict[str, Any] = {"container_type": container_type, "items": list(range(item_count))}
    exec(PUSH_AND_POP_SOURCE.format(push=push, pop=pop), namespace)
    return namespace["push_and_pop"]


@register_benchmark("list", *SIZES)
def prepare_array_list(item_count: int) -> Workloads:
    yield _compile_push_and_pop(structures.ArrayList, item_count)
    yield _compile_push_and_pop(list, item_count)


@register_benchmark("list", *SIZES)
def prepare_stack(item_count: int) -> Workloads:
    yield _compile_push_and_pop(structures.Stack, item_count, "push")
    yield _compile_push_and_pop(list, item_count)


@register_benchmark("deque", *SIZES)
def prepare_queue(item_count: int) -> Workloads:
    yield _compile_push_and_pop(structures.Queue, item_count, "enqueue", "dequeue")
    yield _compile_push_and_pop(deque, item_count, pop="popleft")


@register_benchmark("deque", *SIZES)
def prepare_circular_list(item_count: int) -> Workloads:
    yield _compile_push_and_pop(structures.CircularList, item_count, pop="remove_current")
    yield _compile_push_and_pop(deque, item_count, pop="popleft")


def _prepare_lookups(keys: list[float] | list[str]) -> Workloads:
    queries = [keys[index] for index in np.random.default_rng(1).permutation(len(keys))]
    tree = structures.BinarySearchTree(zip(keys, keys, strict=True))
    yield lambda: [tree[key] for key in queries]
    from sortedcontainers import SortedDict

    sorted_dict = SortedDict(zip(keys, keys, strict=True))
    yield lambda: [sorted_dict[key] for key in queries]


@register_benchmark("SortedDict", *SIZES)
def prepare_look_up_numbers(item_count: int) -> Workloads:
    return _prepare_lookups(np.random.default_rng(0).random(item_count).tolist())


@register_benchmark("SortedDict", *SIZES)
def prepare_look_up_strings(item_count: int) -> Workloads:
    numbers = np.random.default_rng(0).permutation(item_count)
    return _prepare_lookups([f"key {number}" for number in numbers])


@register_benchmark("deque", *SIZES)
def prepare_josephus_order(item_count: int) -> Workloads:
    def rotate_and_pop() -> list[int]:
        circle = deque(range(1, item_count + 1))
        return [circle.rotate(-6) or circle.popleft() for _ in range(item_count)]

    yield lambda: structures.josephus_order(item_count, 7)
    yield rotate_and_pop


@register_benchmark("math.comb", 10, 10_000, 100_000)
def prepare_catalan(n: int) -> Workloads:
    yield lambda: structures.catalan(n)
    yield lambda: math.comb(2 * n, n) // (n + 1)
