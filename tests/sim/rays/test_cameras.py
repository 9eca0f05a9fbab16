import numpy as np
import pytest
import torch
from ray_scenes import ROUGH, ZOO, mujoco_rays, put, rotated, scene_cfg, stir, thing

import workbench as wb
from workbench import mdp

from support.helpers import Obs, close, counting, group, python, step

EVERYTHING = ["rgb", "depth", "distance_to_image_plane", "distance_to_camera"]
EVERYTHING += ["semantic_segmentation", "instance_id_segmentation_fast"]
Offset = wb.CameraCfg.OffsetCfg
AHEAD = Offset(convention="world")
WALL = {"wall": thing("box", (0.2, 1.0, 0.5), (2.1, 0.0, 1.0))}
DEPTH = {"sensor_cfg": wb.SceneEntityCfg("camera")}


def camera(**fields):
    """Its focal length is 16 pixels."""
    lens = wb.PinholeCameraCfg(focal_length=10.0, horizontal_aperture=10.0, clipping_range=(0.01, 50.0))
    return wb.CameraCfg(
        **{"width": 16, "height": 12, "spawn": lens, "offset": AHEAD, "data_types": ["depth"], **fields}
    )


def image(env, data_type="depth", name="camera"):
    return env.scene[name].data.output[data_type].numpy().squeeze(-1 if data_type != "rgb" else ())


def test_depth_and_segmentation_are_what_rays_in_mujoco_hit(make, engine):
    lens = wb.PinholeCameraCfg(focal_length=8.0, vertical_aperture=12.0, clipping_range=(0.01, 40.0))
    shared = {"width": 45, "height": 30, "spawn": lens, "data_types": EVERYTHING, "targets": ["terrain", "zoo"]}
    above = Offset(pos=(-3.5, 0.2, 3.5), rot=(0.0, np.sin(0.35), 0.0, np.cos(0.35)), convention="world")
    sensors = {"riding": camera(**shared), "fixed": camera(asset_name=None, offset=above, **shared)}
    env = make(scene_cfg(sensors, {"zoo": wb.ArticulationCfg(source=ZOO)}, ROUGH, engine), 3)
    stir(env)
    step(env, 6)
    assert not env.scene["riding"].due.numpy().any()  # the kinematics after the resets find nothing new to render
    close(env.scene["fixed"].data.pos_w.torch - env.scene.env_origins, above.pos)
    close(env.scene["riding"].data.quat_w_world, env.scene["robot"].data.root_quat_w.torch)
    rows, columns = np.mgrid[:30, :45].reshape(2, -1) + 0.5
    for name, index in ((name, index) for name in sensors for index in range(3)):
        data = env.scene[name].data
        intrinsics = data.intrinsic_matrices.numpy()[index]
        close(intrinsics, [[45 * 8 / 20.955, 0, 22.5], [0, 20, 15], [0, 0, 1]])
        rays = np.stack([columns, rows, np.ones_like(rows)], axis=1) @ np.linalg.inv(intrinsics).T
        stretch = np.linalg.norm(rays, axis=1)
        directions = rotated(data.quat_w_ros.numpy()[index], rays / stretch[:, None])
        distances, bodies = mujoco_rays(env, index, data.pos_w.numpy()[index], directions)
        assert len(set(bodies)) >= 3
        close(image(env, "distance_to_camera", name)[index].ravel(), distances, atol=3e-4)
        for data_type in ("depth", "distance_to_image_plane"):
            close(image(env, data_type, name)[index].ravel(), distances / stretch, atol=3e-4)
        of_assets = [{"class": body.partition("/")[0]} for body in bodies]
        for data_type, expected in zip(EVERYTHING[-2:], (of_assets, list(bodies)), strict=True):
            labels = data.info[data_type]["idToLabels"]
            assert [labels[number] for number in image(env, data_type, name)[index].ravel()] == expected


