"""The sums of contact forces that sensors ask an engine for."""

from dataclasses import dataclass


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
