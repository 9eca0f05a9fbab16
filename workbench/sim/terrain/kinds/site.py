"""What a kind is told about the tile that it is to make."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Site:
    size: np.ndarray
    resolution: float
    difficulty: float
    rng: np.random.Generator

    @property
    def half(self) -> np.ndarray:
        return self.size / 2.0

    def at(self, easiest_and_hardest: tuple[float, ...]) -> float:
        """The value of a range at this tile's difficulty."""
        easiest, hardest = easiest_and_hardest
        return easiest + self.difficulty * (hardest - easiest)

    def samples(self, extent: np.ndarray) -> np.ndarray:
        """How many height samples span `extent`, along x and y."""
        return np.maximum(np.rint(extent / self.resolution), 1).astype(int) + 1
