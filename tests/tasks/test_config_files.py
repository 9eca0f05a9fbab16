"""Configs' values as YAML, and users' own tasks."""

import itertools
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.tasks.config_files import with_assignment
from workbench.tasks.overrides import editable, with_setting
from workbench.tasks.registry import BUILT_IN
from workbench.utils.config import same

from support.helpers import busy_cfg, close, step
from support.limits import capped, capped_by_the_system
from support.paths import DATA


@pytest.mark.parametrize("task", [*BUILT_IN, "busy"])
def test_a_config_survives_a_round_trip(tmp_path, task):
    cfg = busy_cfg() if task == "busy" else wb.task_cfg(task)
    wb.save_config(cfg, tmp_path / "task.yaml")
    assert same(wb.load_config(cfg, tmp_path / "task.yaml"), cfg)


def test_the_values_in_force_are_saved_and_reach_a_new_env(make, tmp_path):
    env = make("Cartpole")
    env.reward_manager.set_term_cfg("alive", env.reward_manager.get_term_cfg("alive").replace(weight=1e-7))
    env.decimation = 3
    wb.save_config(env.cfg, tmp_path / "tuned.yaml")
    again = make(wb.load_config("Cartpole", tmp_path / "tuned.yaml"))
    assert again.cfg.to_dict() == env.cfg.to_dict()
    step(again)
    close(again.buffers["reward/weighted"].torch[:, 0], 1e-7, atol=0.0)


def test_terms_that_are_off_stay_off_in_a_saved_config(make, tmp_path):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards["alive"] = cfg.observations["policy"].terms["joint_vel"] = None
    env = make(cfg)
    env.termination_manager.remove_term("cart_out_of_bounds")
    wb.save_config(env.cfg, tmp_path / "off.yaml")
    again = make(wb.load_config("Cartpole", tmp_path / "off.yaml"))
    for manager in ("reward", "observation", "termination"):
        assert again.managers[manager].active_terms == env.managers[manager].active_terms
    assert (len(again.reward_manager.active_terms), again.termination_manager.active_terms) == (4, ["time_out"])
    again.restore(env.snapshot())


