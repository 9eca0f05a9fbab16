"""The settings of the physics."""

from workbench.utils.config import Config, configclass

Vec3 = tuple[float, float, float]
# x, y, z, w
Quat = tuple[float, float, float, float]


@configclass
class SimCfg(Config):
    """Physics settings. One physics step lasts `dt` seconds and is solved in `substeps` parts.

    The `engine` is 'c' for MuJoCo on `threads` CPU threads, 'warp' for MuJoCo Warp, or 'auto': 'c' on a CPU and
    'warp' on a GPU. With `deterministic`, a GPU run repeats exactly and takes longer. A CPU run always repeats.
    """

    dt: float = 1.0 / 120.0
    substeps: int = 1
    gravity: Vec3 = (0.0, 0.0, -9.81)
    integrator: str = "implicitfast"
    cone: str = "pyramidal"
    impratio: float = 1.0
    iterations: int = 50
    ls_iterations: int = 20
    contacts: bool = True
    # Room per env; None sizes it from the collision shapes.
    max_contacts: int | None = None
    max_constraints: int | None = None
    solver: str = "newton"
    engine: str = "auto"
    # None uses every core that the process may run on.
    threads: int | None = None
    deterministic: bool = False
