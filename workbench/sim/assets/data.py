"""The `data` attribute of assets and sensors, and the advice that they give when an attribute is missing."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime, scoped
from workbench.sim.assets.tiers import DerivedBuffer, Slice
from workbench.utils.errors import ConfigError, missing_attribute


def _short_names() -> tuple[dict[str, str], dict[str, tuple[str, int, type]]]:
    """Without 'link' or 'com' in a name, a pose is the link's and a velocity the centre of mass's."""
    aliases = {
        "root_lin_vel_b": "root_com_lin_vel_b",
        "root_ang_vel_b": "root_com_ang_vel_b",
        "body_acc_w": "body_com_acc_w",
        "GRAVITY_VEC_W": "gravity_direction_w",
        "applied_effort": "applied_torque",
        "computed_effort": "computed_torque",
        "joint_limits": "joint_pos_limits",
    }
    slices: dict[str, tuple[str, int, type]] = {}
    for of in ("root", "body"):
        aliases |= {f"{of}_pose_w": f"{of}_link_pose_w", f"{of}_vel_w": f"{of}_com_vel_w"}
        for at in (f"{of}_link", f"{of}_com", of):
            slices |= {f"{at}_pos_w": (f"{at}_pose_w", 0, wp.vec3), f"{at}_quat_w": (f"{at}_pose_w", 3, wp.quat)}
            for rate in ("vel", "acc"):
                whole = f"{at}_{rate}_w"
                slices |= {f"{at}_lin_{rate}_w": (whole, 0, wp.vec3), f"{at}_ang_{rate}_w": (whole, 3, wp.vec3)}
    return aliases, slices


_ALIASES, _SLICES = _short_names()
# Isaac Lab's states: a pose and a velocity, side by side.
_STATES = {"default_root_state": ("default_root_pose", "default_root_vel")} | {
    f"{at}_state_w": (f"{at}_pose_w", f"{at}_vel_w")
    for of in ("root", "body")
    for at in (of, f"{of}_link", f"{of}_com")
}
# What to use for Isaac Lab's names whose counterpart has a very different one, by pattern.
_ADVICE = {
    r"root_(physx_)?view|\w*prim\w*": "There is no USD stage or PhysX view. model_field(name) has MuJoCo's model.",
    r"set_external_force_and_torque": "Use permanent_wrench_composer.set_forces_and_torques_index.",
    r"\w*tendon\w*": "A tendon's settings are fields of the model, such as model_field('tendon_stiffness').",
    r"\w*jacobian\w*|mass_matrix|gravity_compensation_forces|num_base_dofs": (
        "Only the task-space actions work these out. scene.to_mujoco(env) gives one env as plain MuJoCo."
    ),
    r"\w*(nodal|particle|segment)_\w*": "There are no deformables, particles or cables.",
    r"joint_(dynamic|viscous)_friction_coeff": "Use joint_friction_coeff, or model_field('dof_damping').",
    r"stiffness|damping": "The gains are the asset's data.joint_stiffness and data.joint_damping.",
}


def _lacking(owner: str, name: str, known: Iterable[str]) -> AttributeError:
    if activity.current.trace is not None:  # only `hasattr` gets here, and the compiler could not follow the search
        return AttributeError(f"{owner} has no attribute {name!r}")
    advice = next((text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, name)), None)
    return missing_attribute(owner, name, known, advice)


class Explaining:
    """Answers a name that it lacks with the nearest that it has."""

    if not TYPE_CHECKING:  # mypy would take any name for one that exists

        def __getattr__(self, name: str) -> object:
            raise _lacking(type(self).__name__, name, dir(self))


class Data:
    """Buffers as attributes, each with `.torch` and `.warp`. Those in `copies` are put together at each read."""

    runtime: Runtime
    copies: dict[str, Callable[[], torch.Tensor]]
    # The buffers that a setting has turned off, each with what to say of it.
    withheld: dict[str, str]
    _buffers: dict[str, Buffer]

    def __init__(self, runtime: Runtime, buffers: dict[str, Buffer], **constants: object) -> None:
        vars(self).update(constants, runtime=runtime, _buffers=buffers, copies={}, withheld={})
        for name, parts in _STATES.items():
            if all(_ALIASES.get(part, part) in buffers for part in parts):
                self.copies[name] = partial(self._side_by_side, parts)

    def _side_by_side(self, names: Iterable[str]) -> torch.Tensor:
        return torch.cat([getattr(self, name).torch for name in names], dim=-1)

    def find(self, name: str) -> Buffer | None:
        name = _ALIASES.get(name, name)
        if name not in self._buffers and name in _SLICES and (parent := self.find(_SLICES[name][0])) is not None:
            self._buffers[name] = Slice(f"{parent.owner}/{name}", parent, *_SLICES[name][1:])
        return self._buffers.get(name)

    def __getattr__(self, name: str) -> Buffer:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self.withheld:
            raise missing_attribute("data", name, (), self.withheld[name])
        if name in self.copies:
            return Buffer(name, self.copies[name](), role="derived", read_only="It is a copy. Use the asset's writers.")
        if (buffer := self.find(name)) is None:
            raise _lacking("data", name, dir(self))
        return buffer

    def __setattr__(self, name: str, value: object) -> None:
        raise ConfigError(
            f"data.{name} cannot be replaced, as graphs hold its address. Use data.{name}.assign(values)."
        )

    def __dir__(self) -> Iterable[str]:
        own = vars(self).keys() - {"runtime", "copies", "withheld", "_buffers"}
        return [
            "derive",
            *own,
            *self.copies,
            *(name for name in {*self._buffers, *_ALIASES, *_SLICES} if self.find(name) is not None),
        ]

    @scoped
    def derive(self, name: str) -> wp.array:
        """The capturable way to a Tier-2 value: always launches its refresh, and never marks the cache fresh."""
        buffer = getattr(self, name)
        whole = buffer.parent if isinstance(buffer, Slice) else buffer
        if isinstance(whole, DerivedBuffer):
            whole.launch_refresh()
        return buffer.array
