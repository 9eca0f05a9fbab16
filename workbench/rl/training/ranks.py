"""Joining the other processes that `torchrun` started, and talking to them. Every rank has to make the same calls."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from torch import distributed

from workbench.runtime.devices import resolve_device

T = TypeVar("T")
_alone = ContextVar("alone", default=False)


def count() -> int:
    return 1 if _alone.get() else int(os.environ.get("WORLD_SIZE", "1"))


@contextmanager
def alone() -> Iterator[None]:
    """Inside, this process trains as if there were no others."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def own() -> int:
    """This process's rank, which is known before the ranks have joined. Rank 0 is the one that writes."""
    return int(os.environ.get("RANK", "0")) if count() > 1 else 0


def own_device(device: Any) -> str:
    """On GPUs each local rank takes its own."""
    device = str(resolve_device(device))
    if count() > 1 and device != "cpu":
        device = str(resolve_device(f"cuda:{os.environ['LOCAL_RANK']}"))
        torch.cuda.set_device(device)
    return device


@contextmanager
def joined(device: Any) -> Iterator[str]:
    """Be in the ranks' process group for the length of the block, which gets this rank's device."""
    device = own_device(device)
    if count() == 1 or distributed.is_initialized():
        yield device
        return
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def on_any_rank(flag: bool, device: str) -> bool:
    if not distributed.is_initialized():
        return flag
    votes = torch.tensor(float(flag), device=device)
    distributed.all_reduce(votes)
    return bool(votes)


def from_first(value: T) -> T:
    """Rank 0's `value`. So only that rank's machine needs the run's folder."""
    values = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(values)
    return values[0]


def gathered(value: Any) -> list[Any]:
    """On rank 0, every rank's `value`."""
    if not distributed.is_initialized():
        return [value]
    values = [None] * count()
    distributed.gather_object(value, None if own() else values)
    return values
