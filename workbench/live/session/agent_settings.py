"""The settings for training, as the Training view shows and edits them."""

from typing import Any

from workbench.envs.agent import CHOICES, PpoCfg
from workbench.envs.base import Env
from workbench.tasks.config_files import with_assignment
from workbench.tasks.overrides import by_path, editable
from workbench.utils.errors import ConfigError, require_choice

# These name a file or a service, which a browser may not.
_FIXED = ("distillation.teacher", "start_from", "logger", "wandb_project")


def _text(value: Any) -> str:
    return "null" if value is None else str(value).replace("'", "")


def shown(agent: PpoCfg) -> list[dict[str, Any]]:
    """A row for each setting that has an effect. The number of iterations has a field of its own."""
    values, teaches = by_path(editable(agent)), agent.distillation.teacher is not None
    idle = ["max_iterations", *(("algorithm.", "critic.") if teaches else ("distillation.",))]
    idle += [
        f"{role}.rnn_{name}"
        for role in ("actor", "critic")
        for name in ("hidden", "num")
        if not values[f"{role}.rnn_type"]
    ]
    idle += ["algorithm.symmetry_cfg"] * (agent.algorithm.symmetry_cfg is None) + ["wandb"] * (agent.logger != "wandb")
    idle += ["start_from"] * (agent.start_from is None)
    rows = []
    for path, value in values.items():
        if not path.startswith(tuple(idle)):
            choices = [*["null"] * path.endswith("rnn_type"), *CHOICES.get(path.rpartition(".")[2], ())]
            shown = value if isinstance(value, bool) else _text(value)
            rows.append({"path": path, "value": shown, "choices": choices, "fixed": path in _FIXED})
    return rows


def assign(env: Env, path: str, text: str) -> None:
    require_choice("setting for training", path, [row["path"] for row in shown(env.cfg.agent) if not row["fixed"]])
    if not isinstance(text, str):
        raise ConfigError(f"The value of agent.{path} must be given as text, got {text!r}.")
    if text.strip() and "[" not in text and (path.endswith(("hidden", "hidden_dims")) or path.startswith("obs_groups")):
        text = f"[{text}]"
    env.internals.set_agent(with_assignment(env.cfg, f"agent.{path}={text.strip() or 'null'}").agent)
