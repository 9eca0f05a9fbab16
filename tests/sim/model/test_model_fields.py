"""Every field of the model, randomised, against plain MuJoCo with the same values."""

import re
from operator import attrgetter

import mujoco
import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.sim.model.fields import FIELDS

from support.helpers import Event, close, sliders_cfg, step
from support.plain_mujoco import cfg_like

# Each field has something to act on here: limits, springs, tendons, a loop, contacts and a filtered actuator.
RIG = """<mujoco><option timestep="0.004" integrator="implicitfast" cone="elliptic" gravity="2 1 -9.81"/>
<compiler angle="radian"/>
<default><geom condim="6"/><joint armature="0.01" damping="0.05" frictionloss="0.02"/></default>
<worldbody><geom name="floor" type="plane" size="0 0 1"/><site name="hook" pos="0.3 0.1 1.6"/>
<body name="post" pos="0 0 1"><geom size="0.02"/>
  <body name="upper" pos="0.1 0 0" euler="0.1 0.2 0" gravcomp="0.2">
    <joint name="shoulder" axis="0.1 1 0" pos="0.01 0.02 0" range="-0.01 0.01" stiffness="2" springref="0.4"/>
    <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03"/>
    <body name="lower" pos="0.3 0 0"><joint name="elbow" axis="0 1 0.3" stiffness="1" springref="-0.3"/>
      <geom type="capsule" fromto="0 0 0 0.3 0.1 0" size="0.03"/><site name="tip" pos="0.3 0.1 0"/></body></body>
  <body name="slider" pos="0 0.5 0"><joint name="rail" type="slide" axis="1 0 0.2"/><geom size="0.05"/></body></body>
<body name="brick" pos="1 0 0.045" euler="0.05 0.1 0"><freejoint name="brick"/>
  <geom name="brick" type="box" size="0.1 0.07 0.05" pos="0.01 0 0"/></body>
<body name="ball" pos="2 0 0.048"><freejoint name="ball"/><geom name="ball" size="0.05" pos="0.02 0 0"/></body>
<body name="drawer" pos="3 0 1"><joint name="drawer" type="slide" axis="1 0 0"/><geom size="0.05"/></body>
<body name="stuck" pos="4 0 1"><joint type="slide" axis="1 0 0" frictionloss="5"/><geom size="0.05"/></body>
</worldbody>
<contact><pair geom1="floor" geom2="ball" condim="3" solreffriction="0.03 1" friction="0.05 0.05"/></contact>
<tendon><spatial name="cord" stiffness="5" damping="0.5" frictionloss="0.1" springlength="0.5" range="0 0.7">
  <site site="hook"/><site site="tip"/></spatial>
  <fixed name="belt" armature="0.01" actuatorfrcrange="-0.5 0.5">
    <joint joint="elbow" coef="1"/><joint joint="rail" coef="2"/></fixed>
  <fixed name="brake" frictionloss="5"><joint joint="drawer" coef="1"/></fixed></tendon>
<equality><joint joint1="rail" joint2="elbow" polycoef="0.01 0.2 0 0 0"/></equality>
<actuator><general name="pull" tendon="belt" gainprm="3"/>
  <general name="jet" site="tip" gear="1 0 1 0 0 0" dyntype="filter" dynprm="0.02" actrange="-0.3 0.3" gainprm="4"
    biastype="affine" biasprm="0.1 0 0" forcerange="-1.2 1.2"/>
  <muscle name="flexor" tendon="cord" lengthrange="0.4 1" force="20"/></actuator></mujoco>"""
STEPS, CONTROLS = 25, (1.0, 1.0, 0.5)
# By default a field is scaled, which would leave these at 0 or make no sense.
ADDED = {
    **dict.fromkeys(("body_quat", "geom_quat", "site_quat", "jnt_axis", "geom_surfacevel", "qpos_spring"), (0.1, 0.2)),
    **dict.fromkeys(("jnt_margin", "geom_margin", "pair_margin", "tendon_margin"), (0.003, 0.006)),
    **dict.fromkeys(("geom_gap", "pair_gap"), (0.003, 0.006)),
    **dict.fromkeys(("jnt_stiffnesspoly", "dof_dampingpoly", "geom_adhesion", "pair_adhesion", "opt.wind"), (1.0, 2.0)),
    **dict.fromkeys(("opt.density", "opt.viscosity"), (0.5, 1.0)),
}
# A gap only widens the search for contacts, and wind needs a fluid.
WITHOUT_EFFECT = ("geom_rgba", "opt.magnetic", "opt.wind", "geom_gap", "pair_gap")


