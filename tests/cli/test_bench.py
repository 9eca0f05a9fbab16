"""Sweeps, plots and the shipped settings of `workbench bench`. No time is compared with anything."""

import json
import sys

import pytest

from workbench.cli.main import main


@pytest.fixture
def bench(device):
    brief = ["--device", device, "--blocks", "1", "--steps", "2", "--warmup", "0"]
    return lambda *arguments: main(["bench", *brief, *map(str, arguments)])


def test_a_sweep_counts_the_memory_of_each_env_alone(bench, capsys, make):
    make("Cartpole", num_envs=256)
    assert bench("Cartpole", "--sweep", "100,10", "--json") == 0
    many, few = json.loads(capsys.readouterr().out)
    assert (many["num_envs"], few["num_envs"]) == (100, 10)
    assert 5.0 < many["memory_mib"] / few["memory_mib"] < 10.5


@pytest.mark.parametrize(
    ("task", "counts", "file", "start"),
    [
        ("Cartpole", ("--sweep", "2,4"), "sweep.png", b"\x89PNG"),
        ("Cartpole-Direct", ("--num-envs", 2), "a.PDF", b"%PDF"),
    ],
)
def test_a_table_is_printed_and_a_plot_written(bench, capsys, tmp_path, task, counts, file, start):
    pytest.importorskip("matplotlib")
    assert bench(task, *counts, "--plot", tmp_path / file) == 0
    assert "physics alone" in capsys.readouterr().out
    assert (tmp_path / file).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--plot", "sweep.png"), "pip install '.[plot]'"),
        (("--plot", "sweep.txt"), ".svg"),
        (("--sweep", "2,4", "--num-envs", "2"), "either --sweep or --num-envs"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_measured(bench, capsys, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert bench("Cartpole", *arguments) == 2
    printed = capsys.readouterr()
    assert (printed.out, message in printed.err) == ("", True)


def test_bench_reports_each_mode_and_the_physics(bench, capsys, device):
    assert bench("Cartpole", "--json", "--num-envs", 8) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["task"], result["device"], result["num_envs"], result["graphs"]) == ("Cartpole", device, 8, 1)
    assert list(result["step_ms"]) == ["stable", "eager", "captured"]
    assert list(result["switch_ms"]) == list(result["step_ms"])
    assert min(result["physics_ms"], *result["step_ms"].values(), *result["switch_ms"].values()) > 0.0


def test_a_sweep_reports_the_counts_before_one_that_does_not_fit(bench, capsys):
    assert bench("Cartpole", "--sweep", "2,2000000000", "--json") == 2
    assert [result["num_envs"] for result in json.loads(capsys.readouterr().out)] == [2]
