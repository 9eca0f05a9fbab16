"""The command line."""

import asyncio
import json
import socket
from contextlib import closing

import pytest
import torch

from workbench.cli.main import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "Antt"], "Did you mean 'Ant'"),
        (["bench", "--num-envs", "0"], "num_envs must be"),
        (["bench", "Cartpole", "--num-envs", "2", "--steps", "0"], "steps must be"),
        (["bench", "--device", "cuda:77"], "cuda:77"),
        (["parity", "my_robot.urdf"], "Give it with --robot"),
        (["tasks", "mine.py:cfg"], "need --export"),
        (["tasks", "--export", f"{__file__}/ant.yaml"], "is a file, not a folder"),
        (["replay", "absent.wrp"], "There is no file 'absent.wrp'"),
        (["train", "--modes", "reward=fast=now"], "--modes takes"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(capsys, arguments, message):
    assert main(arguments) == 2
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compil" not in line]
    assert message in line


def test_an_empty_value_is_not_taken_for_the_default(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["parity", "--robot", ""])
    assert "given for robot is empty" in capsys.readouterr().err


def test_no_command_writes_over_a_users_file(tmp_path, capsys):
    (mine := tmp_path / "config.yaml").write_text("# mine\nseed: 3\n")
    for command in (["tasks", "--export", str(mine)], ["train", "--config", str(mine), "--log-dir", str(tmp_path)]):
        assert main([*command, "Cartpole"]) == 2
        assert str(mine) in capsys.readouterr().err
    assert mine.read_text() == "# mine\nseed: 3\n"


def test_serve_names_a_busy_port_and_a_wrong_mode(capsys):
    pytest.importorskip("panel")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "Cartpole", "--no-browser", "--port", str(taken.getsockname()[1])]) == 2
    assert "it is in use. Choose another with --port" in capsys.readouterr().err
    assert main(["serve", "Cartpole", "--no-browser", "--port", "0", "--modes", "reward=fast"]) == 2
    assert "Unknown mode 'fast'" in capsys.readouterr().err


def test_only_a_closed_tab_is_kept_out_of_the_servers_output(caplog):
    server = pytest.importorskip("workbench.apps.server")
    with closing(asyncio.new_event_loop()) as loop:
        for error in (server.WebSocketClosedError(), ValueError()):
            server._unless_a_tab_closed(loop, {"message": "lost", "exception": error})
    assert [record.exc_info[0] for record in caplog.records] == [ValueError]


def test_explain_names_the_line_that_keeps_a_term_in_torch(tmp_path, capsys, device):
    (file := tmp_path / "task.py").write_text(
        "import workbench as wb\n"
        "def mine(env):\n"
        "    age = env.episode_length_buf\n"
        "    return age * age.max().item()\n"
        "def cfg():\n"
        "    task = wb.task_cfg('Cartpole')\n"
        "    task.rewards['mine'] = wb.RewardTermCfg(func=mine, weight=1.0)\n"
        "    return task\n"
    )
    command = ["explain", f"{file}:cfg", "--num-envs", "2", "--device", device]
    assert main(command) == 0
    assert "reward 'mine': It takes a tensor's value into Python" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    terms = {term["term"]: term for term in json.loads(capsys.readouterr().out)["terms"]}
    assert (terms["mine"]["form"], terms["mine"]["source"]) == ("torch", f"{file}:4")
    assert terms["pole_pos"]["form"] == "compiled" and "wp.tid()" in terms["pole_pos"]["warp_code"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_named(capsys):
    assert main(["parity", "Cartpole", "--device", "cuda"]) == 2
    assert "The device 'cuda' is not available" in capsys.readouterr().err
