"""The command line."""

import asyncio
import json
import socket
from contextlib import closing

import pytest

from workbench.cli.main import main


def test_bench_reports_each_mode_and_the_physics(capsys, device):
    assert (
        main(
            [
                "bench",
                "Cartpole",
                "--json",
                "--num-envs",
                "8",
                "--device",
                device,
                "--blocks",
                "2",
                "--steps",
                "4",
                "--warmup",
                "3",
            ]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["task"], result["device"], result["num_envs"], result["graphs"]) == ("Cartpole", device, 8, 1)
    assert list(result["step_ms"]) == ["stable", "eager", "captured"]
    assert list(result["switch_ms"]) == list(result["step_ms"])
    assert min(result["physics_ms"], *result["step_ms"].values(), *result["switch_ms"].values()) > 0.0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "Antt"], "Did you mean 'Ant'"),
        (["bench", "--num-envs", "0"], "num_envs must be"),
        (["bench", "Cartpole", "--num-envs", "2", "--steps", "0"], "steps must be"),
        (["bench", "--device", "cuda:77"], "cuda:77"),
        (["train", "--modes", "reward=fast=now"], "--modes takes"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(capsys, arguments, message):
    assert main(arguments) == 2
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compil" not in line]
    assert message in line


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
