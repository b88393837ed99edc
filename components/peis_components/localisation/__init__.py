"""Where a robot is: from its wheels, its laser, or a camera above it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peis_components.localisation.mapping.mapper import Mapper

__all__ = ["Mapper"]


def __getattr__(name: str) -> Any:
    # Only mapping needs SciPy and OpenCV, so the other components here load without them.
    if name == "Mapper":
        from peis_components.localisation.mapping.mapper import Mapper

        return Mapper
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
