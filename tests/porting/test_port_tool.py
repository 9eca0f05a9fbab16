"""tools/isaaclab_port, on a small task of ours that is laid out and spelt as Isaac Lab's are."""

import difflib
import sys
from textwrap import dedent

import pytest
import torch
from isaaclab_port import porting

import workbench as wb

from support.helpers import close, step

FILES = {
    "isaaclab/sim/__init__.py": "raise SystemExit('Isaac Lab itself must not be imported')",
    "isaaclab/utils/math.py": "",
    "isaaclab_assets/__init__.py": "",
    "isaaclab_assets/__init__.pyi": "from .carts import CART",
    "isaaclab_assets/carts.py": '''
        """A robot."""
        import isaaclab.sim as sim_utils
        from isaaclab.actuators import (
            ImplicitActuatorCfg,
        )
        from isaaclab.assets import ArticulationCfg
        from isaaclab.utils.assets import ISAACLAB_NUCLEUS_DIR

        CART = ArticulationCfg(
            prim_path="{ENV_REGEX_NS}/Robot",
            spawn=sim_utils.UsdFileCfg(usd_path=f"{ISAACLAB_NUCLEUS_DIR}/Robots/Classic/Cartpole/cartpole.usd"),
            actuators={"all": ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=0.0, damping=1.0)},
        )
        ''',
    "isaaclab_tasks/__init__.py": "import_packages(__name__)",
    "isaaclab_tasks/cart/__init__.py": """
        import gymnasium as gym

        for name, kind in (("Cart", "isaaclab.envs:ManagerBasedRLEnv"), ("Direct", "isaaclab.envs:DirectRLEnv")):
            gym.register(id=name, entry_point=kind, kwargs={"env_cfg_entry_point": f"{__name__}.task:CartCfg"})
        """,
    "isaaclab_tasks/cart/mdp/__init__.py": "from isaaclab.utils.module import lazy_export\nlazy_export()",
    "isaaclab_tasks/cart/mdp/__init__.pyi": """
        from .rewards import is_alive
        from .unused import needs_usd
        from isaaclab.envs.mdp import *
        """,
    "isaaclab_tasks/cart/mdp/unused.py": "from pxr import Usd",
    "isaaclab_tasks/cart/mdp/rewards.py": """
        import torch
        from isaaclab.managers import ManagerTermBase
        from isaaclab.utils import index_fill_, math as math_utils

        class is_alive(ManagerTermBase):
            def __init__(self, cfg, env):
                super().__init__(cfg, env)
                self.steps = torch.zeros(env.num_envs, device=env.device)

            def reset(self, env_ids):
                self._env.extras.setdefault("log", {})["Metrics/steps"] = self.steps[env_ids].mean().item()
                index_fill_(self.steps, env_ids, 0.0)

            def __call__(self, env):
                self.steps += 1.0
                return math_utils.wrap_to_pi(self.steps)
        """,
    "isaaclab_tasks/cart/task.py": """
        from isaaclab.envs import ManagerBasedRLEnvCfg
        from isaaclab.managers import RewardTermCfg
        from isaaclab.scene import InteractiveSceneCfg
        from isaaclab.utils import configclass
        from isaaclab_assets import CART

        from . import mdp

        @configclass
        class Scene(InteractiveSceneCfg):
            robot = CART

        @configclass
        class Rewards:
            own = RewardTermCfg(func=mdp.is_alive, weight=1.0)
            named = RewardTermCfg(func="isaaclab.envs.mdp.rewards:is_terminated", weight=1.0)

        @configclass
        class CartCfg(ManagerBasedRLEnvCfg):
            scene = Scene(num_envs=2, env_spacing=2.0)
            rewards = Rewards()
            actions = {"push": mdp.JointEffortActionCfg(asset_name="robot", joint_names=["slider_to_cart"])}
            observations = terminations = None
            decimation, episode_length_s = 2, 5.0
        """,
}


@pytest.fixture
def port(tmp_path):
    site, folder = tmp_path / "site", tmp_path / "port"
    for name, text in FILES.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(dedent(text).lstrip())
    porting.write_packages(site, folder)
    yield site, folder
    for name in [name for name in sys.modules if name.startswith("ported_")]:
        del sys.modules[name]


def test_only_imports_and_robot_sources_change(port):
    before, after = (
        (folder / package / "carts.py").read_text().splitlines()
        for folder, package in zip(port, ("isaaclab_assets", "ported_assets"), strict=True)
    )
    added = [line[2:].strip() for line in difflib.ndiff(before, after) if line.startswith("+ ")]
    assert [line for line in added if "import " not in line] == [
        "spawn=sim_utils.UsdFileCfg(usd_path=_workbench.stand_in('cartpole')),"
    ]


def test_a_ported_task_runs_as_one_graph_with_its_own_terms_and_their_logs(port, make):
    (task,) = porting.manager_based_tasks(port[0]).values()
    env = make(porting.write_task(task, port[1]))
    step(env, 3)
    assert len(env.graphs) == 1 and {state.effective for state in env.modes.values()} == {"captured"}
    close(env.step(torch.zeros(env.num_envs, 1, device=env.device))[1][0], (4.0 - 2.0 * torch.pi) * env.step_dt)
    close(env.reset([0])[1]["log"]["Metrics/steps"], 4.0)
    assert wb.check_parity(env, samples=1).ok and "isaaclab" not in sys.modules


def test_a_class_in_a_package_can_be_named_despite_its_relative_imports(port):
    cfg = wb.task_cfg(f"{port[1]}/ported_tasks/cart/task.py:CartCfg")
    assert cfg.rewards.own.func.__module__ == "ported_tasks.cart.mdp.rewards"
    with pytest.raises(AttributeError, match="is_terminated"):
        sys.modules["ported_tasks.cart.mdp"].is_termnated  # noqa: B018


class Doubling(wb.ManagerTermBase):
    def reset(self, env_ids):
        self._env.extras["log"]["twice"] = self._env.episode_length_buf[env_ids].float().mean().item() * 2.0

    def __call__(self, env):
        return env.episode_length_buf.float()


def test_an_item_that_python_goes_on_to_use_still_stays_in_torch(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards = {"doubling": wb.RewardTermCfg(func=Doubling, weight=1.0)}
    with pytest.warns(wb.WorkbenchWarning, match="takes a tensor's value into Python"):
        step(env := make(cfg), 3)
    close(env.reset([0])[1]["log"]["twice"], 6.0)
