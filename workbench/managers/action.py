"""The action manager."""

from typing import Any

import warp as wp

from workbench.compiler.kernels.launching import fusing
from workbench.managers.base.manager import Manager
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask, zero_rows
from workbench.runtime.context import announcing
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.spec import Convention
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError


@wp.kernel
def _shift(given: wp.array2d[float], action: wp.array2d[float], previous: wp.array2d[float]) -> None:
    i, j = wp.tid()
    previous[i, j] = action[i, j]
    action[i, j] = given[i, j]


def _in_callers_form(buffer: Buffer) -> Any:
    return buffer.array if activity.current.warp_first else buffer.torch


def _described(action: Any) -> dict[str, Any]:
    """A subclass that acts in its own way inherits no formula, since that would be false."""
    kind, described = type(action), action.describe()
    owner = next(base for base in kind.__mro__ if {"describe", "process_actions", "apply_actions"} & vars(base).keys())
    if "describe" in vars(owner) or owner.__module__.partition(".")[0] == "workbench":
        return described
    return {key: value for key, value in described.items() if key in ("element_names", "joint_names")}


class ActionManager(Manager):
    """Shares the action's columns out among its terms, in their order."""

    name = "action"
    has_dependants = True
    cfg_type = ActionTermCfg
    total_action_dim: int
    convention = Convention(marker="action_offset", main="process_actions", others=("apply_actions",))

    def lay_out(self) -> None:
        self._columns: dict[str, slice] = {}
        labels: list[str] = []
        for name, term in self.terms.items():
            with activity.running(term.label):
                width = checks.integer("action_dim", term.instance.action_dim, at_least=1)
                named = list(term.instance.describe().get("element_names") or ())
            self._columns[name] = slice(len(labels), len(labels) + width)
            # A subclass with a width of its own may have inherited names that do not fit it.
            labels += named if len(named) == width else [f"{name}.{index}" for index in range(width)]
        if getattr(self, "total_action_dim", len(labels)) != len(labels):
            raise ConfigError(
                f"That would change the action's width from {self.total_action_dim} to "
                f"{len(labels)}. Make a new env instead."
            )
        self.total_action_dim = len(labels)
        self.input, self._action, self._previous = (
            self._allocate(name, labels) for name in ("input", "action", "prev_action")
        )

    def _allocate(self, name: str, labels: list[str]) -> Buffer:
        buffer = self.buffers.allocate(f"action/{name}", (self.num_envs, len(labels)))
        buffer.labels = (tuple(labels),)
        return buffer

    def table_columns(self, term: Term) -> dict[str, Any]:
        return {"width": term.instance.action_dim}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        return self._action.torch[env_idx, self._columns[term.name]].tolist()

    def try_term(self, term: Term) -> None:
        self.process_term(term)
        self.apply_term(term)

    @property
    def action(self) -> Any:
        """The last action as it was given: a tensor, or inside a Warp-first term a Warp array."""
        return _in_callers_form(self._action)

    @property
    def prev_action(self) -> Any:
        """The action of the step before, in the same form as `action`."""
        return _in_callers_form(self._previous)

    @property
    def action_term_dim(self) -> list[int]:
        """Each term's share of that width."""
        return [columns.stop - columns.start for columns in self._columns.values()]

    def columns(self, name: str | None) -> slice:
        """The columns of the action that belong to a term, or all."""
        return slice(None) if name is None else self._columns[self.term(name).name]

    def action_wp(self, name: str | None = None) -> wp.array:
        return self._action.array if name is None else self._action.array[:, self.columns(name)]

    def get_term(self, name: str) -> Any:
        """The `ActionTerm` of that name."""
        return self.term(name).instance

    def io_descriptors(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "type": term.func.__name__,
                "shape": [term.instance.action_dim],
                "start": self._columns[name].start,
                **_described(term.instance),
            }
            for name, term in self.terms.items()
        ]

    @announcing("an action was processed by hand")
    def process_action(self, action: Any) -> None:
        """Take an action outside a step."""
        self.env.take_action(action)
        self.process()

    def process(self) -> None:
        if self.uses_warp:
            wp.launch(_shift, self.input.array.shape, [self.input.array, self._action.array, self._previous.array])
        else:
            self._previous.torch[:] = self._action.torch
            self._action.torch[:] = self.input.torch
        with fusing():
            for term in self.terms.values():
                self.process_term(term)

    def process_term(self, term: Term) -> None:
        form, columns = term.main, self._columns[term.name]
        if not form.runs_warp:
            form.run(lambda: form.torch(self._action.torch[:, self._columns[term.name]]))
        elif form.kernel is not None:
            form.warp(actions=self.action_wp(term.name))
        else:
            form.warp(actions=self._action.array, action_offset=columns.start)

    @announcing("an action was applied by hand")
    def apply_action(self) -> None:
        """Have every term set its targets."""
        with fusing():
            for term in self.terms.values():
                self.apply_term(term)

    def apply_term(self, term: Term) -> None:
        term.forms["apply_actions"]()

    def reset_own_state(self, mask: EnvMask) -> None:
        if self.uses_warp:
            zero_rows(mask.warp, [self._action, self._previous])
        else:
            for buffer in (self._action, self._previous):
                buffer.torch.masked_fill_(mask.torch[:, None], 0.0)
