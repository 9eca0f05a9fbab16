"""In Chromium: the 3D view draws sensors and each env's own objects, and camera images are those of the moment."""

import io

import numpy as np
import pytest

pytest.importorskip("panel")
from PIL import Image

import workbench as wb

from support.browser import click, expect, named, type_into
from support.live import eventually

CAMERA = "<b>eye"


def sensing_box():
    """A box on the ground looks along x at a wall, which is red and thin in env 0, and green and thick in env 1."""
    frames = {"tip": wb.FrameCfg(body="object", pos=(0.2, 0.0, 0.0))}
    box = wb.RigidObjectCfg(size=(0.4,) * 3, init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 0.2)), frames=frames)
    wall = wb.RigidObjectCfg(
        size=[(0.2, 0.8, 0.6), (0.6, 0.8, 1.2)],
        color=[(1.0, 0.0, 0.0), (0.0, 1.0, 0.0)],
        motion="kinematic",
        init_state=wb.InitialStateCfg(pos=(0.8, 0.0, 0.3)),
    )
    on, ahead = {"body_names": "object"}, wb.CameraCfg.OffsetCfg(convention="world")
    lidar = wb.LidarPatternCfg(
        channels=2, vertical_fov_range=(-20, 20), horizontal_fov_range=(0, 360), horizontal_res=30
    )
    sensors = {
        "imu": wb.ImuCfg(**on),
        "to_wall": wb.FrameTransformerCfg(**on, target_frames=[wb.FrameTransformerCfg.FrameCfg(asset_name="wall")]),
        "touch": wb.ContactSensorCfg(**on, filter=["terrain", "wall"]),
        "lidar": wb.RayCasterCfg(**on, pattern_cfg=lidar),
        CAMERA: wb.CameraCfg(
            **on, width=9, height=9, offset=ahead, data_types=["rgb", "depth", "semantic_segmentation", "normals"]
        ),
    }
    return wb.ManagerBasedEnvCfg(scene=wb.SceneCfg(assets={"robot": box, "wall": wall}, sensors=sensors))


def test_sensors_objects_and_images_follow_the_env_the_writes_and_the_scrubber(tab, served):
    bench, picture, cameras = served(sensing_box(), 20, num_envs=2), named(tab, "picture"), named(tab, "cameras")

    def middle(data_type, text):
        named(cameras, data_type).locator("canvas").hover()
        expect(named(cameras, data_type).locator("figcaption span")).to_have_text(text)

    def brightest():
        read = "canvas => [...canvas.getContext('2d').getImageData(4, 4, 1, 1).data.slice(0, 3)]"
        return int(np.argmax(named(cameras, "rgb").locator("canvas").evaluate(read)))

    def pixels_of(channel):
        """How much of the picture has that pure colour."""
        colors = np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB"))
        return int(((colors[..., channel] > 100) & (np.delete(colors, channel, axis=2).max(axis=2) < 20)).sum())

    # Only the lower channel of the lidar hits, and only the ground pushes the box.
    drawn = "axes 4, links 1, accelerations 1, forces {}, points {}, frusta 1"
    expect(picture).to_have_attribute("data-sensors", drawn.format(1, 12))
    expect(cameras.locator("b")).to_have_text(CAMERA)
    expect(named(cameras, "normals").locator("figcaption")).to_contain_text("Normals")
    middle("semantic_segmentation", "wall")
    middle("depth", "0.7 m")
    assert brightest() == 0
    type_into(tab, "Env", "1")
    middle("depth", "0.5 m")
    assert brightest() == 1
    bench.env.scene["wall"].model_field("geom_size").assign([0.4, 0.4, 0.6])  # while paused
    middle("depth", "0.4 m")

    bench.scrub(10)
    expect(cameras).to_contain_text("Images are not kept for past steps.")
    expect(named(tab, "not-kept")).to_have_text("Not kept for this step: touch, lidar")
    expect(picture).to_have_attribute("data-sensors", drawn.format(0, 0))

    for switch in ("Sensors", "Images"):
        tab.get_by_label(switch).uncheck()
    expect(picture).to_have_attribute("data-sensors", "")
    expect(cameras).to_have_count(0)
    eventually(lambda: pixels_of(1) > 500 and pixels_of(0) == 0)
    stored = pixels_of(1)
    click(tab, "Step")  # back to the present, where the wall is thicker
    eventually(lambda: pixels_of(1) > 1.1 * stored)
    type_into(tab, "Env", "0")
    eventually(lambda: pixels_of(0) > 500 and pixels_of(1) == 0)
