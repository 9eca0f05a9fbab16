"""Drives a robot in plain MuJoCo from the policy.onnx and metadata.json beside this file.

    python run_in_mujoco.py --command 1 0 0 [--robot FILE] [--seconds 10]

`observe`, `act` and `drive` are what a controller on the real robot has to do too. Add your own terms to `reading`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import onnxruntime

PLANE = mujoco.mjtGeom.mjGEOM_PLANE
# The kinds of action that `act` knows.
ACTIONS = [
    f"{kind}Action"
    for kind in ("JointPosition", "RelativeJointPosition", "JointVelocity", "JointEffort", "ActuatorControl")
]


def within(values: Any, limits: Any) -> Any:
    """`limits` has a low and a high end for all values or for each. None is an open end."""
    low, high = np.array((None, None) if limits is None else limits, float).T
    return np.fmin(np.fmax(values, low), high)


def ends(limits: Any) -> tuple[float, float]:
    return within(-1e30, limits), within(1e30, limits)


def in_tree_order(body: Any) -> list[Any]:
    return [body, *(each for child in body.bodies for each in in_tree_order(child))]


def name_the_nameless(spec: Any) -> None:
    """Give them the names that the metadata has for them."""
    bodies = in_tree_order(spec.worldbody)
    joints = [joint for body in bodies for joint in body.joints]
    for kind, elements in (("body", bodies), ("joint", joints), ("actuator", spec.actuators)):
        taken = {element.name for element in elements}
        free = (name for index in range(2 * len(elements)) if (name := f"{kind}_{index}") not in taken)
        for element in elements:
            element.name = element.name or next(free)


def set_up_drives(spec: Any, robot: dict[str, Any]) -> None:
    """The file's actuators stay where the task kept them, and each other joint gets a PD drive."""
    kept, limited = robot.get("actuators", {}), mujoco.mjtLimited.mjLIMITED_TRUE
    for actuator in list(spec.actuators):
        if actuator.name in kept:
            actuator.forcelimited, actuator.forcerange = limited, ends(kept[actuator.name]["force_range"])
        else:
            spec.delete(actuator)
    for k, name in enumerate(robot["joint_names"]):
        joint, limit = spec.joint(name), robot["effort_limit"][k] or 1e30
        joint.armature, joint.frictionloss, joint.springdamper = robot["armature"][k], robot["friction"][k], (0, 0)
        joint.stiffness[0], joint.damping[0] = robot["passive_stiffness"][k], robot["passive_damping"][k]
        if "effort_range" in robot:
            joint.actfrclimited, joint.actfrcrange = limited, ends(robot["effort_range"][k])
        # The control of this drive is its effort at position and velocity 0. Beside a servo it only adds efforts.
        drive = spec.add_actuator(mujoco.MjSpec().default, name=f"pd {name}", target=name, group=-1)
        drive.trntype, drive.biastype = mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtBias.mjBIAS_AFFINE
        drive.biasprm[1:3], drive.forcerange = -gains(robot, k), (-limit, limit)


def gains(robot: dict[str, Any], joint: int) -> Any:
    """The stiffness and the damping of the joint's PD drive."""
    return np.array([robot["stiffness"][joint], robot["damping"][joint]]) * (robot["drive"][joint] != "file")


