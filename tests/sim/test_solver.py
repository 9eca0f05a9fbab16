"""The constraint solver of the engine 'warp', against MuJoCo's own accelerations and forces in the same state."""

import mujoco
import numpy as np
import pytest

import workbench as wb

from support.helpers import step
from support.plain_mujoco import cfg_like


def starfish(dofs, cone):
    """It has legs of three balls, with limits, dry friction, an equality, and contacts of every dimension."""
    joints = range(dofs - 6)
    links = [
        f'<body pos="0.1 0.02 0"><joint name="j{k}" axis="0 {k % 2} {1 - k % 2}"/>'
        f'<geom size="0.015" mass="0.3" condim="{(3, 1, 4, 6)[k % 4]}"/>'
        for k in joints
    ]
    threes = {360 * k / len(joints): links[k : k + 3] for k in joints[::3]}
    legs = "".join(
        f'<frame euler="0 0 {turn}">{"".join(leg)}{"</body>" * len(leg)}</frame>' for turn, leg in threes.items()
    )
    return f"""<mujoco><option cone="{cone}" impratio="{10 if cone == "elliptic" else 1}"/>
        <default><joint range="-2 2" frictionloss="0.02" armature="0.01"/><geom friction="0.6 0.02 0.01"/></default>
        <worldbody><geom type="plane" size="0 0 1" condim="1"/>
        <body pos="0 0 0.04" euler="3 2 0"><freejoint/><geom size="0.02" mass="2"/>{legs}</body></worldbody>
        <equality><joint joint1="j0" joint2="j2" polycoef="0.02 1 0 0 0"/></equality></mujoco>"""


def dropped(make, source, **sim):
    cfg = cfg_like(mujoco.MjModel.from_xml_string(source), source, "warp", ground=True)
    env = make(cfg.replace(sim=cfg.sim.replace(**sim)), num_envs=2)
    env.reset()
    env.scene["robot"].write_root_velocity_to_sim_index([0.5, 0.3, -0.3, 2.0, 0.0, 0.0])
    return env


# On a GPU a thread holds one row of the Hessian up to 32 degrees of freedom, and two up to 60. Past that, the solver is
# MuJoCo Warp's, which stops further from the minimum.
@pytest.mark.parametrize(
    ("dofs", "cone"), [(12, "elliptic"), (32, "pyramidal"), (33, "pyramidal"), (60, "elliptic"), (61, "pyramidal")]
)
def test_the_accelerations_and_forces_are_mujocos(make, dofs, cone):
    env, states = dropped(make, starfish(dofs, cone)), set()
    assert ("solver/newton.search" in env.buffers) == (dofs <= 60)
    for _ in range(25):
        step(env, 4)
        _, data = env.scene.to_mujoco(1)
        step(env)
        for name in ("qacc", "qfrc_constraint"):
            ours, theirs = env.buffers[f"solver/{name}"].numpy()[1], getattr(data, name)
            assert np.abs(ours - theirs).max() < (1e-3 if dofs <= 60 else 5e-3) * np.abs(theirs).max(), name
        states |= set(env.buffers["solver/efc.state"].numpy()[1, : data.nefc].tolist())
    assert states == set(range(5 if cone == "elliptic" else 4))


def test_the_limit_of_iterations_holds(make):
    most = []
    for iterations in (2, 50):
        env, counts = dropped(make, starfish(12, "elliptic"), iterations=iterations), []
        for _ in range(60):
            step(env)
            counts.append(env.buffers["solver/solver_niter"].numpy().max())
        most.append(max(counts))
    assert most[0] == 2 < most[1] < 20


def test_a_cone_that_is_cut_off_by_an_overflow_is_reported_and_stays_finite(make):
    env = dropped(make, starfish(12, "elliptic"), max_constraints=14)
    with pytest.warns(wb.WorkbenchWarning, match="Raise sim.max_constraints"):
        step(env, 100)
    assert env.scene["robot"].data.joint_vel.torch.isfinite().all()
