"""The fields of MuJoCo's model that each env may have for itself, and the elements of a part that they describe."""

from dataclasses import dataclass
from enum import IntFlag, auto
from typing import Any

import numpy as np

from workbench.sim.model.drives.file_actuators import FileActuator
from workbench.sim.model.enums import GEOM, JOINT
from workbench.sim.model.parts import Part
from workbench.utils.errors import ConfigError, lookup


class Derived(IntFlag):
    """The constants that MuJoCo works out from other fields, in rising order of cost."""

    NONE = 0
    BOUNDS = auto()
    WEIGHTS = auto()
    # Tendons' lengths and equalities' anchors in the file's pose.
    REFERENCES = auto()


@dataclass(frozen=True)
class Field:
    unit: str = ""
    # The least value that a randomiser leaves, if there is one.
    least: float | None = None
    derived: Derived = Derived.NONE


_TINY, _ALL = 1e-6, ~Derived.NONE
_AMOUNT, _SOFTNESS = Field(least=0.0), {"solref": Field(), "solimp": Field(least=0.0)}
_POSE = {"pos": Field("m", derived=_ALL), "quat": Field(derived=_ALL)}
_MARGINS = dict.fromkeys(("margin", "gap"), Field("m", 0.0, Derived.BOUNDS))
_ADHESION = {"adhesion": Field("N", 0.0, Derived.BOUNDS)}
_BY_KIND = {
    "body": {
        **_POSE,
        "mass": Field("kg", _TINY),
        "ipos": Field("m"),
        "inertia": Field("kg m²", 1e-12),
        "gravcomp": Field(derived=Derived.BOUNDS),
    },
    "jnt": {
        **_SOFTNESS,
        "pos": _POSE["pos"],
        "axis": _POSE["quat"],
        "range": Field("rad or m"),
        "margin": Field("rad or m", 0.0),
        "stiffness": Field("N m/rad or N/m", 0.0),
        "stiffnesspoly": Field(),
    },
    "qpos": {"spring": Field("rad or m")},
    "dof": {
        **_SOFTNESS,
        "armature": Field("kg m² or kg", 0.0, Derived.WEIGHTS),
        "damping": Field("N m s/rad or N s/m", 0.0),
        "dampingpoly": Field(),
        "frictionloss": Field("N m or N", 0.0),
    },
    "geom": {
        **_SOFTNESS,
        **_POSE,
        **_MARGINS,
        **_ADHESION,
        "size": Field("m", _TINY, _ALL),
        "friction": _AMOUNT,
        "surfacevel": Field("m/s, rad/s", derived=Derived.BOUNDS),
        "rgba": _AMOUNT,
    },
    "site": _POSE,
    "pair": {**_SOFTNESS, **_MARGINS, **_ADHESION, "solreffriction": Field()},
    "eq": {**_SOFTNESS, "data": Field(derived=_ALL)},
    "tendon": {
        **{f"{name}_{use}": field for name, field in _SOFTNESS.items() for use in ("lim", "fri")},
        **dict.fromkeys(("stiffness", "damping", "armature"), Field(least=0.0, derived=Derived.WEIGHTS)),
        **dict.fromkeys(("range", "lengthspring", "actfrcrange"), Field()),
        **dict.fromkeys(("frictionloss", "margin"), _AMOUNT),
    },
    "actuator": {
        **dict.fromkeys(("gainprm", "biasprm", "dynprm", "forcerange", "actrange", "lengthrange"), Field()),
        "gear": Field(derived=Derived.WEIGHTS),
    },
}
FIELDS = {f"{kind}_{name}": field for kind, fields in _BY_KIND.items() for name, field in fields.items()} | {
    "opt.gravity": Field("m/s²"),
    "opt.wind": Field("m/s"),
    "opt.density": Field("kg/m³", 0.0),
    "opt.viscosity": Field("Pa s", 0.0),
    "opt.magnetic": Field("T"),
}
_ELSEWHERE = {
    "qpos0": "Offset the joints' readings with randomize_encoder_bias.",
    "body_iquat": "It follows data.body_inertia.",
    "pair_friction": "It follows the geom_friction of the pair's shapes.",
    "jnt_actfrcrange": "It follows data.joint_effort_limits.",
}
_DRIVEN = "The drives set it for servos: use randomize_actuator_gains, or data.joint_effort_limits."
_OF_CONTACTS = [f"geom_{name}" for name in (*_SOFTNESS, *_MARGINS, *_ADHESION)]
# Why a field may act on no element that was chosen.
_IDLE = {
    **dict.fromkeys(("body_mass", "body_ipos", "body_inertia"), "A frame has no mass."),
    "body_pos": "A floating or fixed root is placed by its state: use reset_root_state_uniform.",
    "geom_pos": "A shape that is part of the world cannot move.",
    "geom_size": "Only a primitive shape has a size. Give an object's mesh a list of scales instead.",
    **dict.fromkeys(
        _OF_CONTACTS, "A shape without a collision mask has only the contacts of <pair>s. Vary the pair's field."
    ),
    "jnt_range": "Only a joint with limits in its file has a range.",
    "tendon_range": "Only a tendon with limits in its file has a range.",
    **{f"actuator_{name}": _DRIVEN for name in ("gainprm", "biasprm", "gear", "forcerange")},
}


