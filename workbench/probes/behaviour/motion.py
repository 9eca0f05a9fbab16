"""How a robot has moved in some stored steps: its gait, and its joints against their limits."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench.probes.travel.tape import Tape
from workbench.utils.report import Row, Table, by_columns

# A drive is saturated from this share of its limit, and a joint is at its limit within this share of its range.
_SATURATED, _NEAR_THE_END = 0.99, 0.02
# Below this mean speed, the cost of transport means nothing [m/s].
_SLOWEST = 0.05
FOOT_COLUMNS = ("foot", "duty factor", "swings", "clearance [m]", "slip [m/s]")
JOINT_COLUMNS = (
    *("joint", "peak speed", "speed limit", "peak effort", "effort limit"),
    *("too fast", "saturated", "at a limit", "action jitter"),
)


@contextmanager
def _nan_allowed() -> Iterator[None]:
    """A figure without a step to count is NaN, as is one of a run that has blown up."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning), np.errstate(all="ignore"):
        yield


def _rows(columns: Sequence[str], *values: Any) -> list[Row]:
    lines = zip(*(np.asarray(column).tolist() for column in values), strict=True)
    return [{key: cell if cell == cell else None for key, cell in zip(columns, line, strict=True)} for line in lines]


def _turned(poses: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Rotate vectors of (..., points, 3) by poses of (..., 7). A rotation that is not finite counts as none."""
    from scipy.spatial.transform import Rotation  # which is slow to import, and only feet need

    sound = np.where(np.isfinite(poses[..., 3:]).all(axis=-1, keepdims=True), poses[..., 3:], (0.0, 0.0, 0.0, 1.0))
    matrices = Rotation.from_quat(sound.reshape(-1, 4)).as_matrix().reshape(*poses.shape[:-1], 3, 3)
    return vectors @ matrices.swapaxes(-1, -2)


@dataclass(frozen=True)
class Feet:
    """Arrays of (steps, envs, feet). `height` is that of the sole in the world, and `speed` is horizontal."""

    down: np.ndarray
    height: np.ndarray
    speed: np.ndarray


class Motion:
    """Of the robot that `anatomy` describes, in the steps from `first` to `last`. Figures are pooled over `envs`."""

    def __init__(self, tape: Tape, anatomy: dict[str, Any], envs: Sequence[int], first: int, last: int) -> None:
        self._tape, self.anatomy, self.envs, self._range = tape, anatomy, list(envs), (first, last)
        self.steps, lived = tape.block("env/steps_lived", self.envs, first, last)
        # Whether a step goes on from the one before it, in the same episode.
        self._continues = (np.diff(self.steps, prepend=-2) == 1)[:, None] & (lived[..., 0] > 1)
        self.foot_names = [foot["name"] for foot in anatomy["feet"]]

    def stored(self, name: str) -> np.ndarray:
        return self._tape.block(name, self.envs, *self._range)[1]

    def _of_robot(self, field: str, width: int | None = None) -> np.ndarray:
        values = self.stored(f"{self.anatomy['asset']}/{field}")
        return values if width is None else values.reshape(*values.shape[:2], -1, width)

    @property
    def why_no_gait(self) -> str | None:
        if not self.foot_names:
            return "This robot has no feet that could be found, so it has no gait."
        if self.anatomy["contact"] is None and not self.anatomy["is_flat"]:
            return f"On uneven ground the gait needs a ContactSensorCfg on: {', '.join(self.foot_names)}."
        return None

    @cached_property
    def feet(self) -> Feet:
        poses, twists = self._of_robot("body_link_pose_w", 7), self._of_robot("body_com_vel_w", 6)
        centres, heights, speeds = self._of_robot("body_com_pos_b", 3), [], []
        with _nan_allowed():
            for foot in self.anatomy["feet"]:
                body, balls = foot["body"], np.array(foot["balls"])
                offsets = _turned(poses[:, :, body], balls[:, :3])
                lowest = np.nan_to_num(offsets[..., 2] - balls[:, 3]).argmin(axis=2)
                offset = np.take_along_axis(offsets, lowest[..., None, None], axis=2)[:, :, 0]
                heights.append(poses[:, :, body, 2] + offset[..., 2] - balls[lowest, 3])
                arm = offset - _turned(poses[:, :, body], centres[:, :, body, None])[:, :, 0]
                velocity = twists[:, :, body, :3] + np.cross(twists[:, :, body, 3:], arm)
                speeds.append(np.linalg.norm(velocity[..., :2], axis=2))
        height, sensor = np.stack(heights, axis=2), self.anatomy["contact"]
        down = (
            height < self.anatomy["touching"]
            if sensor is None
            else self.stored(sensor["track"])[..., sensor["columns"]] > 0
        )
        return Feet(down, height, np.stack(speeds, axis=2))

    @cached_property
    def speed(self) -> np.ndarray:
        """The root's horizontal speed, (steps, envs)."""
        return np.linalg.norm(self._of_robot("root_com_vel_w")[..., :2], axis=2)

    @cached_property
    def trunk_height(self) -> np.ndarray:
        """(steps, envs). On uneven ground it is measured from the feet that are down, and is NaN in flight."""
        with _nan_allowed():
            soles = np.where(self.feet.down, self.feet.height, np.nan)
            ground = 0.0 if self.anatomy["is_flat"] else np.nanmean(soles, axis=2)
            return self._of_robot("root_link_pose_w")[..., 2] - ground

    @cached_property
    def lifts(self) -> np.ndarray:
        """Where a foot lands after a whole swing, how far it rose above the higher of the swing's ends. Else NaN."""
        down, height = self.feet.down, self.feet.height
        lifts = np.full_like(height, np.nan)
        # For each foot: its height when it was last down, and the highest that it has been since.
        left_at, top = np.full_like(height[0], np.nan), np.full_like(height[0], -np.inf)
        for step, goes_on in enumerate(self._continues):
            left_at[~goes_on] = np.nan
            landed = down[step] & np.isfinite(top)
            lifts[step][landed] = np.maximum(top - np.maximum(left_at, height[step]), 0.0)[landed]
            left_at = np.where(down[step], height[step], left_at)
            top = np.where(down[step], -np.inf, np.fmax(top, height[step]))
        return lifts

    def foot_rows(self, counted: np.ndarray | None = None) -> list[Row]:
        """Over all steps and envs, or over the `counted` ones."""
        if self.why_no_gait or not len(self.steps):
            return []
        counted = np.ones_like(self._continues) if counted is None else counted
        down, speed, lifts = self.feet.down[counted], self.feet.speed[counted], self.lifts[counted]
        with _nan_allowed():
            figures = down.mean(axis=0), np.isfinite(lifts).sum(axis=0), np.nanmean(lifts, axis=0)
            return _rows(FOOT_COLUMNS, self.foot_names, *figures, np.nanmean(np.where(down, speed, np.nan), axis=0))

    @cached_property
    def joint_loads(self) -> dict[str, np.ndarray]:
        """Arrays of (steps, envs, joints), by the columns of `joint_rows`. Flags are NaN where there is no limit."""
        speed, effort = (np.abs(self._of_robot(field)) for field in ("joint_vel", "applied_torque"))
        most = {name: np.array(self.anatomy[f"{name}_limits"], float) for name in ("speed", "effort")}
        low, high = np.array([ends or (np.nan, np.nan) for ends in self.anatomy["position_limits"]]).T
        with _nan_allowed():
            now, at_rest = (
                np.abs(positions - (low + high) / 2.0) / (high - low) >= 0.5 - _NEAR_THE_END
                for positions in (self._of_robot("joint_pos"), np.array(self.anatomy["default_positions"]))
            )
        # Adding 0 x a limit turns a flag into a number, and into NaN where that limit is missing.
        return {
            "peak speed": speed,
            "peak effort": effort,
            "too fast": (speed > most["speed"]) + 0.0 * most["speed"],
            "saturated": (effort >= _SATURATED * most["effort"]) + 0.0 * most["effort"],
            "at a limit": now + np.where(at_rest, np.nan, 0.0 * low),  # an open gripper is meant to be there
        }

    @cached_property
    def _jitter(self) -> dict[str, float]:
        """For each element of the action, the root mean square of its change from one step to the next."""
        if not self._tape.stores(name := "action/input"):
            return {}
        with _nan_allowed():
            changes = np.diff(self.stored(name), axis=0)[self._continues[1:]]
            return dict(zip(self._tape.labels(name), np.sqrt(np.mean(changes**2, axis=0)).tolist(), strict=True))

    def joint_rows(self) -> list[Row]:
        if not len(self.steps):
            return []
        loads, joints = self.joint_loads, self.anatomy["joints"]
        peaks = [
            (loads[f"peak {name}"].max(axis=(0, 1)), self.anatomy[f"{name}_limits"]) for name in ("speed", "effort")
        ]
        shares = (loads[name].mean(axis=(0, 1)) for name in ("too fast", "saturated", "at a limit"))
        return _rows(JOINT_COLUMNS, joints, *peaks[0], *peaks[1], *shares, [self._jitter.get(name) for name in joints])

    def summary(self) -> list[Row]:
        """A row for each figure of the whole robot."""
        if not len(self.steps):
            return []
        with _nan_allowed():
            power = (self.joint_loads["peak speed"] * self.joint_loads["peak effort"]).sum(axis=2).mean()
            figures = [
                ("power", power, "W"),
                ("action jitter", np.sqrt(np.mean(np.square([*self._jitter.values()]))), ""),
            ]
            if not self.why_no_gait:
                speed = self.speed.mean()
                figures[:0] = [
                    ("speed", speed, "m/s"),
                    ("trunk height", np.nanmean(self.trunk_height), "m"),
                    ("standing height", self.anatomy["standing_height"], "m"),
                    ("cost of transport", power / (self.anatomy["weight"] * speed) if speed > _SLOWEST else np.nan, ""),
                ]
        return [
            {"figure": name, "value": float(x) if np.isfinite(x) else None, "unit": unit} for name, x, unit in figures
        ]

    def footfalls(self) -> Table:
        """A row for each step of the first env."""
        columns: dict[str, Any] = {"step": self.steps}
        if not self.why_no_gait and len(self.steps):
            for kind, values in (("down", self.feet.down.astype(int)), ("height", self.feet.height)):
                columns |= {f"{kind}/{name}": values[:, 0, k] for k, name in enumerate(self.foot_names)}
            columns["trunk height"] = self.trunk_height[:, 0]
        return by_columns(f"The feet of env {self.envs[0]}", columns)