def test_a_wall_has_its_depth_and_its_place_in_the_image_in_every_convention(make):
    turns = {"world": (0, 0, 0, 1), "ros": (0.5, -0.5, 0.5, -0.5), "opengl": (0.5, -0.5, -0.5, 0.5)}
    sensors = {name: camera(offset=Offset(rot=rot, convention=name), targets="wall") for name, rot in turns.items()}
    sensors |= {name: camera(depth_clipping_behavior=name, targets="wall") for name in ("max", "zero")}
    for name, clipping_range in {"short": (0.01, 1.9), "long": (2.05, 9.0)}.items():
        sensors[name] = camera(spawn=wb.PinholeCameraCfg(clipping_range=clipping_range), targets="wall")
    env = make(scene_cfg(sensors, WALL), 2)
    put(env, "wall", pos=(2.1, 0.25, 1.25))  # to the left and up
    wall = np.zeros((12, 16), bool)
    wall[2:6, 2:10] = True
    for name, elsewhere in {**dict.fromkeys(turns, np.inf), "max": 50.0, "zero": 0.0}.items():
        close(image(env, name=name), np.where(wall, 2.0, elsewhere))
    assert np.isinf(image(env, name="short")).all() and np.isinf(image(env, name="long")).all()
    for name, rot in turns.items():
        close(np.abs(getattr(env.scene["ros"].data, f"quat_w_{name}").numpy() @ rot), 1.0)


def test_a_camera_sees_visual_shapes_in_their_colours_and_out_of_its_housing(make):
    corners = " ".join(f"{x} {y} {z}" for x in (-0.2, 0.2) for y in (-0.2, 0.2) for z in (-0.2, 0.2))
    visual = 'contype="0" conaffinity="0"'
    source = f"""<mujoco><asset><mesh name="case" vertex="{corners}"/><material name="lime" rgba="0 1 0 1"/></asset>
      <worldbody><body name="head" pos="0 0 1"><freejoint/><geom size="0.1" group="3"/>
        <geom type="mesh" mesh="case" {visual}/><geom type="box" size="0.3 0.3 0.3" {visual}/>
        <geom type="box" pos="3 0 0" size="1 9 9" group="3"/>
        <geom type="mesh" mesh="case" pos="1.2 0.3 0" material="lime" {visual}/>
        <geom pos="3 -0.75 0" size="0.5" rgba="1 0 0 1" {visual}/>
      </body></worldbody></mujoco>"""
    ray = wb.GridPatternCfg(resolution=1.0, size=(0.0, 0.0), direction=(1.0, 0.0, 0.0))
    sensors = {
        "camera": camera(data_types=["rgb", "depth"], background_color=(0.0, 0.0, 1.0)),
        "ray": wb.RayCasterCfg(pattern_cfg=ray, targets="robot"),
    }
    env = make(scene_cfg(sensors, {"robot": wb.ArticulationCfg(source=source)}), 1)
    colors, depths = image(env, "rgb")[0], image(env)[0]
    assert colors.dtype == np.uint8 and colors[0, 8].tolist() == [0, 0, 255]
    assert (colors[5, 3] > 100).tolist() == [False, True, False] and depths[5, 3] == pytest.approx(1.0, abs=1e-5)
    assert (colors[5, 12] > 100).tolist() == [True, False, False]
    assert colors[4, 12, 0] > colors[7, 12, 0] > 0  # the ball is lit from above
    close(depths[11, 15], 16.0 / 5.5)  # the ground
    close(env.scene["ray"].data.ray_distances, 2.0)  # the collision shape, which the camera looks through


