"""Talking to a Workbench as its page does."""

import time

from workbench.live import commands


def eventually(condition, seconds=120.0):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def read(bench, key):
    runner = bench._runner
    runner.frames.want([key])
    runner.call(lambda: runner.frames.want([key]))
    return runner.frames.want([key])[key].data


def command(bench, command_name, /, gesture=None, **arguments):
    runner = bench._runner
    return runner.send(lambda: commands.run(runner, command_name, arguments, gesture)).result()
