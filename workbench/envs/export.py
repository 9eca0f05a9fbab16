"""Saving the whole captured step, so that Warp alone can replay it."""

from __future__ import annotations

import json
from pathlib import Path

import warp as wp

from workbench.envs.cfg import EnvCfg
from workbench.envs.internals import EnvInternals
from workbench.envs.outputs import observation_buffers
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.capture.program import Stage
from workbench.utils.errors import ConfigError, WorkbenchError
from workbench.utils.files import cause_of, write_atomically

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


def _outputs(buffers: Registry, with_final_obs: bool) -> dict[str, wp.array]:
    outputs = {"reward": buffers["reward/total"].array}
    outputs |= {name: wp.zeros(outputs["reward"].shape, dtype=wp.bool) for name in ("terminated", "truncated")}
    for name, buffer in observation_buffers(buffers).items():
        outputs[f"obs.{name}"] = buffer.array
        if with_final_obs:
            outputs[f"final_obs.{name}"] = buffers[f"observation/{name}.final"].array
    return outputs


def export_graph(internals: EnvInternals, cfg: EnvCfg, step_dt: float, path: str | Path) -> Path:
    """Write NAME.wrp, the folder NAME_modules and NAME.wrp.json, and return the first."""
    target = Path(path).expanduser()
    target = target if target.suffix == ".wrp" else target.with_name(f"{target.name}.wrp")
    buffers = internals.buffers
    inputs, outputs = {"action": buffers["action/input"].array}, _outputs(buffers, cfg.compute_final_obs)
    flags = [buffers[f"termination/{name}"].array for name in ("terminated", "time_outs")]
    flags += [outputs["terminated"], outputs["truncated"]]
    ends = Stage("ends", "scene", lambda: wp.launch(_ends, flags[0].shape, [bool(cfg.is_finite_horizon), *flags]))
    stages = [*internals.stages_without_probes(), ends]
    program = internals.new_program(lambda: stages)
    with internals.editable_sandbox():
        program.run()
    for stage in stages:
        state = internals.modes[stage.owner]
        if state.effective != "captured" or not stage.capturable:
            cause = state.reason or f"'{stage.name}' runs {state.effective if stage.capturable else 'in torch'}."
            raise ConfigError(f"Only a step that is one graph can be exported. {cause}")
    graph = program.record(tuple(stages), saveable=True)
    internals.synchronize()
    try:
        wp.capture_save(graph.handle, str(target), inputs=inputs, outputs=outputs)
    except (OSError, RuntimeError) as error:
        raise WorkbenchError(f"Cannot write '{target}': {cause_of(error)}.") from None
    about = {
        "format": FORMAT,
        "version": VERSION,
        "warp": wp.__version__,
        "device": str(internals.device).partition(":")[0],
    }
    about |= {"step": int(buffers["env/step_count"].tensor), "step_dt": step_dt}
    for side, arrays in (("inputs", inputs), ("outputs", outputs)):
        about[side] = {name: {"shape": a.shape, "dtype": a.dtype.__name__} for name, a in arrays.items()}
    write_atomically(f"{target}.json", json.dumps(about, indent=2).encode())
    return target