def test_a_name_whose_lines_were_commented_out_turns_nothing_off(tmp_path):
    (tmp_path / "a.yaml").write_text("rewards:\n  alive:\n    # weight: 2\nterminations:\n  # time_out: null\n")
    assert same(wb.load_config("Cartpole", tmp_path / "a.yaml"), wb.task_cfg("Cartpole"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_partial_file_as_people_write_it(tmp_path, encoding):
    text = (
        "# réglages\r\nseed: 010\r\nscene: {num_envs: 1e3}\r\nrewards:\r\n  alive:\r\n    "
        "weight: 1e-3\r\n  energy: null\r\n"
    )
    (tmp_path / "mes réglages.YML").write_bytes(text.encode(encoding))
    cfg = wb.load_config("Ant", tmp_path / "mes réglages.YML")
    assert (cfg.seed, cfg.scene.num_envs, cfg.rewards["alive"].weight, cfg.rewards["energy"]) == (10, 1000, 0.001, None)
    assert (type(cfg.scene.num_envs), cfg.rewards["upright"].weight) == (int, 0.1)


def test_yes_and_no_are_flags_and_text_that_looks_like_a_flag_or_a_number_stays_text(tmp_path):
    (tmp_path / "a.yaml").write_text("compute_final_obs: Yes\nscene: {assets: {robot: {fix_base: no}}}")
    cfg = wb.load_config("Ant", tmp_path / "a.yaml")
    assert (cfg.compute_final_obs, cfg.scene.assets["robot"].fix_base) == (True, False)
    cfg.rewards["alive"].params["words"] = words = ["no", "1e3", "0o7", "09", "1:30", "2026-01-01", "_1", ".5", ""]
    wb.save_config(cfg, tmp_path / "b.yaml")
    assert wb.load_config("Ant", tmp_path / "b.yaml").rewards["alive"].params["words"] == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rewards: {alve: {weight: 2}}", "Did you mean 'alive'"),
        ("rewards: {alive: {weigth: 2}}", "Did you mean 'weight'"),
        ("rewards: {alive: 2}", "rewards.alive is a group of settings"),
        ("rewards: {alive: {weight: '1,5'}}", "rewards.alive.weight must be a number"),
        ("rewards: {alive: {weight: }}", "needs a value"),
        ("rewards: {alive: {func: 'os:system'}}", "only in Python"),
        ("scene: {assets: {robot: {source: /etc/passwd}}}", "only in Python"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("seed: 1\nseed: 2", 'duplicate key "seed".* in line 2'),
        ("a: &a [1]\nb: [*a, *a]", "aliases are not allowed"),
        ("sim:\n\tdt: 1", "line 2"),
        ("compute_final_obs: 1", "true or false"),
        ("version: 2", "format version 2"),
        ("version: '1'", "must be a whole number from 1, got '1'"),
        ("- 1", "settings by name"),
        ("[" * 5000, "Cannot read"),
        ("#" * 2**20 + "\n", "past the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(wb.ConfigError, match=message):
        wb.load_config("Ant", tmp_path / "bad.yaml")


def test_assignments_reach_params_and_ranges_and_leave_the_original_alone():
    cfg = original = wb.task_cfg("Velocity-Flat-Go1")
    for text in (
        "commands.base_velocity.ranges.lin_vel_x=[0, 2]",
        "events.push.params.velocity_range.yaw=[-1,1]",
        "rewards.feet_air_time.params.threshold = 3e-1",
    ):
        cfg = with_assignment(cfg, text)
    assert cfg.commands["base_velocity"].ranges.lin_vel_x == (0, 2)
    assert list(cfg.events["push"].params["velocity_range"]) == ["x", "y", "yaw"]
    assert cfg.rewards["feet_air_time"].params["threshold"] == 0.3
    assert same(original, wb.task_cfg("Velocity-Flat-Go1"))


def paths(values, prefix=""):
    for key, value in values.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from paths(value, f"{prefix}{key}.")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 4) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "weight", "params"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from([p for p in paths(editable(wb.task_cfg("Cartpole"))) if not p.startswith("sim.")]), VALUES)
def test_any_setting_builds_an_env_or_gives_a_clear_error(path, value):
    with (
        suppress(wb.ConfigError),
        wb.make(with_setting(wb.task_cfg("Cartpole"), path, value), num_envs=2, device="cpu") as env,
    ):
        assert env.reset()[0].keys() <= {"policy"}


YAML_PIECES = [
    "rewards",
    "alive",
    "weight",
    "version",
    ":",
    " ",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "? ",
    "&a ",
    "*a",
]
YAML_PIECES += [
    "!!python/object:os.system ",
    "!!binary ",
    "!!set ",
    "!!float ",
    "<<",
    "1",
    "1e999",
    ".nan",
    "null",
    "'",
    "\0",
    "---",
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.binary(max_size=40) | st.lists(st.sampled_from(YAML_PIECES), max_size=14).map(lambda p: "".join(p).encode()))
def test_any_file_or_setting_gives_a_config_or_a_clear_error(tmp_path_factory, data):
    path, cfg = tmp_path_factory.getbasetemp() / "any.yaml", wb.task_cfg("Cartpole")
    path.write_bytes(data)
    text = data.decode(errors="replace")
    for read in (
        lambda: wb.load_config(cfg, path),
        lambda: with_assignment(cfg, text),
        lambda: with_assignment(cfg, f"rewards.alive.params={text}"),
    ):
        try:
            with capped():
                assert type(read()) is type(cfg)
        except wb.ConfigError as error:
            assert len(str(error)) < 2000


@pytest.mark.parametrize(
    ("start", "repeated", "end", "message"),
    [
        ("a: ", "{a: ", "", "nested over 32 deep"),
        ("", "- ", "", "nested over 32 deep"),
        ("seed: ", "1", "x", "seed must be a number"),
        ("seed: !!float ", "1:", "1", "could not convert string to float"),
        ("? ", "k", "\n: 1", "Unknown setting"),
        ("sim:\n  gravity:\n", "  - 1\n", "", "passes 50,000 names and values"),
    ],
)
def test_the_largest_files_get_a_short_answer(tmp_path, start, repeated, end, message):
    (tmp_path / "large.yaml").write_text(start + repeated * (1_000_000 // len(repeated)) + end)
    with capped_by_the_system(), pytest.raises(wb.ConfigError, match=message) as caught:
        wb.load_config("Cartpole", tmp_path / "large.yaml")
    assert len(str(caught.value)) < 2000


def test_a_version_1_config_opens_whole():
    path = DATA / "config-v1.yaml"
    stored = yaml.safe_load(path.read_text())
    assert (stored.pop("version"), stored["rewards"]["lin_vel_z_l2"]["weight"]) == (1, -3.0)
    loaded = editable(wb.load_config("Velocity-Rough-Go1", path))

    def without_newer_settings(now, then):
        return {name: without_newer_settings(now[name], then[name]) for name in then} if type(then) is dict else now

    assert without_newer_settings(loaded, stored) == stored


def test_exported_yaml_has_one_value_a_line(make, tmp_path):
    wb.save_config(busy_cfg(), tmp_path / "config.yaml")
    make("Cartpole").export_io_descriptors(tmp_path / "io.yaml")
    for path in tmp_path.iterdir():
        events = list(yaml.parse(path.read_text()))
        for start, following in itertools.pairwise(events):
            assert not getattr(start, "flow_style", False) or isinstance(following, yaml.CollectionEndEvent)
        assert len(events) > 100
