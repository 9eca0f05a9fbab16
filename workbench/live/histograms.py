"""Distributions over the envs."""

from typing import Any

import numpy as np

_BINS = 24


def histogram(values: np.ndarray) -> dict[str, Any]:
    """Of the finite numbers. If they are all one value, it has a single bin."""
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (np.nan, np.nan)
    bins = _BINS if high > low else 1
    places = ((finite - low) * (bins / (high - low if bins > 1 else 1.0))).astype(int).clip(max=bins - 1)
    return {"low": low, "high": high, "counts": np.bincount(places, minlength=bins).astype(np.float32)}
