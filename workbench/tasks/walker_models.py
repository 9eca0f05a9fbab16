"""The Ant and the Humanoid, as MJCF text.

Sizes, masses, joints and names are those of the two models in NVIDIA's Isaac Gym benchmarks, as Newton 1.9 has them.
Those go back to the Ant of Schulman et al. (2016) and the Humanoid of the DeepMind Control Suite (Tassa et al. 2018).
"""

from collections.abc import Sequence
from typing import Any

_ORIGIN = (0.0, 0.0, 0.0)


def _tag(name: str, /, *children: str, **attributes: Any) -> str:
    values = {key: " ".join(map(str, v)) if isinstance(v, tuple) else v for key, v in attributes.items()}
    return f"""<{name}{"".join(f' {key}="{value}"' for key, value in values.items())}>{"".join(children)}</{name}>"""


def _model(defaults: Sequence[str], position: tuple[float, ...], spring: float, *torso: str) -> str:
    free = _tag("joint", name="root", type="free", stiffness=spring, damping=0, armature=0)
    root = _tag("body", free, *torso, name="torso", pos=position)
    return _tag("mujoco", _tag("default", *defaults), _tag("worldbody", root))


def _rod(start: tuple[float, ...], end: tuple[float, ...], radius: float, **more: Any) -> str:
    return _tag("geom", type="capsule", fromto=(*start, *end), size=radius, **more)


def _hinge(name: str, axis: tuple[float, ...], degrees: tuple[int, int], effort: float, **more: Any) -> str:
    return _tag("joint", name=name, axis=axis, range=degrees, actuatorfrcrange=(-effort, effort), **more)


def ant_xml() -> str:
    stumps, legs = [], []
    corners = {"front_left": (1, 1), "front_right": (-1, 1), "left_back": (-1, -1), "right_back": (1, -1)}
    for number, (name, (x, y)) in enumerate(corners.items(), 1):
        out, red = (0.2 * x, 0.2 * y, 0.0), {"rgba": (1.0, 0.2, 0.1, 1.0)} if x > 0 else {}
        ankle = _hinge(f"ankle_{number}", (-x * y, 1, 0), (30, 100) if x > 0 else (-100, -30), 15.0)
        foot = _tag("body", ankle, _rod(_ORIGIN, (0.4 * x, 0.4 * y, 0.0), 0.08, **red), name=f"{name}_foot", pos=out)
        hip = _hinge(f"hip_{number}", (0, 0, 1), (-40, 40), 15.0)
        stumps.append(_rod(_ORIGIN, out, 0.08, **red))
        legs.append(_tag("body", hip, _rod(_ORIGIN, out, 0.08, **red), foot, name=f"{name}_leg", pos=out))
    defaults = [
        _tag("joint", armature=0.01, damping=0.1),
        _tag("geom", density=5.0, friction=(1.5, 0.1, 0.1), margin=0.01, rgba=(0.97, 0.38, 0.06, 1.0)),
    ]
    return _model(defaults, (0.0, 0.0, 0.75), 0.0, _tag("geom", size=0.25), *stumps, *legs)


# The passive spring, damper and armature of the Humanoid's joints.
_FIRM = {"stiffness": 10, "damping": 5, "armature": 0.01}
_STIFF = _FIRM | {"stiffness": 20}
_LOOSE = {"stiffness": 2, "damping": 1, "armature": 0.006}


