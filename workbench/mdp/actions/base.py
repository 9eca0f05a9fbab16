"""What the library's actions share."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from workbench.runtime.buffers.buffer import Buffer
from workbench.sim.model.drives.table import CUSTOM
from workbench.terms.base import ActionTerm, live_tensor, term_of
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError


def per_element(name: str, value: Any, elements: Sequence[str], kind: str) -> list[Any]:
    """A setting's value for each element, from one value, a list, or a dict of pattern to value."""
    count = len(elements)
    if name == "clip":
        return [checks.bounds(name, pair) for pair in names.per_name(value, elements, [(None, None)] * count, kind)]
    if isinstance(value, list | tuple):
        if len(value) != count:
            raise ConfigError(f"{name} has {len(value)} entries, but the action has {count} {kind}s.")
        return list(checks.vector(name, value, count))
    neutral = float(name in ("scale", "alpha"))
    return [checks.number(name, item) for item in names.per_name(value, elements, [neutral] * count, kind)]


def open_ends(pairs: Tensor) -> list[list[float | None]]:
    """(low, high) pairs as plain data, with None for an end that is infinite."""
    return [[None if math.isinf(end) else end for end in pair] for pair in pairs.tolist()]


def require_gain(asset: Any, joints: Sequence[int], gain: str) -> None:
    """Refuse joints whose drives would ignore a target, since they have no `gain`: 'stiffness' or 'damping'."""
    drives = asset.actuators.table
    driven = {j for j in joints if getattr(drives, gain)[j] or drives.kind[j] == CUSTOM}
    # A joint that the file ties to a driven one follows that, as the second finger of a gripper does.
    driven |= {j for pair in asset.actuators.tied_joints if driven & pair for j in pair}
    limp = [asset.joint_names[j] for j in joints if j not in driven]
    if limp:
        raise ConfigError(f"Its targets would do nothing, since no actuator gives {gain} to: {', '.join(limp)}.")


def require_limits(asset: Any, joints: Sequence[int], setting: str) -> None:
    limited = asset.data.soft_joint_pos_limits.torch[0].isfinite().all(dim=1).tolist()
    if endless := [asset.joint_names[joint] for joint in joints if not limited[joint]]:
        raise ConfigError(f"{setting} needs joints with limits, and these have none: {', '.join(endless)}.")


class LibraryAction(ActionTerm):
    """The base of the library's actions. `processed` holds what `process_actions` made of the last action."""

    processed: Buffer

    @property
    def raw_actions(self) -> Tensor:
        """Its share of the last action, as given."""
        manager = self._env.action_manager
        return manager.action[:, manager.columns(term_of(self).name)]

    @property
    def processed_actions(self) -> Tensor:
        """The same after scale, offset and clip."""
        return self.processed.torch

    # Isaac Lab's subclasses work on these two, and often assign the second.
    _raw_actions = raw_actions

    @property
    def _processed_actions(self) -> Tensor:
        return self.processed.torch

    @_processed_actions.setter
    def _processed_actions(self, values: Tensor) -> None:
        self.processed.torch[:] = values

    def _scaled_and_clipped(self, actions: Tensor) -> Tensor:
        values = actions * live_tensor(self, "scale") + live_tensor(self, "offset")
        return values.clamp(*live_tensor(self, "clip").T)

    def _described(self, *settings: str) -> dict[str, Any]:
        """Each element's values of `settings` and of the clip, as plain data for `describe`."""
        clip = None if self.cfg.clip is None else open_ends(live_tensor(self, "clip"))
        return {**{name: live_tensor(self, name).tolist() for name in settings}, "clip": clip}
