"""Trees with any number of children, and their bracketed form."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ._drawing import format_tree

TOKEN_PATTERN = re.compile(r"[\[\]]|[^\s\[\]]+")


class Tree:
    """A tree node with any number of children. Iteration is preorder, and `str` draws the tree.

    Parameters
    ----------
    value : object
        The value of the root.
    children : iterable of Tree, default=()
        The subtrees, in order.

    Attributes
    ----------
    value : object
        The value of this node.
    children : list of Tree
        The subtrees, in order.
    height : int
        The number of levels: 1 for a leaf.
    """

    def __init__(self, value: Any, children: Iterable["Tree"] = ()) -> None:
        self.value = value
        self.children = list(children)

    @property
    def height(self) -> int:
        """The number of levels: 1 for a leaf."""
        level_count, level = 0, [self]
        while level:
            level_count, level = (
                level_count + 1,
                [child for node in level for child in node.children],
            )
        return level_count

    def __iter__(self) -> Iterator[Any]:
        return (value for value, _ in self._flatten())

    def __len__(self) -> int:
        return len(self._flatten())

    def __eq__(self, other: object) -> bool:
        return self._flatten() == other._flatten() if isinstance(other, Tree) else NotImplemented

    def __str__(self) -> str:
        return format_tree(self, lambda node: node.children)

    def __repr__(self) -> str:
        parts: list[str] = []
        remaining_children: list[int] = []  # the number of unvisited children at each open level
        for value, child_count in self._flatten():
            parts.append(f"{value}(" if child_count else str(value))
            remaining_children.append(child_count)
            while len(remaining_children) > 1 and remaining_children[-1] == 0:
                remaining_children.pop()
                remaining_children[-1] -= 1
                parts.append(", " if remaining_children[-1] else ")")
        return "".join(parts)

    # The state is flat, so pickle and copy do not recurse.
    def __getstate__(self) -> list[tuple[Any, int]]:
        return self._flatten()

    def __setstate__(self, flat_nodes: list[tuple[Any, int]]) -> None:
        subtrees: list[Tree] = []
        for value, child_count in reversed(flat_nodes):
            subtrees.append(Tree(value, [subtrees.pop() for _ in range(child_count)]))
        self.value, self.children = subtrees[0].value, subtrees[0].children

    def _flatten(self) -> list[tuple[Any, int]]:
        """Return each node's value and child count, in preorder."""
        flat_nodes, stack = [], [self]
        while stack:
            node = stack.pop()
            flat_nodes.append((node.value, len(node.children)))
            stack.extend(reversed(node.children))
        return flat_nodes


def parse_tree(tokens: str | Iterable[object]) -> Tree:
    """Parse a tree in which "[" and "]" enclose the children of the preceding value.

    Parameters
    ----------
    tokens : str or iterable
        The values and brackets. A string is split at whitespace and brackets, and its values remain
        strings.

    Returns
    -------
    Tree
        The root.

    Raises
    ------
    ValueError
        If `tokens` does not describe exactly one tree.

    Examples
    --------
    >>> tree = parse_tree("1 [ 2 [ 3 4 ] 5 ]")
    >>> tree, tree.height
    (1(2(3, 4), 5), 3)
    """
    roots: list[Tree] = []
    open_lists = [roots]
    last_node = None  # the node whose children a "[" would open
    for token_number, token in enumerate(
        TOKEN_PATTERN.findall(tokens) if isinstance(tokens, str) else tokens, 1
    ):
        string_token = token if isinstance(token, str) else None
        if string_token == "[":
            if last_node is None:
                raise ValueError(f"token {token_number} is a '[' without a preceding value")
            open_lists.append(last_node.children)
            last_node = None
        elif string_token == "]":
            if open_lists.pop() is roots:
                raise ValueError(f"token {token_number} is a ']' without a matching '['")
            last_node = None
        elif roots and open_lists[-1] is roots:
            raise ValueError(
                f"token {token_number} ({token!r}) is a second root; only one is allowed"
            )
        else:
            open_lists[-1].append(last_node := Tree(token))
    if len(open_lists) > 1:
        raise ValueError(f"tokens has {len(open_lists) - 1} unclosed '['")
    if not roots:
        raise ValueError("tokens must not be empty")
    return roots[0]
