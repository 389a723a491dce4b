"""Text rendering of trees."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

MAX_DEPTH = 200  # the output size is quadratic in the depth


class Node(Protocol):
    @property
    def value(self) -> object: ...


NodeT = TypeVar("NodeT", bound=Node)


def format_tree(root: NodeT, get_children: Callable[[NodeT], Sequence[NodeT | None]]) -> str:
    """Return one line per node, showing its `value`. A None child is drawn as a placeholder."""
    lines = []
    stack: list[tuple[NodeT | None, str, str]] = [(root, "", "")]
    while stack:
        node, prefix, indent = stack.pop()
        lines.append(prefix + ("·" if node is None else str(node.value)))
        children = () if node is None else get_children(node)
        if children and len(indent) >= 4 * MAX_DEPTH:
            lines.append(indent + "…")
            continue
        for reverse_index, child in enumerate(reversed(children)):
            connector, continuation = ("└── ", "    ") if reverse_index == 0 else ("├── ", "│   ")
            stack.append((child, indent + connector, indent + continuation))
    return "\n".join(lines)
