"""Filming a policy with a ray-traced camera, which needs no display."""

import io
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from workbench.envs.base import Env
from workbench.rl.evaluation.trials import begin
from workbench.rl.policies.selection import Actor, NamedPolicy
from workbench.sim.cfg.rays import CameraCfg
from workbench.sim.disturbances import main_asset
from workbench.tasks.registry import make
from workbench.utils.extras import needs_extra
from workbench.utils.files import write_atomically

with needs_extra("video", "av"):
    import av

_SECONDS, _FRAMES_PER_SECOND, _WIDTH, _HEIGHT = 10.0, 25.0, 640, 400
_SENSOR = "video_camera"
# From the subject to the camera, in units of the subject's radius.
_STANDPOINT = np.array([2.3, -3.0, 1.3])
# The camera takes about this long to catch up with a robot that has a moving base [s]. It never trails a fast one by
# more than this share of its radius.
_LAG, _TRAIL = 0.15, 0.25


def _subject(env: Env) -> tuple[np.ndarray, float]:
    """The middle, from the env's origin, and the radius of all that can move."""
    model, data = env.scene.to_mujoco(0)
    moving = model.body_treeid[model.geom_bodyid] >= 0
    if not moving.any():
        return np.zeros(3), 1.0
    places, sizes = data.geom_xpos[moving], model.geom_rbound[moving, None]
    low, high = (places - sizes).min(axis=0), (places + sizes).max(axis=0)
    return (low + high) / 2.0, float((high - low).max()) / 2.0


def _film(env: Env, actor: Actor, container: Any) -> None:
    every = max(round(1.0 / _FRAMES_PER_SECOND / env.step_dt), 1)
    rate = Fraction(1.0 / (every * env.step_dt)).limit_denominator(1000)
    stream = container.add_stream("libx264", rate, {"crf": "20"}, width=_WIDTH, height=_HEIGHT, pix_fmt="yuv420p")
    robot, (middle, radius), camera = main_asset(env.scene), _subject(env), env.scene[_SENSOR]
    carrier = robot.data.root_link_pos_w if robot.base != "fixed" else None
    target = middle + env.scene.env_origins[0].cpu().numpy()
    offset = 0.0 if carrier is None else target - carrier.numpy()[0]
    radius *= 1.0 if robot.base == "floating" else 1.3  # an arm needs room to reach
    for _ in tqdm(range(max(round(_SECONDS * rate), 1)), "video", unit="frame", leave=False, delay=1.0, disable=None):
        wanted = np.nan_to_num(target if carrier is None else carrier.numpy()[0] + offset)
        behind = (wanted - target) * max(1.0 - 1.0 / (_LAG * rate), 0.0)
        target = wanted - behind / max(float(np.linalg.norm(behind)) / (_TRAIL * radius), 1.0)
        with env.internals.scope():
            image = camera.picture(target + radius * _STANDPOINT, target)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        for _ in range(every):
            env.step(actor())
    container.mux(stream.encode())


def write_video(cfg: Any, policy: NamedPolicy, path: Path, device: Any, seed: int) -> None:
    """One env in real time, through its resets."""
    cfg = cfg.replace()
    # With such a period, a step takes pictures only at resets.
    cfg.scene.sensors[_SENSOR] = CameraCfg(asset_name=None, width=_WIDTH, height=_HEIGHT, update_period=2.0 * _SECONDS)
    with make(cfg, num_envs=1, device=device, seed=seed) as env:
        actor, data = Actor(env, policy), io.BytesIO()
        begin(env, seed)
        with av.open(data, "w", format="mp4") as container:
            _film(env, actor, container)
    write_atomically(path, data.getvalue())
