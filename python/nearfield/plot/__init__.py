"""Plots of maps and clusters. Requires the extra `app`."""

from typing import TYPE_CHECKING

from .._extras import require_extra
from .._lazy import make_lazy_getattr

if TYPE_CHECKING:
    from ._clusters import dendrogram, elbow
    from ._explore import Page, explore
    from ._scatter import scatter

__all__ = ["Page", "dendrogram", "elbow", "explore", "scatter"]

# A page does not need matplotlib, whose import takes half a second.
__getattr__ = require_extra("app")(
    make_lazy_getattr(
        __name__,
        {
            "._clusters": ["dendrogram", "elbow"],
            "._explore": ["Page", "explore"],
            "._scatter": ["scatter"],
        },
    )
)


def __dir__() -> list[str]:
    return __all__
