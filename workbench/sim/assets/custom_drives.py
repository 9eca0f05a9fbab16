"""A drive whose efforts come from the user's torch function, which is compiled like a term."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from workbench.compiler.compiled import Compiled, prepare_all
from workbench.compiler.refusal import Refusal
from workbench.compiler.translation import Source
from workbench.runtime import activity
from workbench.runtime.buffers.attributes import AttributeState
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.capture.program import Stage
from workbench.runtime.context import Runtime
from workbench.utils.errors import ConfigError

_INPUTS = ("joint_pos", "joint_vel", "joint_pos_target", "joint_vel_target", "joint_effort_target")


class CustomDrive:
    def __init__(
        self,
        runtime: Runtime,
        asset: str,
        name: str,
        func: Callable[..., Any],
        joints: Sequence[int],
        data: dict[str, Buffer],
    ) -> None:
        self.name, self.func, self.label = f"{asset}/{name}", func, f"actuator '{name}'"
        self._runtime, self._stage_name, self._joints, self._data = runtime, f"{asset} actuator {name}", joints, data
        if hasattr(func, "__dict__") and not inspect.isroutine(func):
            runtime.buffers.attribute_states[f"{self.name}/"] = AttributeState(f"{self.name}/", func)
        sources = {"__call__": Source(self._compute, watched=(func,))}
        if hasattr(func, "reset"):
            sources["reset"] = Source(self._reset, masked=True, watched=(func.reset,))
        self.codes = {
            method: Compiled(runtime.buffers, runtime.random, self.label, f"{self.name}/{method}/", source)
            for method, source in (sources if getattr(func, "__warp_capturable__", True) else {}).items()
        }
        runtime.before_capture.append(partial(prepare_all, list(self.codes.values())))

    @property
    def refusal(self) -> Refusal | None:
        """Why it stays in torch, after tracing it if that is due."""
        if not self.codes:
            return Refusal("is marked @warp_capturable(False)")
        for code in () if activity.current.capturing else self.codes.values():
            code.refresh()
        return next((code.refusal for code in self.codes.values() if code.refusal is not None), None)

    def stage(self) -> Stage:
        return Stage(self._stage_name, "scene", self._run, capturable=self.refusal is None)

    def reset_stages(self, mask: Buffer) -> list[Stage]:
        stage = Stage("actuator reset", "scene", partial(self._run_reset, mask), capturable=self.refusal is None)
        return [stage] if hasattr(self.func, "reset") else []

    def _run(self) -> None:
        if not self._launched("__call__"):
            self._compute()

    def _run_reset(self, mask: Buffer) -> None:
        if not self._launched("reset", mask):
            self._reset(EnvMask(mask).ids)

    def _launched(self, method: str, mask: Buffer | None = None) -> bool:
        codes = self.codes.values()
        stayed = not codes or any(code.refusal for code in codes)
        launched = not stayed and self.codes[method].launch(mask and mask.array)
        if not stayed and any(code.refusal for code in codes):
            self._runtime.invalidate(f"{self.label} stays in torch", structural=False)
        return launched

    def _compute(self) -> None:
        with activity.running(self.label, stream_name=self.name), torch.no_grad():
            effort = self.func(*(self._data[field].torch[:, self._joints] for field in _INPUTS))
            shape = (self._runtime.num_envs, len(self._joints))
            if getattr(effort, "shape", None) != shape:
                raise ConfigError(f"Expected efforts of shape {shape}, got {getattr(effort, 'shape', effort)}.")
            self._data["computed_torque"].torch[:, self._joints] = effort.float()

    def _reset(self, env_ids: torch.Tensor) -> None:
        with activity.running(self.label, stream_name=self.name):
            self.func.reset(env_ids)  # type: ignore[attr-defined]
