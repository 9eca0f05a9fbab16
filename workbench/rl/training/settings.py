"""PPO's settings, and those of the shipped tasks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PpoSettings:
    """What differs between tasks. The rest is rsl_rl's default: clip 0.2, gamma 0.99, a rate that adapts to KL 0.01."""

    iterations: int = 1000
    steps_per_env: int = 24
    hidden: tuple[int, ...] = (128, 128, 128)
    learning_rate: float = 1e-3
    entropy: float = 0.01
    epochs: int = 5
    normalize: bool = True


_WALKER = PpoSettings(steps_per_env=32, hidden=(400, 200, 100), learning_rate=5e-4, entropy=0.0)
_FAMILIES = {
    "Cartpole": PpoSettings(200, 32, (32, 32), entropy=0.01, normalize=False),
    "Ant": _WALKER,
    "Humanoid": _WALKER,
    "Velocity-Flat": PpoSettings(300, normalize=False),
    "Lift": PpoSettings(1500, hidden=(256, 128, 64), learning_rate=1e-4, entropy=0.006),
    "Reach": PpoSettings(hidden=(64, 64), epochs=8, normalize=False),
}


def settings_for(task: str) -> PpoSettings:
    """By the start of the task's name; general ones for any other task."""
    return next((found for family, found in _FAMILIES.items() if f"{task}-".startswith(f"{family}-")), PpoSettings())
