"""Our way of stepping the solver, against Newton's own."""

import newton
import pytest
import torch
import warp as wp
from newton.sensors import SensorContact
from newton.solvers import SolverMuJoCo

import workbench as wb

from support.helpers import random_actions


@pytest.mark.parametrize(
    ("task", "sim"),
    [
        ("Ant", {}),
        ("Ant", {"integrator": "euler", "substeps": 3}),
        ("Ant", {"integrator": "rk4", "cone": "elliptic"}),
        ("Humanoid", {"integrator": "implicit"}),
        ("Reach-Franka", {}),
        ("Velocity-Flat-Cassie", {}),
    ],
)
def test_a_step_and_its_sensors_are_those_of_newtons_solver(make, device, task, sim):
    cfg = wb.task_cfg(task)
    cfg.sim, cfg.decimation, cfg.terminations, cfg.rewards = cfg.sim.replace(**sim), 1, {}, {}
    cfg.curriculum, cfg.scene.env_spacing = {}, 0.1
    cfg.scene.sensors |= {"touch": wb.ContactSensorCfg(), "loads": wb.JointWrenchSensorCfg()}
    env = make(cfg, num_envs=3)
    *earlier, action = random_actions(env, 40)
    for step in earlier:
        env.step(step)
    physics = env.scene.physics
    model, ours, state = physics.model, physics.solver, physics.model.state()
    with wp.ScopedDevice(device):
        settings = {name: getattr(cfg.sim, name) for name in ("integrator", "cone", "iterations", "ls_iterations")}
        stock = SolverMuJoCo(model, nconmax=64, njmax=256, disable_contacts=not cfg.sim.contacts, **settings)
        contacts = newton.Contacts(stock.get_max_contact_count(), 0)
        kinds = {stock.ObservableKind.CONTACT_F, stock.ObservableKind.BODY_PARENT_F}
        observed = stock.observables(kinds, contacts=contacts)
        touch = SensorContact(model, sensing_bodies=list(range(model.body_count)))
        state.assign(physics.state)
        stock.mjw_data.qacc_warmstart.assign(ours.mjw_data.qacc_warmstart)
        env.step(action)
        for _ in range(cfg.sim.substeps):
            stock.step(state, state, physics.control, contacts, cfg.sim.dt / cfg.sim.substeps, observables=observed)
        touch.update(None, contacts, observables=observed)

    sensed, total = env.scene["touch"].data, touch.total_force.numpy()
    assert len(env.graphs) == 1
    assert total.any() == cfg.sim.contacts
    for found, expected in (
        *((getattr(physics.state, name), getattr(state, name).numpy()) for name in ("joint_q", "body_q", "body_qd")),
        (physics.observables.body_parent_f, observed.body_parent_f.numpy()),
        (sensed.net_forces_w, total),
        (sensed.net_normal_forces_w, total - touch.total_force_friction.numpy()),
    ):
        tolerance = (1e-4 if device == "cpu" else 1e-3) * abs(expected).max()
        torch.testing.assert_close(found.numpy().reshape(expected.shape), expected, rtol=0.0, atol=tolerance)


def test_a_step_can_be_saved_and_loaded(make, device, tmp_path):
    env = make("Ant")
    env.step(random_actions(env, 1)[0])
    positions = env.scene.physics.state.joint_q
    with env.internals.scope():
        with wp.ScopedCapture(device, force_module_load=False, apic=True) as capture:
            env.scene.physics.step()
        wp.synchronize()
        wp.capture_save(capture.graph, str(tmp_path / "step"), outputs={"joint_q": positions})
        loaded, replayed = wp.capture_load(str(tmp_path / "step"), device), wp.empty_like(positions)
        for graph in [loaded, capture.graph] * 3:
            wp.synchronize()
            wp.capture_launch(graph)
        loaded.get_param("joint_q", replayed)
        wp.synchronize()
        torch.testing.assert_close(replayed.numpy(), positions.numpy(), rtol=1e-4, atol=1e-4)
