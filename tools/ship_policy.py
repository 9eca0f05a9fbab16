"""Puts a checkpoint's policy into the package, without the trainer's state: ship_policy.py TASK CHECKPOINT"""

import sys
from dataclasses import replace

from workbench.rl.policies.checkpoints import load_checkpoint, save_checkpoint
from workbench.rl.policies.selection import SHIPPED

task, path = sys.argv[1:]
save_checkpoint(
    replace(load_checkpoint(path), trainer=None, config=None, task_values=None, functions=None), SHIPPED / f"{task}.pt"
)
