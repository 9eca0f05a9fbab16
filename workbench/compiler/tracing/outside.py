"""Finds whose memory a tensor is, if a trace did not make it."""

import torch

from workbench.compiler.memory import OWNERS, Memory
from workbench.compiler.refusal import Refusal
from workbench.runtime.buffers.registry import Registry


def span_of(tensor: torch.Tensor) -> range:
    storage = tensor.untyped_storage()
    return range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())


def memory_of(buffers: Registry, tensor: torch.Tensor, written: bool = False) -> Memory:
    """The smallest buffer that holds the tensor's storage, or else that storage itself."""
    if str(tensor.device) != str(buffers.device):
        raise Refusal(f"reads a tensor on {tensor.device}", f"Keep its tensors on {buffers.device}, the env's device.")
    span, width = span_of(tensor), tensor.element_size()
    holders = [
        (len(own), buffer.tier != 1, buffer.alias, buffer.name, buffer)
        for buffer in buffers.entries.values()
        if not buffer.is_attribute and (own := buffer.addresses).start <= span.start and span.stop <= own.stop
    ]
    if not holders:
        return Memory(span.start, len(span) // width, tensor.dtype, "tensor", OWNERS.get(span.start, tensor))
    buffer = min(holders)[-1]
    if buffer.tier == 2 and not written:
        raise Refusal(
            f"keeps a view of the Tier-2 cache '{buffer.name}', which nothing refreshes",
            "Read the buffer's .torch in each call.",
        )
    row = buffer.tensor.stride(0) if buffers.has_row_per_env(buffer) and not buffer.name.startswith("constant/") else 0
    return Memory(buffer.addresses.start, len(buffer.addresses) // width, tensor.dtype, buffer.name, buffer.array, row)
