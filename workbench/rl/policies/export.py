"""A policy as an ONNX model."""

from pathlib import Path

from onnx import TensorProto, helper, numpy_helper

from workbench.rl.policies.policy import Policy
from workbench.utils.files import write_atomically

_OPSET = 13


def export_onnx(policy: Policy, path: str | Path) -> None:
    """The model maps `obs`, (batch, observations), to `actions`, (batch, actions)."""
    tensors = {"mean": policy.mean, "scale": policy.scale}
    nodes = [
        helper.make_node("Sub", ["obs", "mean"], ["centred"]),
        helper.make_node("Div", ["centred", "scale"], ["x0"]),
    ]
    for k, (weight, bias) in enumerate(policy.layers):
        tensors |= {f"weight{k}": weight, f"bias{k}": bias}
        last = k == len(policy.layers) - 1
        inputs = [f"x{k}", f"weight{k}", f"bias{k}"]
        nodes.append(helper.make_node("Gemm", inputs, ["actions" if last else f"y{k}"], transB=1))
        if not last:
            nodes.append(helper.make_node("Elu", [f"y{k}"], [f"x{k + 1}"]))
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", policy.observations])],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["batch", policy.actions])],
        [numpy_helper.from_array(tensor.cpu().numpy(), name) for name, tensor in tensors.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", _OPSET)])
    write_atomically(path, model.SerializeToString())
