"""An asset's fixed tendons, and the servos of its file that pull on them."""

from typing import Any, NamedTuple

import numpy as np

from workbench.sim.model.enums import TRANSMISSION, WRAP
from workbench.sim.model.parts import Part


class TendonServo(NamedTuple):
    """The servo exerts no force when the tendon has the length `(control - intercept) / slope`."""

    tendon: str
    # Its column of `actuator_ctrl`.
    column: int
    slope: float
    intercept: float


def position_servos(part: Part) -> list[TendonServo]:
    """In the order of the file's tendons. A tendon may have several."""
    model, found = part.model, []
    for index, actuator in enumerate(part.drives.kept):
        if actuator.kind == "position" and model.actuator_trntype[index] == TRANSMISSION.TENDON:
            tendon = int(model.actuator_trnid[index, 0])
            gear = model.actuator_gear[model.actuator_outadr[index], 0]
            line = np.array([actuator.stiffness * gear, -model.actuator_biasprm[index, 0]]) / actuator.gain
            name = model.tendon(tendon).name
            found.append((tendon, TendonServo(name, int(model.actuator_ctrladr[index]), *line.tolist())))
    return [servo for _, servo in sorted(found)]


def coefficients(model: Any) -> np.ndarray:
    """[tendon, MuJoCo's joint id]: how much longer a fixed tendon gets when the joint moves by 1."""
    table = np.zeros((model.ntendon, model.njnt))
    for tendon, (first, count) in enumerate(zip(model.tendon_adr, model.tendon_num, strict=True)):
        for wrap in range(first, first + count):
            if model.wrap_type[wrap] == WRAP.JOINT:
                table[tendon, model.wrap_objid[wrap]] += model.wrap_prm[wrap]
    return table
