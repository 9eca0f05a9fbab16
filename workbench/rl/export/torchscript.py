"""A policy as a TorchScript module, with the same inputs and outputs as its ONNX model."""

import io
import warnings
from typing import Any

import torch
from torch import Tensor

from workbench.rl.export.onnx_model import memory_names
from workbench.rl.policies.policy import Policy


class _Module(torch.nn.Module):
    """The weights are its buffers, so that `.to(device)` moves them."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._policy = policy = policy.replace()
        policy.move_to("cpu")
        tensors = [policy.mean, policy.scale, *(tensor for layer in (*policy.rnn, *policy.layers) for tensor in layer)]
        for index, tensor in enumerate(tensors):
            self.register_buffer(f"tensor{index}", tensor)

    def forward(self, obs: Tensor, *memory: Tensor) -> Any:
        if not memory:
            return self._policy.forward(obs, obs)[0]
        actions, after = self._policy.forward(obs, torch.stack(memory).permute(2, 0, 1, 3))
        return actions, *(after[:, part].transpose(0, 1).contiguous() for part in range(len(memory)))


def torchscript_bytes(policy: Policy) -> bytes:
    memory = [torch.zeros(len(policy.rnn), 2, policy.memory_shape[2]) for _ in memory_names(policy)]
    with warnings.catch_warnings():  # torch deprecates the format, which robots' controllers go on reading
        warnings.filterwarnings("ignore", r"`torch\.jit\.")
        traced = torch.jit.trace(_Module(policy), (torch.zeros(2, policy.observations), *memory))
        torch.jit.save(traced, data := io.BytesIO())
    return data.getvalue()
