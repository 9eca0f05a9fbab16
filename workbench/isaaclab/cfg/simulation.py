"""The settings of the physics."""

from typing import Any

from workbench.isaaclab.cfg.fields import no_effect, not_simulated, refused
from workbench.isaaclab.cfg.placeholders import Placeholder
from workbench.isaaclab.cfg.spawners import RigidBodyMaterialCfg
from workbench.sim.cfg.simulation import Vec3
from workbench.utils.config import Config, configclass

_OF_THE_FILE = "The robot file's <option> decides."


@configclass
class MJWarpSolverCfg(Config):
    """MuJoCo's options. `njmax` and `nconmax` were counted for other shapes, so our own sizes are used."""

    integrator: str = "euler"
    cone: str = "pyramidal"
    impratio: float = 1.0
    solver: str = "newton"
    iterations: int = 100
    ls_iterations: int = 50
    disable_contacts: bool = False
    tolerance: Any = not_simulated(_OF_THE_FILE, 1e-6)
    ccd_iterations: Any = not_simulated(_OF_THE_FILE, 35)
    enable_multiccd: Any = not_simulated(_OF_THE_FILE, False)
    njmax: Any = no_effect(300)
    nconmax: Any = no_effect()
    ls_parallel: Any = no_effect(False)
    update_data_interval: Any = no_effect(1)
    use_mujoco_contacts: Any = no_effect(True)
    use_mujoco_cpu: Any = no_effect(False)


@configclass
class NewtonCfg(Config):
    """`num_substeps` and the solver's options go into `wb.SimCfg`."""

    solver_cfg: Any = None
    num_substeps: int = 1
    deterministic: bool = False
    class_type: Any = refused("The solver is MuJoCo's.")
    collision_cfg: Any = no_effect()
    collision_decimation: Any = no_effect(0)
    default_shape_cfg: Any = no_effect(Placeholder())
    debug_mode: Any = no_effect(False)
    use_cuda_graph: Any = no_effect(True)


@configclass
class SimulationCfg(Config):
    """Becomes a `wb.SimCfg`. `physics_material` is that of the shapes that have none. A file's have their own."""

    dt: float = 1.0 / 60.0
    gravity: Vec3 = (0.0, 0.0, -9.81)
    physics: Any = None
    physics_material: RigidBodyMaterialCfg = RigidBodyMaterialCfg()
    physx: Any = no_effect(Placeholder())
    device: Any = no_effect("cuda:0")
    render: Any = no_effect(Placeholder())
    render_interval: Any = no_effect(1)
    default_visualizer_cfg: Any = no_effect()
    visualizer_cfgs: Any = no_effect([])
    use_fabric: Any = no_effect(True)
    use_newton_actuators: Any = no_effect(True)
    enable_scene_query_support: Any = no_effect(False)
    create_stage_in_memory: Any = no_effect(False)
    physics_prim_path: Any = no_effect()
    logging_level: Any = no_effect()
