"""Choosing a device, and streams on it that torch and Warp share."""

from typing import Any

import torch
import warp as wp

from workbench.runtime.lock import LOCK
from workbench.utils.errors import ConfigError

# These are never freed. Freeing a Warp stream unregisters its CUDA handle, which torch may have given to another env.
_WARP_STREAMS: dict[int, wp.Stream] = {}


def resolve_device(device: Any = None) -> wp.Device:
    """The Warp device for 'cpu', 'cuda', 'cuda:N', or None: CUDA where Warp and torch both have it."""
    with LOCK:
        has_cuda = torch.cuda.is_available() and wp.is_cuda_available()
        name = ("cuda" if has_cuda else "cpu") if device is None else str(device)
        if name.startswith("cuda") and not has_cuda:
            cause = "this torch was built without CUDA" if wp.is_cuda_available() else "no CUDA GPU was found"
            raise ConfigError(f"The device '{name}' is not available: {cause}. Use 'cpu'.")
        known = ["cpu", *(str(gpu) for gpu in wp.get_cuda_devices())]
        name = f"cuda:{torch.cuda.current_device()}" if name == "cuda" else name
        if name not in known:
            raise ConfigError(f"Unknown device {name!r}. This machine has: {', '.join(known)}.")
        return wp.get_device(name)


def new_stream(device: wp.Device) -> tuple[Any, wp.Stream]:
    """One CUDA stream, as torch and as Warp see it.

    It comes from torch: Warp's own streams are tied to the default one, so any thread that used that
    during a capture would break it. Torch deals streams out from small pools, and callers rarely draw
    on the high-priority one.
    """
    with LOCK:
        stream = torch.cuda.Stream(str(device), priority=-1)
        if stream.cuda_stream not in _WARP_STREAMS:
            _WARP_STREAMS[stream.cuda_stream] = wp.stream_from_torch(stream)
        return stream, _WARP_STREAMS[stream.cuda_stream]
