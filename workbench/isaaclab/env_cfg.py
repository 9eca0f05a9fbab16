"""The config of a task that was written for Isaac Lab."""

from dataclasses import MISSING
from typing import Any

from workbench.envs.cfg import EnvCfg
from workbench.envs.class_style import children
from workbench.isaaclab.cfg.fields import no_effect, refused
from workbench.isaaclab.cfg.placeholders import Placeholder
from workbench.isaaclab.cfg.simulation import SimulationCfg
from workbench.isaaclab.translation.task import translate
from workbench.terms.cfg import ObservationGroupCfg
from workbench.utils.config import configclass

_ENVS_IN_PLAY = 50


@configclass
class ManagerBasedRLEnvCfg(EnvCfg):
    """A task in Isaac Lab's style, whose parts are classes. Each part may be Isaac Lab's config or ours.

    It becomes a `ManagerBasedEnvCfg` when an env is built. `agent` may be an `RslRlOnPolicyRunnerCfg`.
    """

    _extensible = True

    decimation: Any = MISSING
    episode_length_s: Any = MISSING
    sim: Any = SimulationCfg()
    scene: Any = MISSING
    seed: Any = None
    actions: Any = MISSING
    observations: Any = MISSING
    rewards: Any = MISSING
    terminations: Any = MISSING
    events: Any = None
    commands: Any = None
    curriculum: Any = None
    recorders: Any = None
    class_type: Any = refused("The env cannot be subclassed. Write what it adds as terms.")
    viewer: Any = no_effect(Placeholder())
    teleop_devices: Any = no_effect(Placeholder())
    isaac_teleop: Any = no_effect()
    xr: Any = no_effect()
    ui_window_class_type: Any = no_effect()
    rerender_on_reset: Any = no_effect(False)
    num_rerenders_on_reset: Any = no_effect(0)
    wait_for_textures: Any = no_effect(True)
    video_recorders: Any = no_effect([])
    export_io_descriptors: Any = no_effect(False)
    log_dir: Any = no_effect()

    def play_mode(self) -> None:
        """Change it for watching a policy: at most 50 envs, and no noise on the observations."""
        self.scene.num_envs = min(self.scene.num_envs or _ENVS_IN_PLAY, _ENVS_IN_PLAY)
        for group in children(self.observations).values():
            if isinstance(group, ObservationGroupCfg):
                group.enable_corruption = False

    def translated(self) -> EnvCfg:
        return translate(self, ManagerBasedRLEnvCfg)