def floor_of(model: Any) -> tuple[int, float] | None:
    """The first static plane that faces up, and its height."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    static = model.body_weldid[model.geom_bodyid] == 0
    found = np.flatnonzero(static & (model.geom_type == int(PLANE)) & (data.geom_xmat[:, 8] > 1.0 - 1e-12))
    return (found[0], data.geom_xpos[found[0], 2]) if len(found) else None


def build(file: str, meta: dict[str, Any], robot: dict[str, Any]) -> tuple[Any, float]:
    """The robot's own file, with the drives and the physics of training. Also returns its floor's height."""
    spec, sim = mujoco.MjSpec.from_file(file), meta["simulation"]
    spec.compiler.fusestatic = False
    name_the_nameless(spec)
    whole, root, option = spec.compile(), spec.body(robot["root_body"]), spec.option
    for index, actuator in enumerate(spec.actuators):
        actuator.biasprm = whole.actuator_biasprm[index]  # a damping ratio stays that of the unchanged file
    free = [joint for joint in root.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    if robot["base"] == "floating" and not free:
        root.add_freejoint()
    elif robot["base"] == "fixed" and free:
        spec.delete(free[0])
    if robot.get("gravity_compensation"):  # the real robot's controller has to add these efforts too
        for first in spec.worldbody.bodies:
            is_loose = first.name != root.name and any(j.type == mujoco.mjtJoint.mjJNT_FREE for j in first.joints)
            for body in () if is_loose else in_tree_order(first):
                body.gravcomp = 1.0
    for element in [*spec.keys, *spec.sensors]:
        spec.delete(element)
    set_up_drives(spec, robot)
    has_ground = sim["ground_friction"] is not None
    if has_ground and floor_of(whole) is None:
        floor = spec.worldbody.add_geom(mujoco.MjSpec().default, type=PLANE, size=(0, 0, 1))
        floor.contype = floor.conaffinity = 2**31 - 1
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
    model = spec.compile()
    if not has_ground or (found := floor_of(model)) is None:
        return model, 0.0
    model.geom_friction[found[0], 0] = sim["ground_friction"]
    model.geom_priority[found[0]] = sim.get("ground_priority", 0)
    return model, found[1]


def the_robot(meta: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Its name and its metadata. This stops at anything that the example would get wrong."""
    if len(meta["articulations"]) != 1 or not meta["actions"]:
        raise SystemExit("This example drives one robot of a manager-based task, by joint targets or controls.")
    for term in meta["actions"]:
        if term["type"] not in ACTIONS or "target" not in term:
            raise SystemExit(
                f"This example cannot apply the action '{term['name']}', a {term['type']}. Add it to `act`."
            )
    ((name, robot),) = meta["articulations"].items()
    if "custom" in robot["drive"]:
        raise SystemExit("This example cannot work out the efforts of a custom drive. Add them to `drive`.")
    return name, robot


