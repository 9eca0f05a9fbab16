"""The images of one env's cameras."""

import math
from typing import Any

import torch

from workbench.live.session.viewer import Moment

# A larger image is sent with only every so many of its rows and columns.
_MAX_SIDE = 256


def of_cameras(marks: dict[str, Any], moment: Moment, env: int) -> list[dict[str, Any]]:
    cameras = []
    for name, mark in marks.items():
        if mark["kind"] == "camera":
            kept = {kind: values for kind in mark["images"] if (values := moment.values(f"{name}/{kind}")) is not None}
            images = [_image(kind, values[env], mark["labels"].get(kind)) for kind, values in kept.items()]
            cameras.append({"name": name, "images": images or None})
    return cameras


def _image(data_type: str, pixels: torch.Tensor, labels: list[str] | None) -> dict[str, Any]:
    """One number for each pixel: a depth, a label's number, or red + 256 x green + 65,536 x blue, also for a normal."""
    stride = math.ceil(max(pixels.shape[:2]) / _MAX_SIDE)
    pixels = pixels[::stride, ::stride].cpu()
    if data_type == "normals":
        pixels = (127.5 * (pixels + 1.0)).round().clamp(0.0, 255.0)
    if data_type in ("rgb", "normals"):
        pixels = (pixels.int() * torch.tensor([1, 256, 65_536])).sum(dim=2).int()
    height, width = pixels.shape[:2]
    return {"type": data_type, "width": width, "height": height, "pixels": pixels.numpy().copy(), "labels": labels}
