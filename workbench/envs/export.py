"""Saving the whole captured step, so that Warp alone can replay it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import warp as wp

from workbench.runtime.errors import ConfigError, WorkbenchError
from workbench.runtime.files import cause_of, write_atomically
from workbench.runtime.program import Program, Stage

if TYPE_CHECKING:
    from workbench.envs.base import Env

FORMAT, VERSION = "warp-workbench graph", 1


@wp.kernel
def _ends(
    finite_horizon: bool,
    failed: wp.array[wp.bool],
    timed_out: wp.array[wp.bool],
    terminated: wp.array[wp.bool],
    truncated: wp.array[wp.bool],
) -> None:
    i = wp.tid()
    terminated[i] = failed[i] or (finite_horizon and timed_out[i])
    truncated[i] = timed_out[i] and not finite_horizon


def _outputs(env: Env) -> dict[str, wp.array]:
    outputs = {"reward": env._reward.array}
    outputs |= {name: wp.zeros(env.num_envs, dtype=wp.bool) for name in ("terminated", "truncated")}
    for name, buffer in env.observation_buffers().items():
        outputs[f"obs.{name}"] = buffer.array
        if env.compute_final_obs:
            outputs[f"final_obs.{name}"] = env.buffers[f"observation/{name}.final"].array
    return outputs


def export_graph(env: Env, path: str | Path) -> Path:
    """Write NAME.wrp, the folder NAME_modules and NAME.wrp.json, and return the first."""
    target = Path(path).expanduser()
    target = target if target.suffix == ".wrp" else target.with_name(f"{target.name}.wrp")
    inputs, outputs = {"action": env._input.array}, _outputs(env)
    flags = [env._terminated.array, env._time_outs.array, outputs["terminated"], outputs["truncated"]]
    ends = Stage("ends", "scene", lambda: wp.launch(_ends, env.num_envs, [bool(env.cfg.is_finite_horizon), *flags]))
    stages = [*env.stages_without_probes(), ends]
    program = Program(env._runtime, lambda: stages, env.scene.settle)
    with env.excursion():
        program.run()
    for stage in stages:
        state = env.modes[stage.owner]
        if state.effective != "captured" or not stage.capturable:
            cause = state.reason or f"'{stage.name}' runs {state.effective if stage.capturable else 'in torch'}."
            raise ConfigError(f"Only a step that is one graph can be exported. {cause}")
    graph = program.record(tuple(stages), saveable=True)
    env._runtime.synchronize()
    try:
        wp.capture_save(graph.handle, str(target), inputs=inputs, outputs=outputs)
    except (OSError, RuntimeError) as error:
        raise WorkbenchError(f"Cannot write '{target}': {cause_of(error)}.") from None
    about = {"format": FORMAT, "version": VERSION, "warp": wp.__version__, "device": env.device.partition(":")[0]}
    about |= {"step": env.common_step_counter, "step_dt": env.step_dt}
    for side, arrays in (("inputs", inputs), ("outputs", outputs)):
        about[side] = {name: {"shape": a.shape, "dtype": a.dtype.__name__} for name, a in arrays.items()}
    write_atomically(f"{target}.json", json.dumps(about, indent=2).encode())
    return target
