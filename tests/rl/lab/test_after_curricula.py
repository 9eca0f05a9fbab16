"""What is done with a policy follows the values that its run ended on, and says where the task has others."""

import pytest
import yaml

import workbench as wb
from workbench import mdp
from workbench.rl.export.folder import export
from workbench.rl.policies.selection import chosen_policy

from support.helpers import Count
from support.training import small


def schedule(manager, term_name, param, value, num_steps):
    params = {"manager": manager, "term_name": term_name, "param": param, "value": value, "num_steps": num_steps}
    return wb.CurriculumTermCfg(func=mdp.modify_term_param, params=params)


def doubled(env, env_ids, value):
    return 2.0 * value


def task():
    cfg = small(max_iterations=1)
    later = 2 * cfg.agent.num_steps_per_env
    cfg.rewards, cfg.episode_length_s = {"alive": cfg.rewards["alive"].replace(weight=1.0)}, 0.1
    cfg.curriculum["gentler"] = schedule("action", "effort", "scale", 20.0, later)
    cfg.curriculum["richer"] = schedule("reward", "alive", "weight", 10.0, later)
    return cfg


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return wb.train(task(), 3, log_dir=tmp_path_factory.mktemp("run"), num_envs=4, device="cpu")


def test_the_export_and_the_descriptors_have_the_scale_that_the_run_ended_on(run, tmp_path):
    for name, cfg in (("task", task()), ("newest", wb.load_config(task(), run / "config_3.yaml"))):
        assert export(cfg, chosen_policy(run, cfg), tmp_path / name)["actions"][0]["scale"] == [20.0]
    assert yaml.safe_load((run / "io_descriptors.yaml").read_text())["actions"][0]["scale"] == [20.0]


def test_an_evaluation_puts_the_schedules_where_a_longer_run_ended(run):
    report = wb.evaluate(task(), run, episodes=2, baseline=None, device="cpu")
    assert report["return"] == pytest.approx(10.0 * report["length"])


@pytest.mark.filterwarnings("ignore:'curriculum' runs eager")
def test_a_runs_first_config_is_from_before_its_curricula(tmp_path):
    cfg = task()
    params = {"address": "rewards.alive.weight", "modify_fn": doubled}
    cfg.curriculum = {"double": wb.CurriculumTermCfg(func=mdp.modify_term_cfg, params=params)}
    folder = wb.train(cfg, 1, log_dir=tmp_path, num_envs=4, device="cpu")
    assert wb.load_config(cfg, folder / "config.yaml").rewards["alive"].weight == 1.0


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (lambda cfg, robot: setattr(cfg.actions["effort"], "scale", {".*": 5.0}), "effort.scale was 100.0"),
        (lambda cfg, robot: setattr(robot.init_state, "joint_pos", {".*": 0.1}), "init_state.joint_pos"),
        (lambda cfg, robot: robot.actuators.update(new=wb.ImplicitActuatorCfg()), "actuators.new was None"),
        (lambda cfg, robot: setattr(robot, "gravity_compensation", True), "gravity_compensation was False"),
        (
            lambda cfg, robot: (
                cfg.observations["policy"]
                .terms["joint_pos"]
                .params.update(asset_cfg=wb.SceneEntityCfg("robot", joint_ids=[1, 0]))
            ),
            "joint_pos.params.asset_cfg",
        ),
    ],
)
def test_a_setting_that_has_another_form_than_in_the_run_is_named(run, edit, path):
    edit(cfg := task(), cfg.scene.assets["robot"])
    with pytest.warns(wb.WorkbenchWarning, match=f"trained with other settings: .*{path}"):
        chosen_policy(run, cfg)


class Steps(Count):
    def reset(self, env_ids):
        self.count[env_ids] = 0.0


def test_a_measure_that_is_a_class_is_reset_with_each_episode(device):
    cfg = task()
    cfg.measures = {f"after {n}": wb.MeasureCfg(func=Steps, over="last", after_episodes=n) for n in (0, 2)}
    report = wb.evaluate(cfg, "zero", episodes=2, baseline=None, device=device)
    assert report["after 0"] == report["after 2"] == 6


def test_a_selection_that_the_task_leaves_at_its_default_comes_back_from_a_saved_config(tmp_path):
    edited, plain = wb.task_cfg("Cartpole"), wb.task_cfg("Cartpole")
    plain.rewards["calm"] = wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=-1.0)
    pole = wb.SceneEntityCfg("robot", joint_names=["cart_to_pole"])
    edited.rewards["calm"] = plain.rewards["calm"].replace(params={"asset_cfg": pole})
    wb.save_config(edited, tmp_path / "edited.yaml")
    assert wb.load_config(plain, tmp_path / "edited.yaml").rewards["calm"].params == {"asset_cfg": pole}
