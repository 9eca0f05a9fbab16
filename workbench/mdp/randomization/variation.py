"""How a randomiser draws its numbers and applies them to a field of the model."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.common import Env
from workbench.runtime.buffers.buffer import Buffer
from workbench.sim.model.fields import FIELDS
from workbench.terms.entity import SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchWarning, lookup, require_choice

_OPERATIONS = ("add", "scale", "abs")
_RANGES = ("range", "lengthspring")
_DISTRIBUTIONS = ("uniform", "log_uniform", "gaussian")


def distribution_numbers(term: Term, name: str, value: Any) -> list[tuple[float, ...]]:
    """Checks a distribution's two parameters, and returns them with a third number that says whether they are given.

    They may be None if that is the parameter's default. The term then leaves the value alone.
    """
    require_choice("operation", term.params.get("operation", "abs"), _OPERATIONS)
    require_choice("distribution", term.params["distribution"], _DISTRIBUTIONS)
    if value is None and inspect.signature(term.func).parameters[name].default is None:
        return [(0.0, 0.0, 0.0)]
    if term.params["distribution"] == "gaussian":
        first, second = checks.vector(name, value, 2)
        return [(first, checks.number(f"The standard deviation in {name}", second, at_least=0.0), 1.0)]
    low, high = checks.interval(name, value)
    if term.params["distribution"] == "log_uniform":
        checks.number(name, low, above=0.0)
    return [(low, high, 1.0)]


def warn_of(term: Term, name: str, reason: str) -> None:
    """For a parameter of Isaac Lab that would change the physics there, and cannot here."""
    message = f"{name}={term.params[name]} of {term.label} has no effect: {reason}."
    warnings.warn(message, WorkbenchWarning, stacklevel=1)


def store(buffer: Buffer, env_ids: Tensor, columns: Any, values: Tensor) -> None:
    """Write some columns of some envs, and tell the solver of the change."""
    rows = buffer.torch[env_ids]
    rows[:, columns] = values
    buffer.torch[env_ids] = rows
    buffer.written()


class Variation:
    """One draw for some envs of an asset. Each call takes new numbers from it."""

    def __init__(self, env: Env, env_ids: Tensor, asset_cfg: SceneEntityCfg, operation: str, distribution: str) -> None:
        self.asset = lookup("asset", asset_cfg.name, env.scene.assets)
        self._cfg, self._env_ids, self._device = asset_cfg, env_ids, env.device
        self._operation, self._distribution = operation, distribution
        self._draw, self._used = env.random.stream().draw(env_ids), 0

    def sample(self, params: Any, count: int) -> Tensor:
        """The draw's next `count` numbers for each env, from the distribution with the two `params`."""
        start, self._used = self._used, self._used + count
        if self._distribution == "log_uniform":
            return self._draw.uniform(count, *torch.as_tensor(params, device=self._device).log(), start=start).exp()
        return (self._draw.normal if self._distribution == "gaussian" else self._draw.uniform)(
            count, *params, start=start
        )

    def apply(self, default: Tensor, sample: Tensor) -> Tensor:
        return {"add": default + sample, "scale": default * sample, "abs": sample + 0.0 * default}[self._operation]

    def default(self, field: str, rows: Any) -> Tensor:
        """The default values of a buffer of the asset's `data`, with a row for each env only if theirs may differ."""
        default, buffer = (getattr(self.asset.data, name) for name in (f"default_{field}", field))
        return default.torch[self._env_ids][:, rows] if default.shape == buffer.shape else default.torch[None, rows]

    def rows(self, field: str, names: Any = None) -> list[int]:
        return self.asset.fields.rows(field, self._cfg.body_ids, self._cfg.joint_ids, names)

    def field(self, field: str, params: Any, names: Any = None, axes: Any = None, per: str = "number") -> None:
        """Vary a field of the model. It is left alone if `params` is None."""
        if params is None:
            return
        buffer, rows, env_ids = self.asset.model_field(field), self.rows(field, names), self._env_ids
        # An option such as gravity has no axis of elements, so it gets one: all are (envs, elements, numbers).
        spread = (slice(None), *[None] * field.startswith("opt."), ...)
        present = buffer.torch[env_ids][spread]
        if field == "body_inertia":
            default, turn = (each.torch[env_ids][:, rows] for each in self.asset.fields.principal_inertia())
        else:
            name = buffer.name.partition("/")[2]
            default = _as_numbers(self.default(name, None if field.startswith("opt.") else rows))
        width = 3 if field.endswith("_quat") else default.shape[-1]
        axes = _checked_axes(field, axes, width)
        counts = {"number": (len(rows), len(axes)), "element": (len(rows), 1), "env": (1, 1)}[per]
        sample = self.sample(params, counts[0] * counts[1]).unflatten(1, counts)
        if field.endswith("_quat"):
            values = self._turned(default, sample, axes)
        else:
            # The other axes keep their values, so that several terms can each vary their own. Where the numbers depend
            # on each other, that would compound.
            coupled = field.endswith(("body_inertia", "jnt_axis", *_RANGES))
            values = (default if coupled else _as_numbers(present[:, rows])).clone()
            values[..., axes] = _bounded(field, self.apply(default[..., axes], sample), default[..., axes])
            values = _consistent(field, values)
        if field == "body_inertia":
            turn = math.matrix_from_quat(turn)
            values = (turn * values[..., None, :]) @ turn.mT
        present[:, rows] = values if present.ndim > 2 else values[..., 0]
        buffer.torch[env_ids] = present[:, 0] if field.startswith("opt.") else present
        buffer.written()

    def limits(self, field: str, lower: Any, upper: Any, names: Any = None) -> None:
        """Vary either end of a range. If they cross, they change places."""
        if lower is None and upper is None:
            return
        buffer, rows = self.asset.model_field(field), self.rows(field, names)
        # Our joints are at 0 where MuJoCo's are at their `ref`.
        zeros = torch.tensor(self.asset.fields.references(field, rows), device=self._device)[:, None]
        ends = list((self.default(field, rows) - zeros).unbind(-1))
        for end, params in enumerate((lower, upper)):
            if params is not None:
                ends[end] = self.apply(ends[end], self.sample(params, len(rows)))
        store(buffer, self._env_ids, rows, _consistent(field, torch.stack(ends, dim=-1) + zeros))

    def _turned(self, default: Tensor, sample: Tensor, axes: list[int]) -> Tensor:
        """The draws are roll, pitch and yaw. MuJoCo's quaternions have w first."""
        if self._operation == "scale":
            raise ConfigError("A rotation cannot be scaled. Give angles, with the operation 'add' or 'abs'.")
        angles = torch.zeros_like(default[..., :3])
        angles[..., axes] = sample
        turn = math.quat_from_euler_xyz(*angles.unbind(-1))
        return (math.quat_mul(default[..., [1, 2, 3, 0]], turn) if self._operation == "add" else turn)[
            ..., [3, 0, 1, 2]
        ]


def _as_numbers(values: Tensor) -> Tensor:
    return values if values.ndim > 2 else values[..., None]


def _checked_axes(field: str, axes: Any, width: int) -> list[int]:
    if axes is None:
        return list(range(width))
    listed = list(axes) if isinstance(axes, Sequence) and axes else [axes]
    return sorted({checks.integer(f"An axis of {field}", axis, at_most=width - 1) for axis in listed})


def _bounded(field: str, values: Tensor, default: Tensor) -> Tensor:
    least = FIELDS[field].least
    values = values if least is None else values.clamp(min=least)
    # A sphere has no second size, and a body without mass gets none.
    return torch.where(default > 0.0, values, default) if least else values


def _consistent(field: str, values: Tensor) -> Tensor:
    if field.endswith(_RANGES):
        return torch.stack([values.amin(-1), values.amax(-1)], dim=-1)
    return math.normalize(values) if field == "jnt_axis" else values