@pytest.fixture(scope="module", params=["c", "warp"])
def rig(request, device):
    if request.param == "c" and device != "cpu":
        pytest.skip("the engine 'c' runs only on the CPU")
    cfg = cfg_like(mujoco.MjModel.from_xml_string(RIG), RIG, request.param)
    with wb.make(cfg, num_envs=2, device=device, modes="stable") as env:
        yield env, env.snapshot()


def moved_by(model):
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    data.ctrl = CONTROLS
    mujoco.mj_step(model, data, STEPS)
    mujoco.mj_kinematics(model, data)
    return data


def changeable_model():
    """A body that only slides stays simple, or MuJoCo would give its constraints other weights than in the file."""
    return mujoco.MjModel.from_xml_string(re.sub('<body (?!name="(drawer|stuck)")', '<body simple="false" ', RIG))


def with_values_of(env, field):
    """Plain MuJoCo's model of the file, given what Tier 1 shows for env 1."""
    model = changeable_model()
    values = env.scene["robot"].model_field(field).numpy()[1].astype(float)
    if field == "body_inertia":
        for body, tensor in enumerate(values, 1):
            simple = model.body_simple[body]
            model.body_inertia[body], axes = (tensor.diagonal(), np.eye(3)) if simple else np.linalg.eigh(tensor)
            mujoco.mju_mat2Quat(model.body_iquat[body], (axes * np.linalg.det(axes)).ravel())
    elif field.startswith("opt."):
        setattr(model.opt, field[4:], values)
    elif field.startswith("actuator_"):
        getattr(model, field)[[model.actuator(name).id for name in env.buffers[f"robot/{field}"].labels[0]]] = values
    else:
        attrgetter(field)(model)[field.startswith("body_") :] = values
    if field == "geom_friction":
        model.pair_friction[0] = values[[0, -2]].max(axis=0)[[0, 0, 1, 2, 2]]
    return model


# Those that leave the rest of the test on a slower path come last.
@pytest.mark.parametrize("field", sorted(FIELDS, key=lambda name: "adhesion" in name or name.startswith("opt.")))
def test_a_randomised_field_moves_the_robot_as_it_does_in_mujoco(rig, field):
    (env, pristine), chosen = rig, torch.tensor([1], device=rig[0].device)
    env.restore(pristine)
    params = (ADDED[field], "add") if field in ADDED else ((0.6, 0.8), "scale")
    # One draw keeps an impedance's least value below its greatest. The engines differ where it is above.
    per = "element" if "solimp" in field else "number"
    for _ in range(2):
        env.random.reseed(0)
        mdp.randomize_model_field(env, chosen, field, *params, per=per)
        values = env.scene["robot"].model_field(field).numpy()
    env.random.reseed(0)
    mdp.randomize_model_field(env, chosen, field, *params, per=per)
    close(env.scene["robot"].model_field(field), values, atol=0.0, rtol=0.0)  # it does not compound
    assert not np.array_equal(values[0], values[1])
    env.reset()
    for _ in range(STEPS):
        env.step(torch.tensor([CONTROLS] * 2))
    plain, changed = moved_by(changeable_model()), moved_by(with_values_of(env, field))
    effect, precision = np.abs(changed.qpos - plain.qpos).max(), 2e-6 if env.cfg.sim.engine == "c" else 1e-4
    assert (effect > 2e-6) != (field in WITHOUT_EFFECT), effect
    close(env.buffers["solver/qpos"], [plain.qpos, changed.qpos], atol=precision, rtol=0.0)
    bodies = env.scene["robot"].data.body_pos_w.torch - env.scene.env_origins[:, None]
    close(bodies, [plain.xpos[1:], changed.xpos[1:]], atol=1e-5 + precision)
    if not field.startswith(("body_inertia", "eq_data")):
        expected = np.ravel(attrgetter(field)(with_values_of(env, field)))  # the scene has drives after the file's
        close(np.ravel(attrgetter(field)(env.scene.to_mujoco(1)[0]))[: expected.size], expected)


