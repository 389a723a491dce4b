"""The binary tree."""

from collections.abc import Iterable, Iterator
from reprlib import recursive_repr
from typing import Any, Generic, Self, TypeVar

from .. import _core
from .._migration import make_global_resolver
from ._container import create_empty_instance
from ._drawing import format_tree

__getattr__ = make_global_resolver(__name__)

T = TypeVar("T")

# The values of TraversalOrder in cpp/structures/traversal.hpp.
PREORDER, INORDER, POSTORDER, LEVEL_ORDER = range(4)

Shape = list[tuple[bool, bool]]  # whether each node has a left and a right child, in postorder


class BinaryTree(_core.BinaryTree, Generic[T]):
    """A binary tree node: a value, up to two subtrees and a link to its parent.

    `value` is mutable; the shape is not. Iteration is inorder, and `str` draws the tree.

    Parameters
    ----------
    value : object
        The value of the root.
    left, right : BinaryTree or None, default=None
        The subtrees. They must not already have a parent.

    Attributes
    ----------
    value : object
        The value of this node.
    left, right, parent, sibling : BinaryTree or None
        The adjacent nodes, or None where absent.
    height : int
        The number of levels: 1 for a leaf.
    is_leaf : bool
        Whether this node has no children.

    Examples
    --------
    >>> tree = BinaryTree("*", BinaryTree("+", BinaryTree(1), BinaryTree(2)), BinaryTree(3))
    >>> list(tree.postorder()), tree.height, tree.right.sibling.value
    ([1, 2, '+', 3, '*'], 3, '+')
    >>> print(tree)
    *
    ├── +
    │   ├── 1
    │   └── 2
    └── 3
    """

    def __init__(
        self, value: T, left: "BinaryTree[T] | None" = None, right: "BinaryTree[T] | None" = None
    ) -> None:
        self._set_children(left, right)
        self.value = value

    @property
    def sibling(self) -> Self | None:
        """The parent's other subtree, or None."""
        if (parent := self.parent) is None:
            return None
        return parent.right if parent.left is self else parent.left

    @property
    def is_leaf(self) -> bool:
        """Whether this node has no children."""
        return self.height == 1

    def preorder(self) -> Iterator[T]:
        """Iterate over the values in the order root, left subtree, right subtree.

        Returns
        -------
        iterator
            The value of each node.
        """
        return self._iterate_values(PREORDER)

    def inorder(self) -> Iterator[T]:
        """Iterate over the values in the order left subtree, root, right subtree.

        Returns
        -------
        iterator
            The value of each node.
        """
        return self._iterate_values(INORDER)

    def postorder(self) -> Iterator[T]:
        """Iterate over the values in the order left subtree, right subtree, root.

        Returns
        -------
        iterator
            The value of each node.
        """
        return self._iterate_values(POSTORDER)

    def level_order(self) -> Iterator[T]:
        """Iterate over the values breadth first, from left to right.

        Returns
        -------
        iterator
            The value of each node.
        """
        return self._iterate_values(LEVEL_ORDER)

    def __iter__(self) -> Iterator[T]:
        return self.inorder()

    def __len__(self) -> int:
        return self._size()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BinaryTree):
            return NotImplemented
        return self is other or (self._compute_shape(), list(self)) == (
            other._compute_shape(),
            list(other),
        )

    def __str__(self) -> str:
        return format_tree(self, lambda node: () if node.is_leaf else (node.left, node.right))

    @recursive_repr()
    def __repr__(self) -> str:
        return f"<BinaryTree of {len(self)} nodes under {self.value!r}>"

    # The state is flat, so pickling does not recurse. A subtree is copied without its parent.
    def __reduce__(self) -> tuple[Any, ...]:
        attributes = [vars(node) for node in self._collect_nodes(POSTORDER)]
        return build_tree_from_shape, (type(self), self._compute_shape()), attributes

    def __setstate__(self, attributes: list[dict[str, Any]]) -> None:
        for node, node_attributes in zip(self._collect_nodes(POSTORDER), attributes, strict=True):
            vars(node).update(node_attributes)

    def _iterate_values(self, order: int) -> Iterator[T]:
        return (node.value for node in self._collect_nodes(order))

    def _compute_shape(self) -> Shape:
        return [
            (node.left is not None, node.right is not None)
            for node in self._collect_nodes(POSTORDER)
        ]


def build_tree_from_shape(
    tree_class: type[BinaryTree[Any]], shape: Shape, values: Iterable[object] = ()
) -> BinaryTree[Any]:
    """Build a tree from its postorder `shape` and `values`. Pickles refer to this by name."""
    subtrees: list[BinaryTree[Any]] = []
    value_iterator = iter(values)
    for has_left, has_right in shape:
        right = subtrees.pop() if has_right else None
        left = subtrees.pop() if has_left else None
        subtrees.append(create_empty_instance(tree_class))
        BinaryTree.__init__(subtrees[-1], next(value_iterator, None), left, right)
    return subtrees.pop()