@dataclass(frozen=True)
class Element:
    """One row of a field. MuJoCo finds its object by `kind` and `name`, and `offset` counts that object's rows."""

    label: str
    kind: str
    name: str
    offset: int = 0
    # The asset's indices of the body or frame that owns it and of its joint, or -1.
    body: int = -1
    joint: int = -1
    # False where a change of the field would do nothing, or harm.
    acts: bool = True

    def row(self, field: str, model: Any, prefix: str = "") -> int:
        if self.kind == "opt":
            return 0
        index = getattr(model, self.kind)(prefix + self.name).id
        first = {"dof": model.jnt_dofadr, "qpos": model.jnt_qposadr}.get(field.partition("_")[0])
        return int(index if first is None else first[index] + self.offset)


def field_named(name: str) -> Field:
    if isinstance(name, str) and name in _ELSEWHERE:
        raise ConfigError(f"The model field '{name}' cannot be set by itself. {_ELSEWHERE[name]}")
    return lookup("model field", name, FIELDS)


def why_idle(name: str) -> str:
    return _IDLE.get(name.replace("_quat", "_pos"), "")


def elements_of(part: Part, field: str) -> list[Element]:
    """The rows that a field has for a part, in the order of its model and without the world's body."""
    kind, model = field.replace(".", "_").partition("_")[0], part.model
    if kind == "opt":
        return [Element("", kind, "")]
    if kind in ("jnt", "dof", "qpos"):
        return _joints(part, field, kind)
    if kind == "body":
        placed = (model.body_mocapid >= 0) | np.isin(range(model.nbody), model.jnt_bodyid[model.jnt_type == JOINT.FREE])
        idle = (placed | (model.body_weldid == 0)) & (field in ("body_pos", "body_quat"))
        own = enumerate(part.body_names[: model.nbody - 1])
        return [Element(label, kind, model.body(k + 1).name, body=k, acts=not idle[k + 1]) for k, label in own]
    if kind == "actuator":
        return [Element(each.name, kind, each.name) for each in part.drives.kept if not _set_by_drives(field, each)]
    kind, count = {"eq": "equality"}.get(kind, kind), getattr(model, f"n{kind}")
    owners = {"geom": part.geom_owners, "site": model.site_bodyid - 1}.get(kind, np.full(count, -1))
    acts = {
        "geom_size": ~np.isin(model.geom_type, (GEOM.MESH, GEOM.SDF, GEOM.HFIELD, GEOM.PLANE)),
        "geom_pos": model.body_weldid[model.geom_bodyid] > 0,
        "tendon_range": model.tendon_limited,
        **dict.fromkeys(_OF_CONTACTS, (model.geom_contype | model.geom_conaffinity) != 0),
    }.get(field.replace("_quat", "_pos"), np.ones(count, bool))
    names = [getattr(model, kind)(index).name for index in range(count)]
    return [Element(name, kind, name, 0, int(owners[k]), -1, bool(acts[k])) for k, name in enumerate(names) if name]


def _set_by_drives(field: str, actuator: FileActuator) -> bool:
    """Any actuator on a joint follows that joint's effort limit, and a servo also follows its gains."""
    if field == "actuator_forcerange":
        return bool(actuator.moments)
    return actuator.is_servo and _IDLE.get(field) == _DRIVEN


def _joints(part: Part, field: str, kind: str) -> list[Element]:
    model, found = part.model, []
    first = {"dof": [*model.jnt_dofadr, model.nv], "qpos": [*model.jnt_qposadr, model.nq]}.get(kind)
    for index, count in enumerate(np.diff(first) if first else [1] * model.njnt):
        name, joint = model.joint(index).name, part.joints.index(index) if index in part.joints else -1
        acts = bool(model.jnt_limited[index]) if field == "jnt_range" else joint >= 0 or kind != "qpos"
        about = (int(model.jnt_bodyid[index]) - 1, joint, acts)
        found += [Element(name + f"_{k}" * int(count > 1), "joint", name, k, *about) for k in range(count)]
    return found
