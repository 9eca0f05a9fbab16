"""Whatever is wrong with a file, its reader gives a result or a clear error, within the caps on time and memory."""

import shutil
import warnings
from functools import partial
from random import Random

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image
from spoiling import in_bytes, in_json, in_tensors, in_xml, in_yaml

import workbench as wb

from support.limits import capped_by_the_system
from support.paths import DATA

MJCF = """<mujoco>
  <compiler angle="radian" meshdir="."/><option timestep="0.004" iterations="20" gravity="0 0 -9"/>
  <default><default class="leg"><joint range="-1 1" damping="0.1" armature="0.01"/></default></default>
  <asset><mesh name="block" file="block.stl" scale="1 1 1"/></asset>
  <worldbody><geom name="floor" type="plane" size="1 1 1" friction="0.9"/>
    <body name="hull" pos="0 0 0.4" quat="1 0 0 0"><freejoint/><geom type="mesh" mesh="block"/><site name="imu"/>
      <body name="left" pos="0 0.1 0" childclass="leg"><joint name="a" axis="0 1 0" ref="0.1"/>
        <geom name="shin" type="capsule" fromto="0 0 0 0 0 -0.3" size="0.02"/></body>
      <body name="right" pos="0 -0.1 0"><joint name="b" type="slide" class="leg"/>
        <inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/><geom size="0.03" pos="0 0 -0.3"/></body>
  </body></worldbody>
  <contact><pair geom1="floor" geom2="shin"/></contact>
  <equality><joint joint1="a" joint2="b" active="false"/></equality>
  <tendon><fixed name="both"><joint joint="a" coef="1"/></fixed></tendon>
  <actuator><position joint="a" kp="20" forcerange="-5 5"/><motor tendon="both" gear="2" ctrlrange="-1 1"/></actuator>
  <sensor><gyro site="imu"/></sensor><keyframe><key name="home" qpos="0 0 0.4 1 0 0 0 0.2 0"/></keyframe>
</mujoco>"""
INERTIAL = '<inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>'
URDF = f"""<robot name="walker">
  <link name="hull">{INERTIAL}<collision><geometry><mesh filename="block.stl" scale="1 1 1"/></geometry></collision>
    <visual><geometry><box size="0.1 0.1 0.1"/></geometry><material name="m"><color rgba="1 0 0 1"/></material></visual>
  </link>
  <link name="leg">{INERTIAL}<collision><geometry><cylinder radius="0.02" length="0.2"/></geometry></collision></link>
  <link name="toe">{INERTIAL}<collision><geometry><sphere radius="0.03"/></geometry></collision></link>
  <joint name="hip" type="revolute"><parent link="hull"/><child link="leg"/><origin xyz="0 0 -0.2" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="5" velocity="9"/>
    <dynamics damping="0.1" friction="0"/></joint>
  <joint name="curl" type="continuous"><parent link="leg"/><child link="toe"/><origin xyz="0 0 -0.2"/>
    <mimic joint="hip" multiplier="2" offset="0"/></joint>
</robot>"""
# An env and a trainer reserve far more address space than a reader alone, for their arenas and their threads.
MOST_BYTES = 2**31
SWEEP = {"vary": {"rewards.alive.weight": [1, 2]}, "iterations": 3, "device": "cpu", "episodes": 0, "resume": True}


def write_samples(folder):
    (folder / "robot.xml").write_text(MJCF)
    (folder / "robot.urdf").write_text(URDF)
    (folder / "collada.urdf").write_text(URDF.replace("block.stl", "block.dae"))
    for suffix in ("stl", "dae", "obj", "ply", "glb"):
        trimesh.creation.box((0.3, 0.2, 0.1)).export(folder / f"block.{suffix}")
    np.save(folder / "map.npy", heights := np.linspace(0.0, 0.2, 64).reshape(8, 8))
    for suffix in ("png", "tif"):
        Image.fromarray((1000 * heights).astype(np.uint8)).save(folder / f"map.{suffix}")
    shutil.copytree(DATA / "run-v2", folder / "run")
    shutil.copytree(DATA / "sweep-v1", folder / "sweep")
    shapes = {"mlp.0.weight": (3, 4), "mlp.0.bias": (3,), "mlp.2.weight": (1, 3), "mlp.2.bias": (1,), "std": (1,)}
    shapes |= {"obs_normalizer._mean": (1, 4), "obs_normalizer._std": (1, 4)}
    (folder / "theirs" / "params").mkdir(parents=True)
    (folder / "theirs" / "params" / "agent.yaml").write_text("clip_actions: 2.0\nactor: {activation: elu, dims: [3]}\n")
    actor = {name: torch.ones(shape) for name, shape in shapes.items()}
    torch.save({"actor_state_dict": actor, "iter": 1}, folder / "theirs" / "model_1.pt")


def simulate(cfg):
    with wb.make(cfg, num_envs=1, device="cpu", modes="stable") as env:
        env.reset()
        env.step(torch.zeros(1, env.action_dim))


def robot(name, folder):
    simulate(wb.task_from_robot(folder / name))


