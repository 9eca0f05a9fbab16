"""Changes to a spec's tree of bodies: its base, its fixed joints, and which of its bodies may touch."""

from itertools import combinations, product
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg.assets import ArticulationCfg
from workbench.sim.model.enums import JOINT, TRANSMISSION
from workbench.sim.model.files import RobotFile
from workbench.sim.model.floors import Floor

# MuJoCo's `body_simple` of a body that slides along its axes against the world, and carries nothing.
ONLY_SLIDES = 2


def arrange(spec: Any, file: RobotFile, cfg: ArticulationCfg) -> list[str]:
    """Apply `fix_base` and `merge_fixed_joints`, and say what that changed in the file."""
    robot = max(spec.worldbody.bodies, key=lambda root: len(root.find_all("joint")))
    floating = file.floating if cfg.fix_base is None else not cfg.fix_base
    kinds, notes = [joint.type for joint in robot.joints], []
    free, planar = JOINT.FREE in kinds, len(kinds) > 1 and JOINT.SLIDE in kinds
    if floating and free and file.kind == "urdf" and _is_empty(first := spec.worldbody.first_body()):
        notes.append(f"fix_base=False leaves out the empty link that '{robot.name}' floats on.")
        spec.delete(first)
    elif floating and not free:
        notes += _remove_joints(spec, robot, "fix_base=False replaces these joints with a free one")
        robot.mocap = False
        robot.add_freejoint(name=f"{robot.name} floating base")
        if file.kind == "urdf":
            notes += _absorb_into_massless_root(spec, robot)
    elif floating is False and cfg.fix_base and (free or planar):
        notes += _remove_joints(spec, robot, "fix_base=True removes the joints of the base")
    if cfg.merge_fixed_joints:
        if not cfg.self_collisions and not robot.joints and (shapes := _welded_shapes(robot)):
            notes.append("The shapes of the base become part of the world, and touch nothing without self_collisions.")
            for geom in shapes:
                geom.contype = geom.conaffinity = 0
        if not cfg.self_collisions and not robot.joints:
            _keep_limbs_apart(spec, robot)
        _move_excludes_to_moving_bodies(spec)
        if count := spec.fuse_static():
            notes.append(f"merge_fixed_joints merges {count} bodies into their parents.")
    return notes


def _is_empty(body: Any) -> bool:
    return not (body.bodies or body.joints or body.geoms or body.mass)


def _limbs(body: Any) -> list[Any]:
    """The first bodies below it that move."""
    return [limb for child in body.bodies for limb in ([child] if child.joints else _limbs(child))]


def _keep_limbs_apart(spec: Any, base: Any) -> None:
    """Once a fixed base has merged into the world, nothing else says that its limbs belong to one robot."""
    limbs = [[limb, *limb.find_all("body")] for limb in _limbs(base)]
    for first, second in (pair for two in combinations(limbs, 2) for pair in product(*two)):
        spec.add_exclude(bodyname1=first.name, bodyname2=second.name)


def _move_excludes_to_moving_bodies(spec: Any) -> None:
    """MuJoCo would not merge a body that an <exclude> names."""

    def carrier(name: str) -> str:
        body = spec.body(name)
        return name if name == "world" or body.joints or body.mocap else carrier(body.parent.name)

    pairs = {frozenset((carrier(each.bodyname1), carrier(each.bodyname2))) for each in spec.excludes}
    for exclude in spec.excludes:
        spec.delete(exclude)
    for first, second in sorted(sorted(pair) for pair in pairs if len(pair) == 2 and "world" not in pair):
        spec.add_exclude(bodyname1=first, bodyname2=second)


def _welded_shapes(body: Any) -> list[Any]:
    return [*body.geoms, *(geom for child in body.bodies if not child.joints for geom in _welded_shapes(child))]


def _remove_joints(spec: Any, body: Any, why: str) -> list[str]:
    names = [joint.name for joint in body.joints]
    on_joints = (TRANSMISSION.JOINT, TRANSMISSION.JOINTINPARENT)
    for element in [*(a for a in spec.actuators if a.trntype in on_joints and a.target in names), *body.joints]:
        spec.delete(element)
    return [f"{why}: {', '.join(names)}."] if names else []


def _absorb_into_massless_root(spec: Any, root: Any) -> list[str]:
    """A URDF's root is often a mere frame, such as 'base_footprint'. It takes in the links down to the first mass."""
    name, absorbed, frames = root.name, set(), [root]
    while frames:
        frame = frames.pop()
        if not frame.mass and not any(geom.density for geom in frame.geoms):
            welded = [child for child in frame.bodies if not child.joints]
            absorbed |= {child.name for child in welded}
            frames += welded
    if absorbed:
        for body in spec.bodies[1:]:
            body.fuse = body.name in absorbed
        spec.fuse_static()
        for body in spec.bodies[1:]:
            body.fuse = True
    return [f"The massless root '{name}' takes in the links: {', '.join(sorted(absorbed))}."] if absorbed else []


def colliders(model: Any, floor: Floor | None) -> np.ndarray:
    """The geoms that can touch something. `floor` is one that was taken out of the model, along with its pairs."""
    on_floor = [model.geom(name).id for name, _ in floor.pairs] if floor else []
    paired = np.isin(np.arange(model.ngeom), [*model.pair_geom1, *model.pair_geom2, *on_floor])
    return np.flatnonzero(model.geom_contype | model.geom_conaffinity | paired)


def exclude_contacts(spec: Any, model: Any, self_collisions: bool) -> int:
    """Spell out which bodies do not touch, and return how many pairs that takes from the file's.

    A fixed root becomes a mocap body, so that it can be moved. MuJoCo's own filter would then keep it from
    touching its children, which a body that is welded to the world does. So the scene runs without that filter.
    """
    weld, filtered = model.body_weldid, not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT
    above, known, taken = weld[model.body_parentid[weld]], set(model.exclude_signature.tolist()), 0
    kinds, affinities = model.body_contype, model.body_conaffinity
    for a, b in combinations(np.flatnonzero(kinds | affinities).tolist(), 2):
        if not (kinds[a] & affinities[b] or kinds[b] & affinities[a]) or weld[a] == weld[b] or (a << 16) + b in known:
            continue
        family = filtered and weld[a] and weld[b] and (above[a] == weld[b] or above[b] == weld[a])
        own = not self_collisions and model.body_rootid[a] == model.body_rootid[b]
        if family or own:
            spec.add_exclude(bodyname1=model.body(a).name, bodyname2=model.body(b).name)
            taken += not family
    return taken


def joints_in_order(model: Any) -> list[int]:
    """All joints, body by body from the root outwards, and within a body the sliding ones first."""
    return sorted(range(model.njnt), key=lambda j: (model.jnt_bodyid[j], model.jnt_type[j] != JOINT.SLIDE))
