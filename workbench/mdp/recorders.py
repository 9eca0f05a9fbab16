"""Recorders of the scene's state, the actions and the observations. `recorder_manager.read` returns what they kept."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from workbench.mdp.common import Env
from workbench.terms.base import ManagerTermBase
from workbench.terms.cfg import RecorderTermCfg
from workbench.utils.config import configclass
from workbench.utils.errors import lookup

__all__ = [
    "ActionStateRecorderManagerCfg",
    "InitialStateRecorder",
    "InitialStateRecorderCfg",
    "PostStepProcessedActionsRecorder",
    "PostStepProcessedActionsRecorderCfg",
    "PostStepStatesRecorder",
    "PostStepStatesRecorderCfg",
    "PreStepActionsRecorder",
    "PreStepActionsRecorderCfg",
    "PreStepFlatPolicyObservationsRecorder",
    "PreStepFlatPolicyObservationsRecorderCfg",
]


class PostStepStatesRecorder(ManagerTermBase):
    """Each asset in turn: its root's pose from the env's origin and velocity, then joint positions and velocities."""

    def __call__(self, env: Env) -> Tensor:
        parts = []
        for asset in env.scene.assets.values():
            data = asset.data
            parts += [data.root_pos_w.torch - env.scene.env_origins, data.root_quat_w.torch, data.root_vel_w.torch]
            parts += [data.joint_pos.torch, data.joint_vel.torch] if asset.num_joints else []
        return torch.cat(parts, dim=1)


class InitialStateRecorder(PostStepStatesRecorder):
    """The same values as `PostStepStatesRecorder`."""


class PreStepActionsRecorder(ManagerTermBase):
    """The action that the step is about to take."""

    def __call__(self, env: Env) -> Tensor:
        return env.action_manager.input.torch


class PreStepFlatPolicyObservationsRecorder(ManagerTermBase):
    """The last observation of the group 'policy', flattened."""

    def __call__(self, env: Env) -> Tensor:
        return lookup("observation group", "policy", env.observation_manager.groups).output.torch


class PostStepProcessedActionsRecorder(ManagerTermBase):
    """The `processed_actions` of all action terms, side by side."""

    def __call__(self, env: Env) -> Tensor:
        manager = env.action_manager
        return torch.cat([manager.get_term(name).processed_actions for name in manager.active_terms], dim=1)


@configclass
class InitialStateRecorderCfg(RecorderTermCfg):
    """The state of all assets at the start of each episode."""

    func: Callable[..., Any] = InitialStateRecorder
    when: str = "post_reset"


@configclass
class PostStepStatesRecorderCfg(RecorderTermCfg):
    """The state of all assets after each step, before any reset."""

    func: Callable[..., Any] = PostStepStatesRecorder


@configclass
class PreStepActionsRecorderCfg(RecorderTermCfg):
    """Each step's action, as it was given."""

    func: Callable[..., Any] = PreStepActionsRecorder
    when: str = "pre_step"


@configclass
class PreStepFlatPolicyObservationsRecorderCfg(RecorderTermCfg):
    """The observation that each step's action answers."""

    func: Callable[..., Any] = PreStepFlatPolicyObservationsRecorder
    when: str = "pre_step"


@configclass
class PostStepProcessedActionsRecorderCfg(RecorderTermCfg):
    """Each step's action after scale, offset and clip."""

    func: Callable[..., Any] = PostStepProcessedActionsRecorder


@configclass
class ActionStateRecorderManagerCfg:
    """All five of those recorders, as a config's `recorders`."""

    record_initial_state: RecorderTermCfg | None = InitialStateRecorderCfg()
    record_post_step_states: RecorderTermCfg | None = PostStepStatesRecorderCfg()
    record_pre_step_actions: RecorderTermCfg | None = PreStepActionsRecorderCfg()
    record_pre_step_flat_policy_observations: RecorderTermCfg | None = PreStepFlatPolicyObservationsRecorderCfg()
    record_post_step_processed_actions: RecorderTermCfg | None = PostStepProcessedActionsRecorderCfg()
