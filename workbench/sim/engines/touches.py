"""The sums of contact forces that sensors ask an engine for."""

from dataclasses import dataclass

import warp as wp


@dataclass(frozen=True)
class Shapes:
    """Some geoms of an asset, by their ids in its part's model."""

    asset: str
    geoms: tuple[int, ...]


# Each engine has its own geoms for the ground.
GROUND = Shapes("terrain", ())


@dataclass(frozen=True)
class Touch:
    """The force that `own` takes from `other`, or from everything if that is None."""

    own: Shapes
    other: Shapes | None = None


@wp.func
def add_substep(sums: wp.array[wp.vec3], total: wp.vec3, normal: wp.vec3, substep: int, weight: float) -> None:
    """Add to a touch's mean force and mean normal force. The first substep starts them anew."""
    sums[0] = wp.where(substep > 0, sums[0], wp.vec3()) + weight * total
    sums[1] = wp.where(substep > 0, sums[1], wp.vec3()) + weight * normal
