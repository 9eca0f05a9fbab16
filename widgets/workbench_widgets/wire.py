"""What the two hosts of the views share: the script, and the messages that it exchanges with Python.

The browser sends a request as JSON and waits for the reply, so nothing is sent to a page that has not
rendered or is hidden, and a slow page gets fewer frames instead of a backlog.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

Answer = Callable[[Any], dict[str, Any]]
# The extension types that web/src/link.ts reads: flat little-endian arrays.
_ARRAY_CODES = {"<f4": 1, "<f8": 2, "<i4": 3}


@cache
def script(name: str = "views") -> str:
    bundle = Path(__file__).parent / "static" / f"{name}.js"
    try:
        return bundle.read_text(encoding="utf-8")
    except FileNotFoundError:
        raise RuntimeError(f"'{bundle}' has not been built. Install the package with pip, or run `make web`.") from None


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        dtype = value.dtype.str if value.dtype.str in _ARRAY_CODES else "<f8"
        return msgpack.ExtType(_ARRAY_CODES[dtype], value.astype(dtype, copy=False).tobytes())
    return value.item() if isinstance(value, np.generic) else str(value)


def reply_to(request: str, answer: Answer) -> bytes:
    try:
        parsed = json.loads(request)
    except (ValueError, RecursionError):
        parsed = None
    return msgpack.packb(answer(parsed), default=_encoded, unicode_errors="replace")
