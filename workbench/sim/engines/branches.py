"""Parallel branches of a CUDA graph. Most kernels of a step are too small to fill a GPU on their own."""

from collections.abc import Callable

import warp as wp

from workbench.runtime.devices import new_stream

Work = Callable[[], object]


class Branches:
    """Streams to fork the device's current stream onto."""

    def __init__(self, device: wp.Device, count: int) -> None:
        self._device = device
        self._idle = [new_stream(device)[1] for _ in range(count)] if device.is_cuda else []
        # One of these streams is also lent to MuJoCo Warp, which forks its captures too.
        self.spare = self._idle[0] if device.is_cuda else None

    def run(self, first: Work, *others: Work) -> None:
        """Do independent pieces of work: side by side in a CUDA graph, else in turn. They may fork again."""
        if not (self._device.is_cuda and self._device.stream.is_capturing):
            for work in (first, *others):
                work()
            return
        streams = [self._idle.pop() for _ in others]
        try:
            for stream in streams:
                stream.wait_stream(self._device.stream)
            first()
            for stream, work in zip(streams, others, strict=True):
                with wp.ScopedStream(stream, sync_enter=False):
                    work()
        finally:
            self._idle += reversed(streams)
            for stream in streams:
                wp.wait_stream(stream)
