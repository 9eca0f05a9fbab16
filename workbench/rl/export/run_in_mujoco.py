"""Drives a robot in plain MuJoCo from the policy.onnx and metadata.json beside this file.

    python run_in_mujoco.py --command 1 0 0 [--robot FILE] [--seconds 10]

`observe` and `act` are what a controller on the real robot has to do too. Add your own terms to `reading`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import onnxruntime


def within(values: Any, limits: Any) -> Any:
    """`limits` has a low and a high end for all values or for each. None is an open end."""
    low, high = np.array((None, None) if limits is None else limits, float).T
    return np.fmin(np.fmax(values, low), high)


def build(file: str, meta: dict[str, Any], robot: dict[str, Any]) -> Any:
    """The robot's own file, with the joints, the drives and the physics that the policy was trained with."""
    spec, sim = mujoco.MjSpec.from_file(file), meta["simulation"]
    root, option = spec.body(robot["root_body"]), spec.option
    free = [joint for joint in root.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    if robot["base"] == "floating" and not free:
        root.add_freejoint()
    elif robot["base"] == "fixed" and free:
        spec.delete(free[0])
    if robot.get("gravity_compensation"):  # the real robot's controller has to add these efforts too
        for body in spec.bodies[1:]:
            body.gravcomp = 1.0
    for element in [*spec.keys, *spec.sensors, *(a for a in spec.actuators if a.name not in robot["file_actuators"])]:
        spec.delete(element)
    for k, name in enumerate(robot["joint_names"]):
        joint, limit = spec.joint(name), robot["effort_limit"][k] or 1e30
        joint.armature, joint.frictionloss = robot["armature"][k], robot["friction"][k]
        joint.stiffness[0], joint.damping[0] = robot["passive_stiffness"][k], robot["passive_damping"][k]
        # The control of this drive is its effort at position and velocity 0.
        drive = spec.add_actuator(mujoco.MjSpec().default, name=f"pd {name}", target=name)
        drive.trntype, drive.biastype = mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtBias.mjBIAS_AFFINE
        drive.biasprm[1:3], drive.forcerange = (-robot["stiffness"][k], -robot["damping"][k]), (-limit, limit)
    for actuator in spec.actuators:  # the drives above take the place of the file's servos on joints
        if actuator.name in robot["file_actuators"] and actuator.name not in controlled(meta):
            spec.delete(actuator)
    if sim["ground_friction"] is not None and not any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        floor = spec.worldbody.add_geom(mujoco.MjSpec().default, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        floor.friction[0], floor.contype, floor.conaffinity = sim["ground_friction"], 2**31 - 1, 2**31 - 1
    option.timestep, option.gravity, option.impratio = (
        meta["physics_dt"] / sim["substeps"],
        sim["gravity"],
        sim["impratio"],
    )
    option.iterations, option.ls_iterations = sim["iterations"], sim["ls_iterations"]
    option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{sim['integrator'].upper()}")
    option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{sim['solver'].upper()}")
    option.cone = getattr(mujoco.mjtCone, f"mjCONE_{sim['cone'].upper()}")
    option.disableflags |= 0 if sim["contacts"] else int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    return spec.compile()


def controlled(meta: dict[str, Any]) -> list[str]:
    """The file's actuators whose controls are actions."""
    return [name for term in meta["actions"] if term["target"] == "actuator_ctrl" for name in term["element_names"]]


class Deployment:
    def __init__(self, folder: Path, file: str | None, command: list[float] | None) -> None:
        self.meta = meta = json.loads((folder / "metadata.json").read_bytes())
        if len(meta["articulations"]) != 1 or not all("target" in term for term in meta["actions"] or [{}]):
            raise SystemExit("This example drives one robot of a manager-based task, by joint targets or controls.")
        (self.robot,) = meta["articulations"].values()
        if not Path(file := file or str(folder / (self.robot["file"] or "robot.xml"))).is_file():
            raise SystemExit(f"There is no robot file '{file}'. Name one with --robot.")
        size = sum(term["size"] for term in meta["commands"].values())
        self.command, self.action = np.array(command or [0.0] * size), np.zeros(meta["policy"]["actions"])
        elements = [name for term in meta["commands"].values() for name in term["element_names"]]
        if len(self.command) != size or ("qw" in elements and command is None):
            raise SystemExit(f"This task needs {size} numbers after --command: {' '.join(elements)}")
        self.session = onnxruntime.InferenceSession(folder / "policy.onnx")
        self.memory = {f"{name}_in": np.zeros(shape, np.float32) for name, shape in meta["policy"]["memory"].items()}
        self.model = model = build(file, meta, self.robot)
        self.data, self.root = mujoco.MjData(model), model.body(self.robot["root_body"]).id
        joints = [model.joint(name).id for name in self.robot["joint_names"]]
        self.qpos, self.dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self.data.qpos[self.qpos] += self.robot["default_joint_pos"]  # a joint is at 0 in the file's own pose
        self.place_root()
        self.past: dict[int, list[Any]] = {}

    def place_root(self) -> None:
        """A floating root starts at its default pose. Any other is mounted so that it has that pose."""
        *position, x, y, z, w = self.robot["default_root_pose"]
        if self.robot["base"] == "floating":
            self.data.qpos[:7] = *position, w, x, y, z
            return
        mujoco.mj_kinematics(self.model, self.data)
        mount, now = self.model.body(self.root), self.data.body(self.root)
        back, shift = ((np.zeros(3), np.zeros(4)) for _ in range(2))
        mujoco.mju_negPose(*back, now.xpos, now.xquat)
        mujoco.mju_mulPose(*shift, position, (w, x, y, z), *back)
        mujoco.mju_mulPose(mount.pos, mount.quat, *shift, mount.pos.copy(), mount.quat.copy())

    def reading(self, term: dict[str, Any]) -> Any:
        """What the sensors and the operator give for one observation term."""
        data, kind, twist = self.data, term["function"].partition(":")[2], np.zeros(6)
        mujoco.mj_objectVelocity(self.model, data, mujoco.mjtObj.mjOBJ_BODY, self.root, twist, 0)
        turn = data.xmat[self.root].reshape(3, 3).T
        of_base = {"base_ang_vel": turn @ twist[:3], "base_lin_vel": turn @ twist[3:], "projected_gravity": -turn[:, 2]}
        if kind in of_base:
            return of_base[kind]
        if kind in ("joint_pos", "joint_pos_rel", "joint_vel", "joint_vel_rel"):
            values = (data.qpos - self.model.qpos0)[self.qpos] if "pos" in kind else data.qvel[self.dofs]
            return values[[*map(self.robot["joint_names"].index, term["element_names"])]] - term.get("offset", 0.0)
        if kind == "last_action" and not term["params"].get("action_name"):
            return self.action
        if kind == "generated_commands" and len(self.meta["commands"]) == 1:
            return self.command
        raise SystemExit(f"This example cannot work out the observation '{term['name']}'. Add it to `reading`.")

    def observe(self) -> Any:
        obs = np.zeros(self.meta["policy"]["observations"], np.float32)
        for index, term in enumerate(self.meta["observations"]):
            if term["modifiers"]:
                raise SystemExit(f"The observation '{term['name']}' has modifiers. Add them to `observe`.")
            values = within(self.reading(term), term["clip"]) * np.array(
                1.0 if term["scale"] is None else term["scale"]
            )
            # A history has the oldest values first, and starts with copies of the first.
            ages, lag = max(term["history_length"], 1), term["delay"][0]
            self.past[index] = [*self.past.get(index, [values] * (ages + lag))[1:], values]
            obs[term["flat_indices"]] = np.concatenate(self.past[index][:ages])
        return obs

    def act(self) -> None:
        robot, names = self.robot, self.robot["joint_names"]
        actions, *memory = self.session.run(None, {"obs": self.observe()[None], **self.memory})
        self.action, self.memory = actions[0], dict(zip(self.memory, memory, strict=True))
        targets = {"joint_pos_target": dict(zip(names, robot["default_joint_pos"], strict=True))}
        targets |= {"joint_vel_target": {}, "joint_effort_target": {}, "actuator_ctrl": {}}
        for term in self.meta["actions"]:
            own = self.action[term["start"] : term["start"] + term["shape"][0]]
            values = within(own * term["scale"] + term["offset"], term["clip"])
            targets[term["target"]] |= zip(term["element_names"], values, strict=True)
        for name, control in targets["actuator_ctrl"].items():
            self.data.actuator(name).ctrl = control
        for k, name in enumerate(names):
            position, velocity, effort = (
                targets[f"joint_{kind}_target"].get(name, 0.0) for kind in ("pos", "vel", "effort")
            )
            position += self.model.qpos0[self.qpos[k]]
            self.data.actuator(f"pd {name}").ctrl = (
                robot["stiffness"][k] * position + robot["damping"][k] * velocity + effort
            )

    def step(self) -> None:
        """One period of the controller."""
        mujoco.mj_forward(self.model, self.data)
        self.act()
        mujoco.mj_step(self.model, self.data, self.meta["decimation"] * self.meta["simulation"]["substeps"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robot", metavar="FILE", help="its MJCF file (default: the one that was trained with)")
    parser.add_argument("--command", type=float, nargs="+", metavar="X", help="default: zeros")
    parser.add_argument("--seconds", type=float, default=10.0, help="default: %(default)s")
    args = parser.parse_args()
    run, velocities = Deployment(Path(__file__).parent, args.robot, args.command), []
    for _ in range(max(round(args.seconds / run.meta["step_dt"]), 1)):
        run.step()
        velocities.append(run.reading({"function": ":base_lin_vel"}))
    print("The joints' last positions:", *(run.data.qpos - run.model.qpos0)[run.qpos].round(3))
    if run.robot["base"] == "floating":
        mean = np.mean(velocities[len(velocities) // 4 :], axis=0)
        print("The base's mean velocity in its own frame, after the first quarter [m/s]:", *mean.round(3))
