"""Every private name of MuJoCo Warp that is used here. Its version is pinned for their sake."""

from mujoco_warp._src.forward import _actuator_velocity as actuator_velocity
from mujoco_warp._src.forward import _tendon_velocity as tendon_velocity
from mujoco_warp._src.forward import needs_eq_com_vel
from mujoco_warp._src.smooth import tendon_armature, tendon_bias
from mujoco_warp._src.support import contact_force_fn
from mujoco_warp._src.types import vec5
from mujoco_warp._src.warp_util import _SIDE_STREAMS as SIDE_STREAMS

__all__ = [
    "SIDE_STREAMS",
    "actuator_velocity",
    "contact_force_fn",
    "needs_eq_com_vel",
    "tendon_armature",
    "tendon_bias",
    "tendon_velocity",
    "vec5",
]
