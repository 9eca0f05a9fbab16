"""Joining the other processes that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from workbench.runtime.devices import resolve_device


@contextmanager
def joined(device: str | None) -> Iterator[tuple[int, str]]:
    """This process's rank and device; rank 0 if it runs alone. On GPUs each local rank takes its own."""
    device = str(resolve_device(device))
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield 0, device
        return
    if device != "cpu":
        device = str(resolve_device(f"cuda:{os.environ['LOCAL_RANK']}"))
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


def is_first() -> bool:
    """Whether this process is the one that writes. That is known before the ranks have joined."""
    return int(os.environ.get("RANK", "0")) == 0 or int(os.environ.get("WORLD_SIZE", "1")) == 1


def on_any_rank(flag: bool, device: str) -> bool:
    """Every rank has to call it."""
    if not distributed.is_initialized():
        return flag
    votes = torch.tensor(float(flag), device=device)
    distributed.all_reduce(votes)
    return bool(votes)