def test_images_follow_writes_resets_and_snapshots_in_every_mode(make, mode):
    env = make(scene_cfg({"camera": camera()}, WALL, episode_length_s=0.04), 2, modes=mode)
    env.termination_manager.add_term("time_out", wb.TerminationTermCfg(func=mdp.time_out, time_out=True))

    def ahead():
        return image(env)[:, 5, 8]

    put(env, pos=(0.5, 0.0, 1.0), env_ids=[1])
    close(ahead(), [2.0, 1.5])
    env.scene["wall"].write_root_velocity_to_sim_index(root_velocity=[10.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    env.episode_length_buf[0] = 1
    step(env, 2)
    start = env.snapshot()
    close(ahead(), [2.2, 1.7])
    step(env)
    close(ahead(), [2.0, 1.8])
    assert env.scene["camera"].due.numpy().tolist() == [True, False]  # only the env that was reset is rendered twice
    env.restore(start)
    close(ahead(), [2.2, 1.7])


def test_the_image_terms_normalise_as_in_isaac_lab_and_stay_finite(make, mode, device):
    params = {
        "rgb": (mdp.image_rgb, {}),
        "shifted": (mdp.image_rgb, {"mean": 0.5, "channel_first": True}),
        "bytes": (mdp.image_rgb, {"normalize": False}),
        "depth": (mdp.image_depth, {"invalid_value": 7.0}),
        "scaled": (mdp.image_depth, {"max_depth": 4.0, "data_type": "distance_to_camera"}),
        "squashed": (mdp.image_depth, {"tanh_scale": 2.0, "channel_first": True}),
        "metres": (mdp.image_depth, {"normalize": False}),
        "labels": (mdp.image_segmentation, {}),
    }
    terms = {name: Obs(func=func, params=DEPTH | own) for name, (func, own) in params.items()}
    observations = {"policy": wb.ObservationGroupCfg(terms=terms, concatenate_terms=False)}
    env = make(scene_cfg({"camera": camera(data_types=EVERYTHING)}, WALL, observations=observations), 2, modes=mode)
    put(env, rpy=(0.3, 0.2, 0.1), env_ids=[1])
    watch, seen = wb.NanWatch(env), step(env, 2)[0]["policy"]
    output = {name: buffer.torch.float() for name, buffer in env.scene["camera"].data.output.items()}
    rgb, depth = output["rgb"] / 255.0, output["depth"]
    assert depth.isinf().any() and output["semantic_segmentation"].unique().tolist() == [0, 1, 3]
    expected = {
        "rgb": rgb - rgb.mean(dim=(1, 2), keepdim=True),
        "shifted": rgb.permute(0, 3, 1, 2) - 0.5,
        "bytes": output["rgb"],
        "depth": depth.nan_to_num(posinf=7.0),
        "scaled": output["distance_to_camera"].nan_to_num(posinf=0.0).clamp(max=4.0) / 4.0,
        "squashed": (depth.nan_to_num(posinf=0.0) / 2.0).tanh().permute(0, 3, 1, 2) - 0.5,
        "metres": depth.nan_to_num(posinf=50.0),
        "labels": output["semantic_segmentation"],
    }
    torch.testing.assert_close(seen, expected, atol=1e-5, rtol=1e-5)
    assert watch.report() is None
    if mode == "captured":
        watch.close()
        edited = terms["shifted"].replace(params=terms["shifted"].params | {"mean": 0.25})
        env.observation_manager.set_term_cfg("policy/shifted", edited)
        with counting(device) as counts:
            seen = step(env)[0]["policy"]
        assert (counts["graphs"], counts["kernels"], counts["syncs"]) == (1, 0, 0)
        close(seen["shifted"], expected["shifted"] + 0.25)


def test_a_users_term_that_reads_some_pixels_is_compiled(make):
    def middle(env):
        output = env.scene["camera"].data.output
        return torch.cat(
            [output["depth"].torch[:, 5, 8], output["semantic_segmentation"].torch[:, 5, 8].float()], dim=1
        )

    env = make(scene_cfg({"camera": camera(data_types=EVERYTHING)}, WALL, observations=group(middle=Obs(func=middle))))
    close(step(env, 2)[0]["policy"], [2.0, 3.0])
    assert [row["form"] for row in env.explain().rows()] == ["compiled"]


REPLAY = """
import numpy as np, warp as wp
graph = wp.capture_load("step.wrp", device="{device}")
wp.capture_launch(graph)
graph.get_param("obs.policy", seen := wp.zeros((2, 192), dtype=float, device="{device}"))
np.save("seen.npy", seen.numpy())
"""


def test_a_saved_graph_takes_the_meshes_along(make, tmp_path, device):
    sensors = {"camera": camera(offset=Offset(rot=(0.0, 0.1, -0.47, 0.88), convention="world"), data_types=EVERYTHING)}
    observations = group(depth=Obs(func=mdp.image_depth, params=DEPTH))
    env = make(scene_cfg(sensors, {"zoo": wb.ArticulationCfg(source=ZOO)}, ROUGH, "warp", observations=observations), 2)
    env.scene["robot"].write_root_velocity_to_sim_index(root_velocity=[5.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    env.export_graph(tmp_path / "step")
    python("-c", REPLAY.format(device=device), cwd=tmp_path)
    close(np.load(tmp_path / "seen.npy"), step(env)[0]["policy"].flatten(1), atol=1e-4)
    assert {1, 4} <= set(image(env, "instance_id_segmentation_fast").ravel())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"width": 0}, "from 1 to 2048, got 0 x 12"),
        ({"height": 10**9}, "from 1 to 2048"),
        ({"width": 64.0}, "whole numbers"),
        (
            {"data_types": ["motion_vectors"]},
            "Unknown data type 'motion_vectors'.* Known: rgb, normals, distance_to_image_plane",
        ),
        ({"data_types": "rgb"}, "data_types must list some of rgb"),
        ({"body_names": "head"}, "The names are: object"),
        ({"asset_name": "rob"}, "Did you mean 'robot'"),
        ({"asset_name": None, "body_names": "object"}, "takes no body_names"),
        ({"targets": ["cube"]}, "Known: terrain, robot"),
        ({"offset": Offset(convention="usd")}, "Known: ros, opengl, world"),
        ({"offset": Offset(rot=(0, 0, 0, 0))}, "not zero"),
        ({"depth_clipping_behavior": "min"}, "Known: none, max, zero"),
        ({"spawn": wb.PinholeCameraCfg(focal_length=0.0)}, "focal_length must be above 0"),
        ({"spawn": wb.PinholeCameraCfg(clipping_range=(1.0, 1.0))}, "far end of clipping_range"),
        ({"background_color": (0, 0, 255)}, "from 0 to 1"),
    ],
)
def test_a_wrong_camera_is_refused(make, fields, message):
    with pytest.raises(wb.ConfigError, match=f"Sensor 'camera': .*{message}"):
        make(scene_cfg({"camera": camera(**fields)}))


