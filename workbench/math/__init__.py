"""Torch helpers for terms. Quaternions are (x, y, z, w), on the last axis; leading axes broadcast.

Users call some of them from TorchScript, which takes `torch.linalg.vector_norm` and not `Tensor.norm`.
"""

from inspect import isfunction as _isfunction
from typing import TYPE_CHECKING as _TYPE_CHECKING

from workbench.math.cameras import *  # noqa: F403
from workbench.math.frames import *  # noqa: F403
from workbench.math.matrices import *  # noqa: F403
from workbench.math.quaternions import *  # noqa: F403
from workbench.math.sampling import *  # noqa: F403
from workbench.math.vectors import *  # noqa: F403
from workbench.utils.errors import missing_name as _missing_name

if not _TYPE_CHECKING:  # mypy would take any name for one that exists
    __all__ = sorted(name for name, item in globals().items() if name[0] != "_" and _isfunction(item))

    def __getattr__(name: str) -> object:
        raise _missing_name(__name__, name, __all__)