def damped(**params):
    params = {"field": "dof_damping", "distribution_params": (1.0, 5.0), "operation": "abs", **params}
    return sliders_cfg(events={"vary": Event(func=mdp.randomize_model_field, mode="reset", params=params)})


def test_a_field_is_labelled_follows_snapshots_into_another_env_and_survives_a_rebuild(make):
    env, other = make(damped(asset_cfg=wb.SceneEntityCfg("robot", joint_names="[ac]"))), make(sliders_cfg())
    env.reset()
    damping = env.buffers["robot/dof_damping"]
    assert (damping.element_labels(), damping.unit, damping.tier) == (["a", "b", "c"], "N m s/rad or N s/m", 1)
    assert (damping.numpy()[:, 1] == 0.0).all() and (damping.numpy()[:, ::2] >= 1.0).all()
    assert [row["form"] for row in env.explain().rows() if row["term"] == "vary"] == ["compiled"]
    plain = make(sliders_cfg())
    plain.scene["robot"].model_field("dof_damping").assign(damping.torch)
    other.restore(plain.snapshot())
    plain.scene.rebuild()
    for each in (env, other, plain):
        each.scene["robot"].data.joint_vel.assign(1.0)
        step(each, 5)
        close(each.scene["robot"].data.joint_vel, (1.0 + 0.01 * damping.numpy()) ** -5.0)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"field": "dof_dampin"}, "Did you mean 'dof_damping'.*body_mass.*tendon_range"),
        ({"field": "qpos0"}, "randomize_encoder_bias"),
        ({"field": "tendon_range"}, "'robot' has nothing with a tendon_range"),
        ({"field": "jnt_range"}, "acts on: none. Only a joint with limits"),
        ({"field": "body_pos", "names": "base"}, "acts on: cart_a, cart_b, cart_c. A floating or fixed root"),
        ({"field": "body_quat", "operation": "scale"}, "A rotation cannot be scaled"),
        ({"names": "d"}, "a, b, c"),
        ({"field": "geom_size", "axes": [3]}, "An axis of geom_size must be .*2"),
        ({"distribution_params": None}, "distribution_params must hold 2 numbers"),
        ({"per": "body"}, "number, element, env"),
        ({"distribution": "beta"}, "uniform, log_uniform, gaussian"),
    ],
)
def test_a_wrong_field_or_selection_is_refused_with_the_choices(make, params, message):
    with pytest.raises(wb.ConfigError, match=message):
        make(damped(**params))


def test_a_users_term_that_is_the_first_to_ask_for_a_field_is_compiled(make):
    def stiffen(env, env_ids):
        field = env.scene["robot"].model_field("dof_damping")
        field.torch[env_ids] = 0.5
        field.written()

    env = make(sliders_cfg(events={"stiffen": Event(func=stiffen, mode="reset")}))
    env.scene["robot"].data.joint_vel.assign(1.0)
    step(env, 5)
    close(env.scene["robot"].data.joint_vel, 1.005**-5.0)
    assert len(env.graphs) == 1


def test_a_joints_limits_are_varied_around_our_zero_and_not_mujocos(make):
    body = '<body pos="0 0 1"><joint ref="20" range="-60 60"/><geom size="0.1"/></body>'
    robot = wb.ArticulationCfg(source=f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    params = {"lower_limit_distribution_params": (-0.1, -0.1)}
    events = {"vary": Event(func=mdp.randomize_joint_parameters, mode="reset", params=params)}
    env = make(wb.ManagerBasedEnvCfg(scene=wb.SceneCfg(assets={"robot": robot}), events=events))
    close(env.scene["robot"].data.joint_pos_limits, [-0.1, np.radians(40.0)])
