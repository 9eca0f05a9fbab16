"""`wb.compare` on runs that were trained one by one."""

import csv

import pytest

import workbench as wb
from workbench import mdp

from support.training import brief, scalars


def test_a_resumed_run_differs_in_nothing_else_and_all_face_the_same_schedules(tmp_path):
    cfg = brief().replace(
        measures={"step": wb.MeasureCfg(func=lambda env: env.episode_length_buf * 0 + env.common_step_counter)}
    )
    runs = [wb.train(cfg, 1, log_dir=tmp_path / name, num_envs=4, device="cpu") for name in "ab"]
    wb.train(cfg, 2, log_dir=runs[1], resume=True, device="cpu")
    report = wb.compare(*runs, task=cfg, episodes=2, device="cpu")
    assert [row["setting"] for row in report.differences.rows()] == ["agent.max_iterations"]
    assert len({row["mean"] for row in report.rows() if row["measure"] == "step"}) == 1
    assert "its own measures.step" in wb.compare(runs[0], episodes=2, device="cpu").problems[0]


def test_a_comparison_has_the_runs_own_figures_and_names_what_it_cannot_read(tmp_path, device):
    cfg, name = brief(), "=cmd <b>é"
    plain = wb.train(cfg, 2, log_dir=tmp_path / "plain", num_envs=4, device=device)
    cfg.rewards["calm"] = wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=-0.5)
    cfg.actions["effort"].scale, cfg.rewards["cart_vel"] = 50.0, None
    other = wb.train(cfg, 3, log_dir=tmp_path / name, num_envs=4, device=device)
    for broken, files in {
        "foreign": {"config.yaml": "a: 1"},
        "empty": {},
        "half": {"config.yaml": "decimation: 2"},
    }.items():
        (tmp_path / broken).mkdir()
        for file, text in files.items():
            (tmp_path / broken / file).write_text(text)
    events = next(plain.glob("events.*"))
    events.write_bytes(events.read_bytes()[:-9])  # its writer was killed
    report = wb.compare(
        plain, other, *(tmp_path / each for each in ("gone", "foreign", "empty", "half")), episodes=4, device=device
    )
    causes = ("no folder", "of no task", "has no config.yaml", "no checkpoint yet")
    assert all(cause in problem for cause, problem in zip(causes, report.problems, strict=True))
    report = wb.compare(plain, other, episodes=4, device=device)
    assert {row["setting"]: (row["plain"], row[name]) for row in report.differences.rows()} == {
        "agent.max_iterations": (2, 3),
        "actions.effort.scale": (100.0, 50.0),
        "rewards.cart_vel": ("weight -0.01", "none"),
        "rewards.calm": ("none", "weight -0.5"),
    }
    expected = wb.evaluate(cfg.replace(episode_length_s=5.0), other, episodes=4, baseline=None, device=device)["length"]
    found = report.to_pandas().set_index(["run", "measure"])["mean"]
    assert found[name, "length"] == pytest.approx(expected, rel=0.0 if device == "cpu" else 0.2)
    curves = report.curves.to_pandas().query("curve == 'Loss/value'")
    assert dict(curves[curves.run == name][["iteration", "value"]].values) == scalars(other)["Loss/value"]
    assert list(curves[curves.run == "plain"].iteration) == [1]
    assert {line[0] for line in csv.reader(report.csv_text().splitlines())} == {"run", "plain", f"'{name}"}
    assert "<b>é" not in report._repr_html_()
    cfg.observations["policy"].terms["joint_pos"].func = mdp.joint_vel
    assert (
        "were joint_pos=joint_pos_rel, joint_vel=joint_vel_rel, and are joint_pos=joint_vel"
        in wb.compare(plain, task=cfg).problems[0]
    )
