"""How far a re-simulation strays from the stored run, under random actions: replay_noise.py [TASK ...]"""

import sys

import numpy as np

import workbench as wb

START = 100

for task in sys.argv[1:] or ["Ant"]:
    with wb.Workbench(task, policy="random", num_envs=1024) as bench:
        bench.step(START + 200)
        replay = bench.timeline.replay(START)
        for steps in (1, 20, 200):
            replay.advance(START + steps - replay.step)
            ours, stored = (tape.at(replay.step, "robot/joint_pos") for tape in (replay, bench.timeline))
            errors = np.abs(ours - stored).max(axis=1)
            print(
                f"{task}, {steps} steps: median {np.median(errors):.1e}, worst {errors.max():.1e}",
                flush=True,
            )