class Deployment:
    def __init__(self, folder: Path, file: str | None, command: list[float] | None) -> None:
        self.meta = meta = json.loads((folder / "metadata.json").read_bytes())
        self.name, self.robot = the_robot(meta)
        written = folder / "robot.xml"
        if not Path(file := file or str(written if written.is_file() else self.robot["file"] or written)).is_file():
            raise SystemExit(f"There is no robot file '{file}'. Name one with --robot.")
        size = sum(term["size"] for term in meta["commands"].values())
        self.command, self.action = np.array(command or [0.0] * size), np.zeros(meta["policy"]["actions"])
        elements = [name for term in meta["commands"].values() for name in term["element_names"]]
        if len(self.command) != size or ("qw" in elements and command is None):
            raise SystemExit(f"This task needs {size} numbers after --command: {' '.join(elements)}")
        self.session = onnxruntime.InferenceSession(folder / "policy.onnx")
        self.memory = {f"{name}_in": np.zeros(shape, np.float32) for name, shape in meta["policy"]["memory"].items()}
        model, floor_height = build(file, meta, self.robot)
        self.model, self.data, self.root = model, mujoco.MjData(model), model.body(self.robot["root_body"]).id
        joints = [model.joint(name).id for name in self.robot["joint_names"]]
        self.qpos, self.dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self.data.qpos[self.qpos] += self.robot["default_joint_pos"]  # a joint is at 0 in the file's own pose
        self.data.qvel[self.dofs] = self.robot["default_joint_vel"]
        for name, coordinates in self.robot.get("other_joints", {}).items():
            self.data.joint(name).qpos = coordinates
            if len(coordinates) == 7:
                self.data.joint(name).qpos[2] += floor_height
        self.place_root(floor_height)
        self.actuators = self.robot.get("actuators", {})
        for name, about in self.actuators.items():
            first = model.actuator_actadr[model.actuator(name).id]
            self.data.act[first : first + len(about["initial_state"])] = about["initial_state"]
        self.past: dict[int, list[Any]] = {}

    def place_root(self, floor_height: float) -> None:
        """A floating root starts at its default pose. Any other is mounted so that it has that pose."""
        *position, x, y, z, w = self.robot["default_root_pose"]
        position[2] += floor_height
        if self.robot["base"] == "floating":
            self.data.qpos[:7] = *position, w, x, y, z
            return
        mujoco.mj_kinematics(self.model, self.data)
        mount, now = self.model.body(self.root), self.data.body(self.root)
        back, shift = ((np.zeros(3), np.zeros(4)) for _ in range(2))
        mujoco.mju_negPose(*back, now.xpos, now.xquat)
        mujoco.mju_mulPose(*shift, position, (w, x, y, z), *back)
        mujoco.mju_mulPose(mount.pos, mount.quat, *shift, mount.pos.copy(), mount.quat.copy())

    def of_base(self) -> dict[str, Any]:
        """The base's velocities and the direction of gravity, in its own frame."""
        twist, turn, gravity = np.zeros(6), self.data.xmat[self.root].reshape(3, 3).T, self.model.opt.gravity
        mujoco.mj_objectVelocity(self.model, self.data, mujoco.mjtObj.mjOBJ_BODY, self.root, twist, 0)
        down = gravity / np.linalg.norm(gravity) if gravity.any() else (0.0, 0.0, -1.0)
        return {"base_ang_vel": turn @ twist[:3], "base_lin_vel": turn @ twist[3:], "projected_gravity": turn @ down}

    def reading(self, term: dict[str, Any]) -> Any:
        """What the sensors and the operator give for one observation term."""
        data, (module, _, function) = self.data, term["function"].partition(":")
        asset = term["params"].get("asset_cfg", {}).get("name", self.name)
        # A term of your own, or one that reads another asset, may have the name of one of those below.
        kind = function if module.startswith("workbench.") and asset == self.name else None
        if kind in (of_base := self.of_base()):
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
        """Run the policy, and keep each action term's values."""
        actions, *memory = self.session.run(None, {"obs": self.observe()[None], **self.memory})
        self.action, self.memory, self.values = actions[0], dict(zip(self.memory, memory, strict=True)), []
        for term in self.meta["actions"]:
            own = self.action[term["start"] : term["start"] + term["shape"][0]]
            self.values.append(within(own * term["scale"] + term["offset"], term["clip"]))

    def drive(self) -> None:
        """Turn those values into controls, before each physics step."""
        robot, names = self.robot, self.robot["joint_names"]
        rest = dict(zip(names, robot["default_joint_pos"], strict=True))
        positions, velocities, efforts = dict(rest), dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
        controls, now = dict(robot["file_actuators"]), (self.data.qpos - self.model.qpos0)[self.qpos]
        targets = {"joint_pos_target": positions, "joint_vel_target": velocities}
        targets |= {"joint_effort_target": efforts, "actuator_ctrl": controls}
        for term, values in zip(self.meta["actions"], self.values, strict=True):
            start = now[[*map(names.index, term["element_names"])]] if term["relative_to"] else 0.0
            targets[term["target"]] |= zip(term["element_names"], start + values, strict=True)
        for name, about in self.actuators.items():
            shift = sum(factor * (positions[joint] - rest[joint]) for joint, factor in about["per_position"].items())
            shift += sum(factor * velocities[joint] for joint, factor in about["per_velocity"].items())
            if name in controls:
                controls[name] = within(controls[name] + shift, about["control_range"])
        self.data.ctrl[: len(controls)] = list(controls.values())
        for k, name in enumerate(names):
            target = positions[name] + self.model.qpos0[self.qpos[k]], velocities[name]
            self.data.actuator(f"pd {name}").ctrl = gains(robot, k) @ target + efforts[name]

    def step(self) -> None:
        """One period of the controller."""
        mujoco.mj_forward(self.model, self.data)
        self.act()
        for _ in range(self.meta["decimation"]):
            self.drive()
            mujoco.mj_step(self.model, self.data, self.meta["simulation"]["substeps"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robot", metavar="FILE", help="its MJCF file (default: robot.xml here, or else the task's)")
    parser.add_argument("--command", type=float, nargs="+", metavar="X", help="default: zeros")
    parser.add_argument("--seconds", type=float, default=10.0, help="default: %(default)s")
    args = parser.parse_args()
    run, velocities = Deployment(Path(__file__).parent, args.robot, args.command), []
    for _ in range(max(round(args.seconds / run.meta["step_dt"]), 1)):
        run.step()
        velocities.append(run.of_base()["base_lin_vel"])
    print("The joints' last positions:", *(run.data.qpos - run.model.qpos0)[run.qpos].round(3))
    if run.robot["base"] == "floating":
        mean = np.mean(velocities[len(velocities) // 4 :], axis=0)
        print("The base's mean velocity in its own frame, after the first quarter [m/s]:", *mean.round(3))
