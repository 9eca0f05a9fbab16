"""URDFs whose root link or whose joints mean more than they say."""

import pytest

import workbench as wb

from support.helpers import close, step

SOLID = (
    '<inertial><mass value="1"/><inertia ixx="1e-2" iyy="1e-2" izz="1e-2" ixy="0" ixz="0" iyz="0"/></inertial>'
    '<collision><origin xyz="0 0 0.1"/><geometry><sphere radius="0.05"/></geometry></collision>'
)


def urdf(folder, root, *joints):
    """Each joint is its kind, its parent, its child, and more of its XML. Only the link `root` is empty."""
    text = f'<link name="{root}"/>'
    for kind, parent, child, more in joints:
        text += f'<link name="{child}">{SOLID}</link><joint name="{child}" type="{kind}"><axis xyz="0 1 0"/>'
        text += f'<parent link="{parent}"/><child link="{child}"/>{more}</joint>'
    (path := folder / "robot.urdf").write_text(f'<robot name="r">{text}</robot>')
    return path


def limit(low, high):
    return f'<limit lower="{low}" upper="{high}" effort="10" velocity="10"/>'


def test_the_starter_takes_a_robot_that_floats_on_its_world_link_for_a_floating_one(make, tmp_path):
    path = urdf(tmp_path, "world", ("floating", "world", "base", ""), ("continuous", "base", "arm", ""))
    env = make(wb.task_from_robot(path))
    assert (env.scene["robot"].base, env.scene["robot"].body_names) == ("floating", ["base", "arm"])


@pytest.mark.parametrize("self_collisions", [False, True])
def test_the_limbs_of_a_merged_base_touch_each_other_only_with_self_collisions(make, tmp_path, self_collisions):
    arms = (("continuous", "torso", name, f'<origin xyz="{x} 0 0.3"/>') for name, x in (("l", 0.02), ("r", -0.02)))
    path = urdf(tmp_path, "world", ("fixed", "world", "torso", ""), *arms)
    robot = wb.ArticulationCfg(source=path, merge_fixed_joints=True, self_collisions=self_collisions)
    scene = wb.SceneCfg(terrain=None, assets={"robot": robot})
    env = make(wb.ManagerBasedEnvCfg(sim=wb.SimCfg(gravity=(0.0, 0.0, 0.0)), scene=scene))
    step(env, 10)
    assert bool(env.scene["robot"].data.joint_pos.torch.any()) == self_collisions


def test_the_links_that_a_massless_root_takes_in_are_listed(make, tmp_path):
    path = urdf(tmp_path, "footprint", ("fixed", "footprint", "base", ""), ("continuous", "base", "arm", ""))
    notes = make(wb.task_from_robot(path)).scene.overrides()
    assert "Asset 'robot': The massless root 'footprint' takes in the links: base." in notes


def test_the_starter_begins_a_mimic_joint_where_its_leader_puts_it(make, tmp_path):
    mimic = '<mimic joint="leader" multiplier="-2" offset="0.3"/>' + limit(-3, 3)
    path = urdf(tmp_path, "world", ("revolute", "world", "leader", limit(0.2, 1)), ("revolute", "leader", "tip", mimic))
    close(make(wb.task_from_robot(path)).scene["robot"].data.default_joint_pos, [0.6, -0.9])
