"""Classical data structures, implemented in C++."""

from ._binary_tree import BinaryTree
from ._heap import MinHeap
from ._huffman import HuffmanTree
from ._josephus import josephus, josephus_order
from ._search_tree import BinarySearchTree
from ._sequences import ArrayList, CircularList, LinkedList, Queue, Stack
from ._stack_orders import catalan, is_stack_order, stack_orders
from ._tree import Tree, parse_tree

__all__ = [
    "ArrayList",
    "BinarySearchTree",
    "BinaryTree",
    "CircularList",
    "HuffmanTree",
    "LinkedList",
    "MinHeap",
    "Queue",
    "Stack",
    "Tree",
    "catalan",
    "is_stack_order",
    "josephus",
    "josephus_order",
    "parse_tree",
    "stack_orders",
]
