"""A scene with every kind of shape, and MuJoCo's own rays through it."""

import mujoco
import numpy as np
import torch

import workbench as wb
from workbench import math

# An L-shaped prism, so that its faces differ from its hull.
_OUTLINE = [(0, 0), (0.8, 0), (0.8, 0.3), (0.3, 0.3), (0.3, 0.8), (0, 0.8)]
_CAP = [(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)]
_FACES = [(a, c, b) for a, b, c in _CAP] + [(a + 6, b + 6, c + 6) for a, b, c in _CAP]
_FACES += [face for a in range(6) for b in [(a + 1) % 6] for face in ((a, b, b + 6), (a, b + 6, a + 6))]
_VERTICES = " ".join(f"{x} {y} {z}" for z in (0, 0.5) for x, y in _OUTLINE)
# With the beads, there are more shapes than one integer has bits.
_BEADS = "".join(f'<geom size="0.12" pos="{2.5 * np.cos(k)} {2.5 * np.sin(k)} {k / 40}"/>' for k in range(34))
ZOO = f"""
<mujoco>
  <asset>
    <mesh name="ell" vertex="{_VERTICES}" face="{" ".join(str(k) for face in _FACES for k in face)}"/>
    <hfield name="bump" nrow="2" ncol="3" size="0.6 0.4 0.5 0.1" elevation="0 1 0.3 0.2 0.6 0"/>
  </asset>
  <worldbody>
    <geom type="box" pos="0 3.5 1" size="1 0.1 0.8"/>
    <geom type="hfield" hfield="bump" pos="0 -3.2 0.5"/>
    <body name="wheel" pos="0 0 1">
      <joint name="spin" axis="0.2 0 1"/>
      <geom type="box" pos="1.5 0 0" size="0.2 0.3 0.4" euler="10 20 30" rgba="1 0 0 1"/>
      <geom type="sphere" pos="0.8 1.3 0" size="0.35"/>
      <geom type="capsule" pos="-0.8 1.3 0" size="0.2 0.3" euler="50 20 0"/>
      <geom type="cylinder" pos="-1.5 0 0" size="0.3 0.2" euler="20 60 0"/>
      <body name="rim">
        <joint name="nod" axis="0 1 0"/>
        <geom type="ellipsoid" pos="-0.8 -1.3 0" size="0.2 0.3 0.45" euler="40 0 20"/>
        <geom type="mesh" mesh="ell" pos="0.8 -1.5 -0.2" euler="30 10 70"/>
        {_BEADS}
      </body>
    </body>
  </worldbody>
</mujoco>"""
ROUGH = wb.TerrainCfg(
    terrain_type="generator", size=(4.0, 4.0), num_rows=2, num_cols=5, border_width=1.0, resolution=0.2
)


def scene_cfg(sensors, assets=None, terrain=wb.TerrainCfg(), engine="auto", **fields):  # noqa: B008
    """The sensors ride on 'robot', a small box that floats a metre up. Nothing falls or touches."""
    probe = wb.RigidObjectCfg(size=(0.1, 0.1, 0.1), init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 1.0)))
    scene = wb.SceneCfg(terrain=terrain, assets={"robot": probe, **(assets or {})}, sensors=sensors)
    sim = wb.SimCfg(dt=0.01, gravity=(0.0, 0.0, 0.0), contacts=False, engine=engine)
    return wb.ManagerBasedEnvCfg(sim=sim, scene=scene, **fields)


def thing(shape, size, pos):
    return wb.RigidObjectCfg(shape=shape, size=size, init_state=wb.InitialStateCfg(pos=pos))


def put(env, asset="robot", pos=(0.0, 0.0, 1.0), rpy=(0.0, 0.0, 0.0), env_ids=None):
    """`pos` is measured from each env's origin."""
    origins = env.scene.env_origins[slice(None) if env_ids is None else env_ids]
    turn = math.quat_from_euler_xyz(*torch.tensor(rpy)[:, None]).to(env.device).expand(len(origins), 4)
    pose = torch.cat([origins + torch.tensor(pos, device=env.device), turn], dim=1)
    env.scene[asset].write_root_pose_to_sim_index(root_pose=pose, env_ids=env_ids)


def stir(env):
    """Set the probe and the zoo moving, differently in each env."""
    noise = torch.randn(env.num_envs, 8, generator=torch.Generator().manual_seed(0)).to(env.device)
    velocity = noise[:, :6] * torch.tensor([1.0, 1.0, 1.0, 8.0, 8.0, 8.0], device=env.device)
    env.scene["robot"].write_root_velocity_to_sim_index(root_velocity=velocity)
    env.scene["zoo"].write_joint_velocity_to_sim_index(velocity=noise[:, 6:] * torch.tensor([20.0, 3.0]).to(env.device))


def mujoco_rays(env, index, starts, directions):
    """For rays in the world: the distance, which is infinite for a miss, and the name of the body that is hit."""
    model, data = env.scene.to_mujoco(index)
    starts = np.broadcast_to(starts - env.scene.env_origins[index].cpu().numpy(), directions.shape)
    geom, probe, distances, bodies = np.zeros(1, np.int32), model.body("robot/object").id, [], []
    for start, direction in zip(starts.astype(float), directions.astype(float), strict=True):
        distance = mujoco.mj_ray(model, data, start, direction, None, True, probe, geom)
        body = model.body(model.geom_bodyid[geom[0]]).name
        distances.append(np.inf if distance < 0 else distance)
        bodies.append("BACKGROUND" if distance < 0 else "terrain" if body in ("world", "terrain/tiles") else body)
    return np.array(distances), np.array(bodies)


def rotated(quat, vectors):
    matrix = np.zeros(9)
    mujoco.mju_quat2Mat(matrix, np.roll(quat, 1).astype(float))
    return vectors @ matrix.reshape(3, 3).T
