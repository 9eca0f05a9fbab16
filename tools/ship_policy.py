"""Puts a run's policy into the package, and its picture into the docs: ship_policy.py TASK [RUN] [--second S]

Without RUN it takes only a new picture of the shipped policy. It keeps the video too, for you to watch.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import av

import workbench as wb
from workbench.rl.policies.checkpoints import load_checkpoint, save_checkpoint
from workbench.rl.policies.selection import SHIPPED

GALLERY = Path(__file__).parents[1] / "docs" / "gallery"


def ship(task: str, run: str) -> None:
    """Without the trainer's state, which only resuming needs."""
    policy = replace(load_checkpoint(run), trainer=None, config=None, task_values=None, functions=None)
    save_checkpoint(policy, SHIPPED / f"{task}.pt")


def take_picture(task: str, second: float) -> None:
    video = Path(tempfile.mkdtemp(), f"{task}.mp4")
    wb.evaluate(wb.task_cfg(task).replace(measures={}), episodes=1, baseline=None, video=video)
    with av.open(video) as film:
        picture = next(frame for frame in film.decode(video=0) if frame.time >= second).to_image()
    picture.resize((320, 200)).save(GALLERY / f"{task}.jpg", quality=85)
    print(f"Watch {video}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("run", metavar="RUN", nargs="?", help="a run's folder or a checkpoint")
    parser.add_argument("--second", type=float, default=3.0, help="of the video, for the picture")
    args = parser.parse_args()
    if args.run:
        ship(args.task, args.run)
    take_picture(args.task, args.second)
