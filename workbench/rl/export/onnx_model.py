"""A policy as an ONNX model. It is built directly, since torch's exporter takes seconds and every save writes one."""

from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from workbench.rl.policies.policy import Policy

_OPSET = 13
_PLAIN = {"elu": "Elu", "selu": "Selu", "relu": "Relu", "crelu": "Celu", "lrelu": "LeakyRelu", "tanh": "Tanh"}
_PLAIN |= {"sigmoid": "Sigmoid", "softplus": "Softplus", "identity": "Identity"}
# For each of ONNX's gates, its place among torch's.
_GATES = {"lstm": [0, 3, 1, 2], "gru": [1, 0, 2]}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = value.cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator: str, *inputs: Any, outputs: list[str] | None = None, **attributes: Any) -> str:
        """Inputs are names or constants. Returns the name of the first output."""
        outputs = outputs or [f"value{len(self.nodes)}"]
        self.nodes.append(helper.make_node(operator, [*map(self._named, inputs)], outputs, **attributes))
        return outputs[0]


def _activated(graph: _Graph, x: str, activation: str) -> str:
    if activation in _PLAIN:
        return graph.add(_PLAIN[activation], x)
    if activation == "swish":
        gate = graph.add("Sigmoid", x)
    elif activation == "mish":
        gate = graph.add("Tanh", graph.add("Softplus", x))
    else:  # gelu
        curve = graph.add("Erf", graph.add("Mul", x, np.float32(0.5**0.5)))
        gate = graph.add("Mul", graph.add("Add", curve, np.float32(1.0)), np.float32(0.5))
    return graph.add("Mul", x, gate)


def _recurrent(graph: _Graph, x: str, policy: Policy, kind: str) -> str:
    width, parts, axis = policy.memory_shape[2], memory_names(policy), np.array([0])
    options = {"hidden_size": width} | ({"linear_before_reset": 1} if kind == "gru" else {})
    x = graph.add("Unsqueeze", x, axis)
    for index, layer in enumerate(policy.rnn):
        w, r, *biases = (tensor.unflatten(0, (-1, width))[_GATES[kind]].flatten(0, 1)[None] for tensor in layer)
        before = [graph.add("Gather", f"{part}_in", np.array([index])) for part in parts]
        after = [f"{part}{index}" for part in parts]
        graph.add(kind.upper(), x, w, r, torch.cat(biases, dim=1), "", *before, outputs=["", *after], **options)
        x = after[0]
    for part in parts:
        graph.add("Concat", *(f"{part}{index}" for index in range(len(policy.rnn))), outputs=[f"{part}_out"], axis=0)
    return graph.add("Squeeze", x, axis)


def memory_names(policy: Policy) -> list[str]:
    """As in rsl_rl's exports: a model takes each as NAME_in and gives it as NAME_out, (layers, batch, width)."""
    return ["h", "c"][: policy.memory_shape[0]] if policy.rnn else []


def onnx_bytes(policy: Policy) -> bytes:
    """The model maps `obs`, (batch, observations), to `actions`, (batch, actions)."""
    graph = _Graph()
    x = graph.add("Div", graph.add("Sub", "obs", policy.mean), policy.scale)
    if policy.rnn_type is not None:
        x = _recurrent(graph, x, policy, policy.rnn_type)
    for layer in policy.layers[:-1]:
        x = _activated(graph, graph.add("Gemm", x, *layer, transB=1), policy.activation)
    x = graph.add("Gemm", x, *policy.layers[-1], transB=1)
    if policy.clip is not None:
        graph.add("Clip", x, np.float32(-policy.clip), np.float32(policy.clip))
    graph.nodes[-1].output[0] = "actions"

    def ends(name: str, size: int, suffix: str) -> list[Any]:
        memory: list[Any] = [len(policy.rnn), "batch", policy.memory_shape[2]]
        shapes: dict[str, Any] = {name: ["batch", size]} | {f"{part}_{suffix}": memory for part in memory_names(policy)}
        return [helper.make_tensor_value_info(end, TensorProto.FLOAT, shape) for end, shape in shapes.items()]

    inputs, outputs = ends("obs", policy.observations, "in"), ends("actions", policy.actions, "out")
    whole = helper.make_graph(graph.nodes, "policy", inputs, outputs, graph.constants)
    return helper.make_model_gen_version(whole, opset_imports=[helper.make_opsetid("", _OPSET)]).SerializeToString()