def test_an_image_term_names_what_the_camera_lacks(make):
    env = make(scene_cfg({"camera": camera()}, observations=group(z=Obs(func=mdp.base_pos_z))), 1)
    for func, params, message in (
        (mdp.image_rgb, {}, "has no 'rgb'. Its data_types are: depth"),
        (mdp.image_depth, {"data_type": "rgb"}, "Known: distance_to_image_plane, depth"),
        (mdp.image_depth, {"data_type": "depth", "max_depth": 1.0, "tanh_scale": 1.0}, "not both"),
        (mdp.image_depth, {"sensor_cfg": wb.SceneEntityCfg("robot")}, "Unknown camera 'robot'. Known: camera"),
    ):
        with pytest.raises(wb.ConfigError, match=message):
            env.observation_manager.add_term("policy/image", Obs(func=func, params=DEPTH | params))


def test_the_timeline_and_a_recording_keep_no_images_for_each_step_and_a_replay_brings_them_back(make, tmp_path):
    observations = group(z=Obs(func=mdp.base_pos_z))
    observations["vision"] = wb.ObservationGroupCfg(terms={"depth": Obs(func=mdp.image_depth, params=DEPTH)})
    sensors = {"camera": camera(width=64, height=64, data_types=["distance_to_image_plane"])}
    env = make(scene_cfg(sensors, WALL, observations=observations), 32)
    env.scene["wall"].write_root_velocity_to_sim_index(root_velocity=[1.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    timeline, frame = wb.Timeline(env), 32 * 64 * 64 * 4
    step(env, 40)
    # The one snapshot has the image and the observation.
    assert timeline.stores("observation/policy.output") and timeline.nbytes < 4 * frame
    with timeline.replay(20).visit() as there:
        close(image(there, "distance_to_image_plane")[:, 31, 31], 2.2)
    assert timeline.save(tmp_path / "run.h5").stat().st_size < 4 * frame
    reading = wb.inspect_buffers(env, "camera/")["camera/distance_to_image_plane"]
    assert reading.non_finite > 0 and 2.0 < reading.minimum < reading.maximum <= 50.0
