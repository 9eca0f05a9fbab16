"""The base class of manager-based and direct envs."""

from workbench.envs.base.env import Env, StepResult

__all__ = ["Env", "StepResult"]
