"""The shape, unit and element names of an observation-like term."""

import math

import torch

from workbench.runtime import activity
from workbench.terms.decorators import Descriptor
from workbench.terms.entity import SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError


def descriptor(term: Term) -> Descriptor:
    call = None if term.instance is None else getattr(term.instance, term.convention.main)
    return getattr(term.func, "__io_descriptor__", None) or getattr(call, "__io_descriptor__", Descriptor())


def _selected(term: Term, kind: str) -> list[str]:
    entity = term.entity("asset_cfg") or term.entity("sensor_cfg")
    return [] if entity is None else entity.selected(term.env.scene, kind)


def _names_joints(entity: SceneEntityCfg) -> bool:
    ids = entity.joint_ids
    return entity.joint_names is not None or (ids != slice(None) if isinstance(ids, slice) else ids is not None)


def _axes(term: Term, count: int) -> list[str]:
    """Names for `count` values: the declared axes, or else numbers."""
    axes = descriptor(term).axes
    if axes and len(axes) != count:
        raise ConfigError(f"Its out_dim asks for {count} axes, but it names {len(axes)}: {axes!r}.")
    return list(axes or map(str, range(count)))


def _out_dim(term: Term) -> int | str | None:
    """As declared or, for a Warp-only term, as its parameters suggest."""
    described = descriptor(term)
    if described.out_dim is not None or described.axes is not None:
        return len(described.axes or ()) if described.out_dim is None else described.out_dim
    if term.main.has_torch:
        return None
    declared = term.cfg.params.get("asset_cfg")
    if declared is not None and _names_joints(declared):
        return "joint"
    return term.params.get("out_dim") or ("command" if "command_name" in term.params else None)


def _names(term: Term, out_dim: int | str | None) -> list[str] | None:
    if out_dim == "joint":
        return _selected(term, "joint")
    if out_dim == "command":
        return term.env.command_manager.published(term.params.get("command_name", "")).element_labels()
    if out_dim == "action":
        return term.env.buffers["action/action"].element_labels()[
            term.env.action_manager.columns(term.params.get("action_name"))
        ]
    if isinstance(out_dim, str):
        kind, _, count = out_dim.partition(":")
        if kind != "body" or not count.isdecimal():
            raise ConfigError(f"out_dim must be a number, 'joint', 'body:N', 'command' or 'action', got {out_dim!r}.")
        return [f"{body}.{axis}" for body in _selected(term, "body") for axis in _axes(term, int(count))]
    return None if out_dim is None else _axes(term, checks.integer("Its width", out_dim, at_least=1))


def shape_of(term: Term) -> tuple[int, ...]:
    """The shape of one env's value. Unless it is declared, the torch form is run once to see."""
    if term.shape is None:
        with activity.running(term.label):
            term.shape = _find_shape(term)
    return term.shape


def _find_shape(term: Term) -> tuple[int, ...]:
    out_dim = _out_dim(term)
    if out_dim is not None:
        return (checks.integer("Its width", len(_names(term, out_dim) or ()), at_least=1),)
    if not term.main.has_torch:
        raise ConfigError("Its width is unknown. Declare it with @io_descriptor(out_dim=...).")
    with term.env.sandbox(term.prefix):
        value = term.main.torch()
    if not isinstance(value, torch.Tensor) or value.shape[:1] != (term.env.num_envs,) or not value.numel():
        got = f"shape {tuple(value.shape)}" if isinstance(value, torch.Tensor) else type(value).__name__
        raise ConfigError(f"It must return a tensor of shape ({term.env.num_envs}, width), but returned {got}.")
    return tuple(value.shape[1:])


def element_names(term: Term) -> list[str]:
    return _names(term, _out_dim(term)) or [str(index) for index in range(math.prod(shape_of(term)))]
