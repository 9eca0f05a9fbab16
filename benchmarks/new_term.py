"""The time from `set_term` until a running Go1's reward plot in Chromium has a value of the term: new_term.py

Each formula is random, so its kernel is in no cache.
"""

import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import workbench as wb

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.browser import chromium, show

# The views are inside shadow roots. The plot's points arrive in the same message as the term's mean.
SHOWS = """text => {
  const find = root => root.querySelector("[data-term=mine] [data-name=mean]")
    ?? [...root.querySelectorAll("*")].filter(node => node.shadowRoot).map(node => find(node.shadowRoot)).find(Boolean);
  return find(document)?.textContent.includes(text);
}"""


def new_formula(value: float) -> Callable[[Any], torch.Tensor]:
    joints = random.choices(range(12), k=8)

    def term(env: Any) -> torch.Tensor:
        speeds = env.scene["robot"].data.joint_vel.torch[:, joints]
        return value + 1e-9 * torch.tanh(speeds).square().sum(dim=1)

    return term


bench = wb.Workbench("Velocity-Flat-Go1", device="cpu")
with chromium() as page:
    page.goto(bench.serve(port=0))
    show(page, "Rewards")
    bench.play()
    time.sleep(3.0)
    for number, what in enumerate(("Adding a term", "Replacing it", "Replacing it again"), start=1):
        began = time.monotonic()
        bench.env.reward_manager.set_term("mine", wb.RewardTermCfg(func=new_formula(111.0 * number), weight=1.0))
        page.wait_for_function(SHOWS, arg=str(111 * number), polling=100)
        print(f"{what}: {time.monotonic() - began:.1f} s", flush=True)
        time.sleep(2.0)
bench.close()