def _leg(side: str, y: int) -> str:
    """`y` is 1 on the left and -1 on the right."""
    ankle = (0.0, 0.0, 0.08)
    foot = _tag(
        "body",
        _hinge(f"{side}_ankle_y", (0, 1, 0), (-50, 50), 22.5, pos=ankle, **_LOOSE),
        _hinge(f"{side}_ankle_x", (1, 0, 0.5), (-50, 50), 22.5, pos=ankle, **_LOOSE),
        _rod((-0.07, 0.02 * y, 0.0), (0.14, 0.04 * y, 0.0), 0.027),
        _rod((-0.07, 0.0, 0.0), (0.14, -0.02 * y, 0.0), 0.027),
        name=f"{side}_foot",
        pos=(0.0, 0.0, -0.39),
    )
    knee = _hinge(
        f"{side}_knee", (0, -1, 0), (-160, 2), 90.0, pos=(0.0, 0.0, 0.02), stiffness=5, damping=0.1, armature=0.007
    )
    shin = _tag(
        "body", knee, _rod(_ORIGIN, (0.0, 0.0, -0.3), 0.049), foot, name=f"{side}_shin", pos=(0.0, -0.01 * y, -0.403)
    )
    return _tag(
        "body",
        _hinge(f"{side}_hip_x", (-y, 0, 0), (-25, 5), 45.0, **_FIRM),
        _hinge(f"{side}_hip_z", (0, 0, -y), (-60, 35), 45.0, **_FIRM),
        _hinge(f"{side}_hip_y", (0, 1, 0), (-80, 20), 135.0, **_STIFF),
        _rod(_ORIGIN, (0.0, -0.01 * y, -0.34), 0.06),
        shin,
        name=f"{side}_thigh",
        pos=(0.0, 0.1 * y, -0.04),
    )


def _arm(side: str, y: int) -> str:
    forearm = _tag(
        "body",
        _hinge(f"{side}_elbow", (0, -1, -y), (-90, 50), 45.0, **_LOOSE),
        _rod((0.01, -0.01 * y, 0.01), (0.17, -0.17 * y, 0.17), 0.031),
        _tag("geom", size=0.04, pos=(0.18, -0.18 * y, 0.18)),
        name=f"{side}_lower_arm",
        pos=(0.18, 0.18 * y, -0.18),
    )
    return _tag(
        "body",
        _hinge(f"{side}_shoulder1", (-2 * y, 1, -y), (-60, 60), 67.5, **_FIRM),
        _hinge(f"{side}_shoulder2", (0, -1, -y), (-60, 60), 67.5, **_FIRM),
        _rod(_ORIGIN, (0.16, 0.16 * y, -0.16), 0.04),
        forearm,
        name=f"{side}_upper_arm",
        pos=(0.0, 0.17 * y, 0.06),
    )


def humanoid_xml() -> str:
    lean, spine = (1.0, 0.0, -0.002, 0.0), (0.0, 0.0, 0.065)
    pelvis = _tag(
        "body",
        _hinge("abdomen_x", (1, 0, 0), (-35, 35), 67.5, pos=(0.0, 0.0, 0.1), **_FIRM),
        _rod((-0.02, -0.07, 0.0), (-0.02, 0.07, 0.0), 0.09),
        _leg("right", -1),
        _leg("left", 1),
        name="pelvis",
        pos=(0.0, 0.0, -0.165),
        quat=lean,
    )
    waist = _tag(
        "body",
        _hinge("abdomen_z", (0, 0, 1), (-45, 45), 67.5, pos=spine, **_STIFF | {"armature": 0.02}),
        _hinge("abdomen_y", (0, 1, 0), (-75, 30), 67.5, pos=spine, **_STIFF),
        _rod((0.0, -0.06, 0.0), (0.0, 0.06, 0.0), 0.06),
        pelvis,
        name="lower_waist",
        pos=(-0.01, 0.0, -0.26),
        quat=lean,
    )
    skin = {"condim": 1, "friction": (1.0, 0.05, 0.05), "solimp": (0.9, 0.99, 0.003), "solref": (0.015, 1.0)}
    defaults = [_tag("joint", solimplimit=(0.0, 0.99, 0.01)), _tag("geom", **skin)]
    chest = [_rod((0.0, -0.07, 0.0), (0.0, 0.07, 0.0), 0.07), _rod((-0.01, -0.06, -0.12), (-0.01, 0.06, -0.12), 0.06)]
    head = _tag("geom", size=0.09, pos=(0.0, 0.0, 0.19))
    # The original's root has a weak spring too, which pulls it back to its start. Trained policies lean against it.
    return _model(defaults, (0.0, 0.0, 1.34), 5.0, *chest, head, waist, _arm("right", -1), _arm("left", 1))
