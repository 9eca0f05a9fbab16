"""A table or a CSV file holds the numbers that its view draws, and has its columns from the start."""

import csv
import re

import pytest

import workbench as wb
from workbench.live.tables import NAMES

from support.helpers import close
from support.live import command, read

TABLES = [*(name for name in NAMES if name != "training"), "robot/joint_pos", "robot/heading_w", "reward/episode_sums"]


@pytest.mark.parametrize("task", ["Cartpole", "Cartpole-Direct"])
def test_every_table_has_its_columns_before_the_first_step(task, device, tmp_path):
    with wb.Workbench(task, num_envs=2, device=device) as bench:
        before = {name: list(bench.table(name).to_pandas().columns) for name in [*TABLES, "training"]}
        for name, columns in before.items():
            bench.table(name).to_csv(tmp_path / "table.csv")
            assert next(csv.reader((tmp_path / "table.csv").read_text().splitlines())) == columns != []
        bench.step(5)
        bench.scrub(1)
        command(bench, "branch", steps=2, manager="reward", term="alive", name="weight", value=2.0)
        command(bench, "parity"), command(bench, "time_terms")
        assert {name: list(bench.table(name).to_pandas().columns) for name in TABLES} == {n: before[n] for n in TABLES}
        assert before["training"][0] == "iteration"


def test_each_table_has_the_lines_of_its_chart_for_the_selected_env(device):
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s = 0.2
    with wb.Workbench(cfg, policy="random", num_envs=4, device=device) as bench:
        bench.step(30)
        command(bench, "select", env=3)
        own = [bench.timeline.at(step, "reward/weighted")[3, 2] for step in range(1, 31)]
        timeline, rewards, ends = (bench.table(n).to_pandas() for n in ("timeline", "rewards", "termination_counts"))
        drawn = read(bench, 'rewards {"detailed": true}')["terms"][2]
        for values in (timeline["reward/pole_pos"], read(bench, "timeline")["rewards"]["pole_pos"]):
            close(values, own)
        for column, line in (("selected", "selected"), ("weighted", "mean"), ("band", "spread")):
            close(rewards[f"{column}/pole_pos"], drawn[line])
        close(drawn["selected"], own)
        close(ends["rate/time_out"], read(bench, "terminations")["causes"][0]["rate"])
        assert set(timeline["env"]) == set(rewards["env"]) == {3}


def test_rewards_show_a_scrubbed_step_that_is_older_than_their_window(device):
    with wb.Workbench("Cartpole", policy="random", num_envs=2, device=device) as bench:
        bench.step(900)
        bench.scrub(50)
        shown = read(bench, "rewards")
        assert shown["steps"][0] <= 50 <= shown["steps"][-1]
        close(shown["terms"][2]["now"], bench.timeline.at(50, "reward/weighted")[:, 2].mean())


def test_the_dot_export_cuts_no_name(make):
    program = wb.explore_graph(make("Ant"))
    words = set(re.split(r'\\l|[\s"]', program.to_dot()))
    kernels = [kernel for span in program.spans for stage in span.stages for kernel in stage.kernels]
    assert max(len(" ".join(kernel.buffers)) for kernel in kernels) > 160
    assert {word for kernel in kernels for name in (kernel.name, *kernel.buffers) for word in name.split()} <= words
