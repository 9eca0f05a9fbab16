"""What `tools/isaaclab_golden --library` recorded from Isaac Lab, and the scene that its mocks stand for."""

import json

import numpy as np
import torch

import workbench as wb
from workbench import mdp

from support.paths import DATA

GOLDEN = json.loads((DATA / "isaaclab-3.0.0-library.json").read_text())


def same(actual, expected):
    """Isaac Lab keeps an inertia as 9 numbers, so only the first two axes and the count have to agree."""
    actual, expected = torch.as_tensor(actual).cpu().double().numpy(), np.array(expected, dtype=float)
    assert actual.shape == expected.shape or actual.shape == (*expected.shape[:2], 3, 3)
    np.testing.assert_allclose(actual.reshape(expected.shape), expected, rtol=1e-5, atol=2e-5)


def scene_cfg(**fields):
    patches = dict.fromkeys(("init_pos", "target"), wb.terrains.FlatPatchSamplingCfg(num_patches=1, patch_radius=0.1))
    tiles = {"flat": wb.terrains.MeshPlaneTerrainCfg(flat_patch_sampling=patches)}
    terrain = wb.TerrainCfg(terrain_type="generator", size=(2.0, 2.0), num_rows=3, num_cols=2, sub_terrains=tiles)
    drives = {"all": wb.ImplicitActuatorCfg(joint_names_expr="j[0-3]", stiffness=10.0, damping=1.0)}
    assets = {
        "robot": wb.ArticulationCfg(source=str(DATA / "golden-robot.xml"), actuators=drives),
        "object": wb.RigidObjectCfg(init_state=wb.InitialStateCfg(pos=(0.0, -1.0, 1.0))),
    }
    images = ["rgb", "normals", "distance_to_image_plane", "distance_to_camera", "semantic_segmentation"]
    sensors = {
        "scanner": wb.HeightScanSensorCfg(body_names="base", size=(0.2, 0.1)),
        "imu": wb.ImuCfg(body_names="arm"),
        "ee_frame": wb.FrameTransformerCfg(
            body_names="base", target_frames=[wb.FrameTransformerCfg.FrameCfg(body_names="toe")]
        ),
        "camera": wb.CameraCfg(body_names="base", width=3, height=2, data_types=images),
    }
    velocity, pose, times = mdp.UniformVelocityCommandCfg, mdp.UniformPoseCommandCfg, {"resampling_time_range": (9, 9)}
    return wb.ManagerBasedEnvCfg(
        sim=wb.SimCfg(dt=0.02, gravity=(0.0, 0.0, -9.81)),
        decimation=1,
        episode_length_s=4.0,
        scene=wb.SceneCfg(num_envs=3, terrain=terrain, assets=assets, sensors=sensors),
        observations={
            "policy": wb.ObservationGroupCfg(
                terms={"pos": wb.ObservationTermCfg(func=mdp.joint_pos)}, concatenate_terms=False
            )
        },
        commands={
            "base_velocity": velocity(ranges=velocity.Ranges(), **times),
            "goal": pose(body_name="toe", ranges=pose.Ranges(), **times),
        },
        **fields,
    )
