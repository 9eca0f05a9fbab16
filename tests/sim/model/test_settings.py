"""Settings of a scene that are of the wrong kind, or turned off."""

import pytest

import workbench as wb
from workbench.sim.model.parts import load_part

from support.helpers import sliders_cfg

EDITS = {
    "sim.contacts must be True or False": lambda cfg: setattr(cfg.sim, "contacts", "false"),
    "fix_base must be True or False": lambda cfg: setattr(cfg.scene.assets["robot"], "fix_base", "no"),
    "self_collisions must be True or False": lambda cfg: setattr(cfg.scene.assets["robot"], "self_collisions", "no"),
    "track_air_time must be True": lambda cfg: cfg.scene.sensors.update(touch=wb.ContactSensorCfg(track_air_time="no")),
    "func must be a function": lambda cfg: cfg.scene.assets["robot"].actuators.update(net=wb.CustomActuatorCfg(func=3)),
    "'' cannot name an asset": lambda cfg: cfg.scene.assets.update({"": wb.RigidObjectCfg()}),
    "kinds must be a list": lambda cfg: setattr(
        cfg.scene, "terrain", wb.TerrainCfg(terrain_type="generator", kinds="noise")
    ),
}


@pytest.mark.parametrize("message", EDITS)
def test_a_setting_of_the_wrong_kind_is_named(make, message):
    EDITS[message](cfg := sliders_cfg())
    with pytest.raises(wb.ConfigError, match=message):
        make(cfg)


def test_a_drive_that_is_none_leaves_the_joints_as_in_the_file():
    robot = sliders_cfg().scene.assets["robot"]
    assert load_part(robot.replace(actuators={"all": None}), False).drives == load_part(robot, False).drives
