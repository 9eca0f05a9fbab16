"""Makes the session of a workbench, and those of the tasks that it can switch to."""

from pathlib import Path
from typing import Any

from workbench.envs.base import Env
from workbench.live.session.live_session import Edits, Session
from workbench.rl.policies.selection import resolve_policy
from workbench.tasks.registry import list_tasks, make, name_of
from workbench.utils.errors import ConfigError


class Launcher:
    """`task` is a name, a config or an env. The default policy goes by `title`, or else by the name."""

    def __init__(
        self,
        task: Any,
        policy: Any,
        output_dir: str | Path,
        options: dict[str, Any],
        title: str | None = None,
        attached: bool = False,
    ) -> None:
        self._task, self._options, self._attached = task, options, attached
        self._output_dir, self._given = Path(output_dir).expanduser(), isinstance(task, Env)
        if self._given and options:
            raise ConfigError(f"The env is built already, so {', '.join(options)} cannot be set.")
        named = title or (task if isinstance(task, str) else None)
        origin = named or name_of(task.cfg if self._given else task)
        self.title = Path(origin or "Workbench").name
        # An edited config gets its task's shipped policy only on request.
        self._policy = resolve_policy(policy, named if policy is None else origin)
        self.tasks = [] if self._given else list(dict.fromkeys([*list_tasks(), self.title]))

    def __call__(self, name: str | None = None, edits: Edits | None = None) -> Session:
        first = name in (None, self.title)
        if edits is not None:
            options: dict[str, Any] = self._options | {"modes": edits.modes}
            env = make(edits.cfg, **options)
        else:
            env = self._task if self._given else make(self._task if first else name, **self._options)
        try:
            if not self._given:
                env.reset()
            policy = self._policy if first else resolve_policy(None, name)
            return Session(
                env,
                policy,
                title=name or self.title,
                output_dir=self._output_dir,
                owned=not self._given,
                attached=self._attached,
                undo=edits.undo if edits else (),
            )
        except BaseException:
            if not self._given:
                env.close()
            raise
