"""Flaws that URDFs have as their exporters write them. Those with one meaning are mended, and the rest are named."""

import math
import xml.etree.ElementTree as ET

import numpy as np

from workbench.sim.model.files import document
from workbench.utils.errors import ConfigError

_TENSOR = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
# The least moment of inertia that a mended link gets, for each kilogram [m²].
_LEAST_MOMENT = 1e-6
# How many numbers an attribute holds, and those that cannot be negative.
_COUNTS = {"xyz": 3, "rpy": 3, "size": 3} | dict.fromkeys(
    ("value", "radius", "length", "ixx", "iyy", "izz", "ixy", "ixz", "iyz", "velocity"), 1
)
_SIZES = ("size", "value", "radius", "length")


def check_numbers(root: ET.Element, name: str) -> None:
    """Name the link or joint of a bad number. MuJoCo would give a line of the text as it was rewritten here."""
    for tag, parts in (("link", ("inertial//", "collision//")), ("joint", ("origin", "axis", "limit"))):
        seen = set()
        for owner in root.iterfind(tag):
            if not (label := owner.get("name")):
                raise ConfigError(f"'{name}' has a {tag} without a name.")
            if label in seen:
                raise ConfigError(f"'{name}' has two {tag}s named '{label}'.")
            seen.add(label)
            for limit in owner.iterfind("limit[@lower][@upper]"):
                if _are_numbers(ends := f"{limit.get('lower')} {limit.get('upper')}", 2, -math.inf):
                    if np.diff([*map(float, ends.split())]) < 0.0:
                        raise ConfigError(f"In '{name}', the lower limit of joint '{label}' is above its upper one.")
            for element in (element for part in parts for element in owner.iterfind(part)):
                for key in element.attrib.keys() & _COUNTS.keys():
                    if not _are_numbers(element.attrib[key], _COUNTS[key], 0.0 if key in _SIZES else -math.inf):
                        wanted = "a number" if _COUNTS[key] == 1 else f"{_COUNTS[key]} numbers"
                        raise ConfigError(
                            f"In '{name}', {key} of <{element.tag}> in {tag} '{label}' must be {wanted}"
                            f"{' of at least 0' * (key in _SIZES)}, got {element.attrib[key]!r}."
                        )


def _are_numbers(text: str, count: int, least: float) -> bool:
    try:
        numbers = [float(word) for word in text.split()]
    except ValueError:
        return False
    return len(numbers) == count and all(math.isfinite(number) and number >= least for number in numbers)


def mend(root: ET.Element, moving: set[str]) -> list[str]:
    """Returns the links whose inertia had to be changed. `moving` are those that a joint moves."""
    document.remove(root, [extra for link in root.iterfind("link") for extra in link.findall("inertial")[1:]])
    shapes = [*root.iterfind("link/collision"), *root.iterfind("link/visual")]
    document.remove(root, [shape for shape in shapes if shape.find("geometry/*") is None])
    for mesh in root.iterfind("link/*/geometry/mesh[@scale]"):
        factors = mesh.attrib["scale"].split()
        mesh.set("scale", " ".join(factors * 3 if len(factors) == 1 else factors))
    mended = []
    for link in root.iterfind("link[inertial]"):
        mass = sum(float(each.get("value", 0.0)) for each in link.iterfind("inertial/mass"))
        inertia = link.find("inertial/inertia")
        inertia = ET.SubElement(link.findall("inertial")[0], "inertia") if inertia is None else inertia
        inertia.attrib = dict.fromkeys(_TENSOR, "0") | inertia.attrib
        moments, axes = np.linalg.eigh(np.reshape([float(inertia.attrib[key]) for key in _TENSOR], (3, 3)))
        if mass and moments[0] < 1e-14 and (moments.any() or link.get("name") in moving):
            tensor = axes * np.maximum(moments, _LEAST_MOMENT * mass) @ axes.T
            inertia.attrib |= dict(zip(_TENSOR, map(repr, tensor.ravel().tolist()), strict=True))
            mended.append(link.get("name", ""))
    return mended