def ground(name, folder):
    is_map, kinds = name.startswith("map"), wb.terrains
    kind = (
        kinds.HeightMapTerrainCfg(source=folder / name) if is_map else kinds.MeshFileTerrainCfg(mesh_path=folder / name)
    )
    terrain = wb.TerrainCfg(
        terrain_type="generator", sub_terrains={"own": kind}, num_rows=1, num_cols=1, size=(2.0, 2.0)
    )
    cfg = wb.task_cfg("Cartpole").replace(rewards={}, events={})
    cfg.scene.terrain = terrain
    simulate(cfg)


def policy(name, folder):
    loaded = wb.load_policy(folder / name)
    assert loaded({"policy": torch.ones(1, len(loaded.mean))}).isfinite().all()


def resume(folder):
    wb.train("Cartpole", 3, log_dir=folder / "run", resume=True, device="cpu")


def resume_sweep(folder):
    cfg = wb.task_cfg("Cartpole")
    cfg.agent.hidden, cfg.agent.num_steps_per_env = (8, 8), 8
    wb.sweep(cfg, log_dir=folder / "sweep", **SWEEP)


def compare(folder):
    str(wb.compare(folder / "sweep", episodes=0))


FIRST = "sweep/00_alive.weight=1"
# The file, how to spoil it, what reads it, and how many seeds to try.
CASES = [
    ("robot.xml", in_xml, partial(robot, "robot.xml"), 20),
    ("robot.urdf", in_xml, partial(robot, "robot.urdf"), 20),
    ("block.stl", in_bytes, partial(robot, "robot.xml"), 5),
    ("block.dae", in_bytes, partial(robot, "collada.urdf"), 5),
    *((name, in_bytes, partial(ground, name), 5) for name in ("block.obj", "block.ply", "block.glb")),
    *((name, in_bytes, partial(ground, name), 5) for name in ("map.npy", "map.png", "map.tif")),
    ("theirs/model_1.pt", in_tensors, partial(policy, "theirs"), 40),
    ("theirs/params/agent.yaml", in_yaml, partial(policy, "theirs"), 40),
    ("run/checkpoint_2.pt", in_bytes, partial(policy, "run"), 40),
    ("run/checkpoint_2.pt", in_tensors, resume, 10),
    ("run/resume.pt", in_tensors, resume, 10),
    ("sweep/sweep.json", in_json, resume_sweep, 5),
    ("sweep/resume_00_alive.weight=1.pt", in_tensors, resume_sweep, 4),
    (f"{FIRST}/run.yaml", in_yaml, compare, 5),
    (f"{FIRST}/config.yaml", in_yaml, compare, 5),
    (f"{FIRST}/checkpoint_2.pt", in_tensors, compare, 5),
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    write_samples(folder := tmp_path_factory.mktemp("samples"))
    return folder


@pytest.mark.parametrize(
    ("file", "spoil", "read", "seeds"), CASES, ids=[f"{file}-{spoil.__name__}" for file, spoil, *_ in CASES]
)
def test_a_spoilt_file_gives_a_result_or_a_clear_error(samples, tmp_path, file, spoil, read, seeds):
    read(shutil.copytree(samples, tmp_path / "whole"))  # the sample itself has to work
    for seed in range(seeds):
        folder = shutil.copytree(samples, tmp_path / str(seed))
        print(seed, spoil(Random(seed), folder / file))
        try:
            with capped_by_the_system(MOST_BYTES), warnings.catch_warnings(action="ignore"):
                read(folder)
        except wb.WorkbenchError as error:
            assert len(str(error).split()) > 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('name="curl"', 'name=""', "a joint without a name"), ('scale="1 1 1"', 'scale="nan 1 1"', "not a finite number")],
)
def test_a_urdf_with_a_nameless_joint_or_a_nan_scale_is_refused_by_name(samples, tmp_path, old, new, cause):
    (shutil.copytree(samples, tmp_path / "own") / "robot.urdf").write_text(URDF.replace(old, new))
    with pytest.raises(wb.ConfigError, match=rf"robot\.urdf' has .*{cause}"):
        robot("robot.urdf", tmp_path / "own")


def test_one_changed_bit_in_a_checkpoints_weights_is_noticed(tmp_path):
    data = bytearray((file := DATA / "run-v2" / "checkpoint_2.pt").read_bytes())
    data[data.index(wb.load_policy(file).layers[0][0].numpy().tobytes())] ^= 1
    (tmp_path / "flipped.pt").write_bytes(data)
    with pytest.raises(wb.ConfigError, match=r"flipped\.pt' is damaged"):
        wb.load_policy(tmp_path / "flipped.pt")


def test_rsl_rls_weights_may_have_any_precision_but_have_to_be_finite(samples, tmp_path):
    file, ones = shutil.copytree(samples, tmp_path / "own") / "theirs" / "model_1.pt", {"policy": torch.ones(1, 4)}
    actor, expected = torch.load(file)["actor_state_dict"], wb.load_policy(file)(ones)
    torch.save({"actor_state_dict": {name: values.double() for name, values in actor.items()}}, file)
    assert torch.equal(wb.load_policy(file)(ones), expected)
    torch.save({"actor_state_dict": actor | {"mlp.0.bias": torch.full((3,), torch.nan)}}, file)
    with pytest.raises(wb.ConfigError, match=r"'mlp\.0\.bias' is not finite"):
        wb.load_policy(file)
