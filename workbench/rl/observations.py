"""Observation groups as networks take them."""

from collections.abc import Mapping
from typing import Any

import torch

from workbench.utils.errors import lookup


def flat(observations: Mapping[str, Any], group: str = "policy") -> torch.Tensor:
    """One row per env, whether the group is concatenated or a dict of terms, and with any history."""
    value = lookup("observation group", group, observations)
    if isinstance(value, Mapping):
        return torch.cat([term.reshape(len(term), -1) for term in value.values()], dim=1)
    return value.reshape(len(value), -1)
