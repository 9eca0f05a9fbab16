"""Following a few numbers from the host without waiting for the device."""

import torch

from workbench.runtime.buffers.buffer import Buffer


class HostMirror:
    """`values` is the buffer itself on the CPU. On a GPU it is what the last finished `fetch` brought over."""

    def __init__(self, buffer: Buffer) -> None:
        self._source = buffer.tensor
        with torch.inference_mode(False):  # or it could be written only in that mode
            self._host = self._source.cpu().pin_memory() if self._source.is_cuda else self._source
        self.values = self._host.numpy()

    def fetch(self, wait: bool = False) -> None:
        if self._host is not self._source:
            self._host.copy_(self._source, non_blocking=not wait)
