"""What a file's actuators are, in terms of its sliding and turning joints."""

import math
from dataclasses import dataclass
from typing import Any

from workbench.sim.model.enums import BIAS, DYNAMICS, GAIN, TRANSMISSION, WRAP


@dataclass(frozen=True)
class FileActuator:
    """`kind` is 'position' or 'velocity' for a servo, 'motor', or 'other'. Gains are in the actuator's own units."""

    name: str
    kind: str
    # By joint index, how far the actuator moves when the joint moves by 1.
    moments: dict[int, float]
    gain: float
    stiffness: float
    damping: float
    control_range: tuple[float, float]
    # The largest force that it gives in either direction.
    force_limit: float
    # It acts on one joint, at once and equally in both directions.
    simple: bool

    @property
    def is_servo(self) -> bool:
        return self.kind in ("position", "velocity")

    def share(self, joint: int) -> float:
        """A joint's stiffness or damping for each unit of the actuator's, while all its joints move together."""
        return abs(self.moments[joint]) * sum(map(abs, self.moments.values()))


def is_disabled(model: Any, actuator: int) -> bool:
    group = int(model.actuator_group[actuator])
    return 0 <= group <= 30 and bool(model.opt.disableactuator >> group & 1)


def _moments(model: Any, actuator: int, joints: list[int]) -> dict[int, float]:
    kind, target = model.actuator_trntype[actuator], model.actuator_trnid[actuator, 0]
    gear = float(model.actuator_gear[model.actuator_outadr[actuator], 0])
    if is_disabled(model, actuator):
        return {}
    path = [(target, 1.0)] if kind in (TRANSMISSION.JOINT, TRANSMISSION.JOINTINPARENT) else []
    if kind == TRANSMISSION.TENDON:
        wraps = range(model.tendon_adr[target], model.tendon_adr[target] + model.tendon_num[target])
        path = [(model.wrap_objid[k], model.wrap_prm[k]) for k in wraps if model.wrap_type[k] == WRAP.JOINT]
    return {joints.index(joint): gear * float(factor) for joint, factor in path if joint in joints and gear * factor}


def read_actuator(model: Any, index: int, joints: list[int]) -> FileActuator:
    """`joints` are the model's ids of the joints, in their public order."""
    moments, control = _moments(model, index, joints), model.actuator_ctrladr[index]
    gain, dynamics, bias = float(model.actuator_gainprm[index, 0]), model.actuator_dyntype[index], (0.0, 0.0, 0.0)
    if model.actuator_biastype[index] == BIAS.AFFINE:
        bias = tuple(model.actuator_biasprm[index, :3].tolist())
    kind = "other"
    if (
        moments
        and gain
        and model.actuator_gaintype[index] == GAIN.FIXED
        and model.actuator_biastype[index] in (BIAS.NONE, BIAS.AFFINE)
        and dynamics in (DYNAMICS.NONE, DYNAMICS.FILTER, DYNAMICS.FILTEREXACT)
        and model.actuator_plugin[index] < 0
        and max(bias[1:]) <= 0.0
    ):
        kind = "position" if bias[1] else "velocity" if bias[2] else "other" if bias[0] else "motor"
    low, high = -math.inf, math.inf
    if model.actuator_ctrlnum[index] and model.actuator_ctrllimited[control]:
        low, high = model.actuator_ctrlrange[control].tolist()
    weakest, strongest = -math.inf, math.inf
    if model.actuator_forcelimited[index]:
        weakest, strongest = model.actuator_forcerange[index].tolist()
    limit = min(max(-weakest, strongest), abs(gain) * max(-low, high) if kind == "motor" else math.inf)
    simple = model.actuator_trntype[index] != TRANSMISSION.TENDON and kind != "other"
    simple = simple and min(gain, *moments.values()) > 0.0
    if kind == "motor":
        at_once = dynamics == DYNAMICS.NONE and not model.actuator_delay[index]
        simple = simple and at_once and low == -high and weakest == -strongest
    stiffness, damping = (-bias[1], -bias[2]) if kind != "other" else (0.0, 0.0)
    name = model.actuator(index).name
    return FileActuator(name, kind, moments, gain, stiffness, damping, (low, high), limit, bool(simple))
