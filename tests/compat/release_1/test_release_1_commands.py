"""The commands of release 1 take the same flags, and their JSON has the same keys."""

import json
import re
import subprocess
import sys

import pytest

import workbench as wb

from .support import ALLOW_WARNINGS, DATA, read_json, read_lines, run_command

pytestmark = ALLOW_WARNINGS

UNKNOWN = "--a-flag-of-no-release"
SMALL = ("--num-envs", 2, "--device", "cpu", "--seed", 1)
KEYS = read_json("json_keys.json")
PENDULUM = """
<mujoco><worldbody><body name="base"><geom size="0.05"/>
  <body name="arm"><joint name="hinge" axis="0 1 0" range="-90 90"/><geom size="0.05" pos="0 0 0.3"/></body>
</body></worldbody></mujoco>
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def json_of(capsys):
    def run(*words):
        capsys.readouterr()
        assert run_command(*words, "--json") == 0
        return json.loads(capsys.readouterr().out)

    return run


def in_a_process(*words):
    return subprocess.run([sys.executable, "-m", "workbench", *words], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("line", read_lines("commands.txt"), ids=lambda line: line.split()[0])
def test_a_command_accepts_all_of_its_flags(line):
    """One unknown flag stops the command before it runs. The complaint must be about that flag and no other word."""
    command, *words = line.split()
    done = in_a_process(command, *words, UNKNOWN)
    complaint = done.stderr.strip().splitlines()[-1]
    assert done.returncode == 2 and UNKNOWN in complaint, done.stderr
    assert set(words) & set(complaint.split()) == set(), complaint


def test_help_lists_the_commands_and_version_gives_the_version():
    shown = in_a_process("--help")
    assert shown.returncode == 0
    assert [line for line in read_lines("commands.txt") if line.split()[0] not in shown.stdout] == []
    version = in_a_process("--version")
    assert version.returncode == 0 and re.search(r"\d+\.\d+", version.stdout)


def test_a_mistake_gives_status_2(capsys):
    assert run_command("tasks", "No-Such-Task") == 2
    assert "No-Such-Task" in capsys.readouterr().err


def test_tasks_lists_the_tasks(json_of):
    rows = {row["task"]: row for row in json_of("tasks")}
    assert set(read_lines("tasks.txt")) <= set(rows)
    assert set(KEYS["tasks"]) <= set(rows["Ant"])


def test_tasks_exports_a_config_file_with_a_setting_laid_over_it():
    options = ("--config", DATA / "Cartpole" / "config.yaml", "--set", "rewards.alive.weight=3")
    assert run_command("tasks", "Cartpole", *options, "--export", "out.yaml") == 0
    rewards = wb.load_config("Cartpole", "out.yaml").rewards
    assert (rewards["alive"].weight, rewards["cart_vel"].weight) == (3.0, -0.02)


def test_a_task_can_come_from_a_python_file_or_a_robot_file(tmp_path):
    (tmp_path / "own_task.py").write_text(
        "import workbench as wb\n\ndef make_cfg():\n    return wb.task_cfg('Cartpole').replace(seed=11)\n"
    )
    assert run_command("tasks", "own_task.py:make_cfg", "--export", "own.yaml") == 0
    assert wb.load_config("Cartpole", "own.yaml").seed == 11

    (tmp_path / "robot.xml").write_text(PENDULUM)
    assert run_command("tasks", "--robot", "robot.xml", "--fix-base", "--export", "robot.yaml") == 0
    assert wb.load_config(wb.task_from_robot("robot.xml", fix_base=True), "robot.yaml").commands


def test_bench_reports_its_times(json_of):
    result = json_of("bench", "Cartpole", *SMALL, "--blocks", 1, "--steps", 2, "--warmup", 2)
    assert set(KEYS["bench"]) <= set(result) and result["num_envs"] == 2


def test_parity_reports_each_term(json_of):
    result = json_of("parity", "Cartpole", *SMALL, "--samples", 1, "--tolerance", 0.001)
    assert set(KEYS["parity"]) <= set(result) and result["ok"] is True
    assert set(KEYS["parity term"]) <= set(result["terms"][0])


def test_record_runs_an_old_checkpoint_and_replay_verifies_the_file(json_of):
    options = ("--policy", DATA / "Cartpole" / "checkpoint.pt", "--modes", "reward=stable,scene=eager")
    assert run_command("record", "Cartpole", *SMALL, *options, "--steps", 3, "-o", "run.h5") == 0
    result = json_of("replay", "run.h5", "--verify")
    assert set(KEYS["replay --verify"]) <= set(result) and result["steps"] == 3 and result["value"] < 1e-4


def test_replay_runs_an_exported_graph(json_of):
    with wb.make("Cartpole", num_envs=2, device="cpu") as env:
        env.export_graph("cart")
    result = json_of("replay", "cart.wrp", "--steps", 3, "--seed", 1)
    assert set(KEYS["replay graph"]) <= set(result) and (result["steps"], result["num_envs"]) == (3, 2)
