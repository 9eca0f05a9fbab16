"""Users' own tasks, from a file or from an installed package."""

import json

import pytest

import workbench as wb
from workbench.cli.main import main

MY_TASK = """
import workbench as wb
from my_numbers import WEIGHT

def make_cfg():
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards["alive"].weight = WEIGHT
    return cfg

def broken():
    return 1 / 0

def nothing():
    pass
"""


@pytest.fixture
def my_task(tmp_path):
    (tmp_path / "my_numbers.py").write_text("WEIGHT = 7.0")
    (tmp_path / "my_task.py").write_text(MY_TASK)
    return tmp_path / "my_task.py"


def test_a_task_from_a_file(my_task):
    assert wb.task_cfg(f"{my_task}:make_cfg").rewards["alive"].weight == 7.0
    problems = {
        ":broken": "line 11: ZeroDivisionError",
        ":nothing": "returned NoneType",
        ":make_cgf": "Did you mean 'make_cfg'",
        "": "Name the function",
        "x.py:f": "There is no file",
    }
    for suffix, message in problems.items():
        with pytest.raises(wb.ConfigError, match=message):
            wb.task_cfg(f"{my_task}{suffix}")


def test_an_installed_package_registers_a_task(my_task, monkeypatch, capsys):
    info = my_task.parent / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[workbench.tasks]\nMine = my_task:make_cfg\n")
    monkeypatch.syspath_prepend(my_task.parent)
    assert wb.task_cfg("Mine").rewards["alive"].weight == 7.0
    monkeypatch.setenv("MENAGERIE_ROOT", str(my_task.parent))
    assert main(["tasks", "--json"]) == 0
    listed = {row.pop("task"): list(row.values()) for row in json.loads(capsys.readouterr().out)}
    assert list(listed) == wb.list_tasks()
    assert listed["Velocity-Rough-G1"][3] == "falls short in alternating_steps, step_rate, terrain_level"
    assert listed["Ant"] == [60, 8, True, "meets its goals"] and listed["Reach-Franka"][:3] == [32, 7, False]
    assert listed["Mine"] == [None, None, None, "none"]


def test_the_command_line_exports_loads_and_sets(my_task, tmp_path):
    first, second = str(tmp_path / "first.yaml"), str(tmp_path / "second.yaml")
    assert main(["tasks", f"{my_task}:make_cfg", "--set", "decimation=5", "--export", first]) == 0
    assert main(["tasks", "Cartpole", "--config", first, "--set", "rewards.pole_pos.weight=2", "--export", second]) == 0
    cfg = wb.load_config("Cartpole", second)
    assert (cfg.decimation, cfg.rewards["alive"].weight, cfg.rewards["pole_pos"].weight) == (5, 7.0, 2)
