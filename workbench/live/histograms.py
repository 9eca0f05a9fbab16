"""Distributions over the envs."""

from typing import Any

import numpy as np

_BINS = 24


def histograms(values: np.ndarray) -> list[dict[str, Any]]:
    """One for each column of (envs, columns), over its finite numbers. A column of one value has a single bin."""
    found = []
    for column in values.T.astype(np.float64):
        finite = column[np.isfinite(column)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (np.nan, np.nan)
        bins = _BINS if high > low else 1
        places = ((finite - low) * (bins / (high - low if bins > 1 else 1.0))).astype(int).clip(max=bins - 1)
        found.append({"low": low, "high": high, "counts": np.bincount(places, minlength=bins).astype(np.float32)})
    return found
