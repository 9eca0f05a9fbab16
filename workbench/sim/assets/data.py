"""The `data` attribute of assets and sensors: buffers by name."""

from collections.abc import Iterable

import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime, scoped
from workbench.sim.assets.tiers import DerivedBuffer, Slice
from workbench.utils.errors import ConfigError, unknown


def _short_names() -> tuple[dict[str, str], dict[str, tuple[str, int, type]]]:
    """Without 'link' or 'com' in a name, a pose is the link's and a velocity the centre of mass's."""
    aliases = {
        "root_lin_vel_b": "root_com_lin_vel_b",
        "root_ang_vel_b": "root_com_ang_vel_b",
        "body_acc_w": "body_com_acc_w",
        "GRAVITY_VEC_W": "gravity_direction_w",
        "applied_effort": "applied_torque",
        "computed_effort": "computed_torque",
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


class Data:
    """Buffers as attributes, each with `.torch` and `.warp`."""

    runtime: Runtime
    _buffers: dict[str, Buffer]

    def __init__(self, runtime: Runtime, buffers: dict[str, Buffer]) -> None:
        vars(self).update(runtime=runtime, _buffers=buffers)

    def find(self, name: str) -> Buffer | None:
        name = _ALIASES.get(name, name)
        if name not in self._buffers and name in _SLICES and (parent := self.find(_SLICES[name][0])) is not None:
            self._buffers[name] = Slice(f"{parent.owner}/{name}", parent, *_SLICES[name][1:])
        return self._buffers.get(name)

    def __getattr__(self, name: str) -> Buffer:
        buffer = None if name.startswith("_") else self.find(name)
        if buffer is None:
            raise AttributeError(str(unknown("buffer", name, vars(self).get("_buffers", ()))))
        return buffer

    def __setattr__(self, name: str, value: object) -> None:
        raise ConfigError(
            f"data.{name} cannot be replaced, as graphs hold its address. Use data.{name}.assign(values)."
        )

    def __dir__(self) -> Iterable[str]:
        return ["derive", *(name for name in {*self._buffers, *_ALIASES, *_SLICES} if self.find(name) is not None)]

    @scoped
    def derive(self, name: str) -> wp.array:
        """The capturable way to a Tier-2 value: always launches its refresh, and never marks the cache fresh."""
        buffer = getattr(self, name)
        whole = buffer.parent if isinstance(buffer, Slice) else buffer
        if isinstance(whole, DerivedBuffer):
            whole.launch_refresh()
        return buffer.array
