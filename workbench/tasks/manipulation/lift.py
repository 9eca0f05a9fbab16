"""A Franka picks a cube up from a table, and carries it to a commanded position."""

from torch import Tensor

from workbench import mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.mdp.actions.ik_controller import DifferentialIKControllerCfg
from workbench.mdp.common import Env, data_of, positive
from workbench.sim.cfg.assets import ImplicitActuatorCfg, InitialStateCfg, RigidObjectCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import ContactSensorCfg, FrameTransformerCfg, SensorBaseCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.tasks.manipulation.arms import ARMS, TOOL
from workbench.tasks.measures import measure, object_at_goal
from workbench.tasks.terms import at, end_on, observe, ppo, reward, time_out, weight_after
from workbench.terms.cfg import ObservationGroupCfg
from workbench.terms.decorators import live_settings
from workbench.terms.entity import SceneEntityCfg

COMMAND, ARM, FINGERS = "object_pose", "joint[1-7]", "finger_joint."
# The fines for haste rise to these weights once the cube is being lifted. From the start they would keep the arm still.
_LATER = {"action_rate": -0.05, "joint_vel": -0.02, "speeding": -8.0}


def grasping(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """1 while each body of the sensor presses on the first thing in its filter with over 1 N."""
    return (data_of(env, sensor_cfg).force_matrix_w.torch[:, :, 0].norm(dim=2) > 1.0).all(dim=1).float()


@live_settings(height=positive)
def raising(env: Env, height: float, sensor_cfg: SceneEntityCfg, asset_cfg: SceneEntityCfg) -> Tensor:
    """The share of `height` by which a grasped object is above its start. Without it, the arm may only hold on."""
    data = data_of(env, asset_cfg)
    risen = data.root_pos_w.torch[:, 2] - env.scene.env_origins[:, 2] - data.default_root_pose.torch[:, 2]
    return grasping(env, sensor_cfg) * (risen / height).clamp(0.0, 1.0)


def _scene() -> SceneCfg:
    """The table's top is at height 0, and so is the robot's base."""
    robot = ARMS["Franka"].robot()
    # A joint that is driven hard overshoots its limiter by some percent, so that is set below the maker's limit.
    limits = ARMS["Franka"].speed_limits
    robot.actuators["arm"].velocity_limit_sim = {joints: round(0.9 * limit, 2) for joints, limit in limits.items()}
    # Without the armature of a geared motor, the light fingers rattle on the cube and lose it.
    robot.actuators["hand"] = ImplicitActuatorCfg(
        joint_names_expr=FINGERS, stiffness=800.0, damping=50.0, effort_limit=20.0, armature=1.0
    )
    table = RigidObjectCfg(size=(0.7, 1.0, 0.1), motion="static", color=(0.62, 0.5, 0.38))
    cube = RigidObjectCfg(size=(0.048, 0.048, 0.048), mass=0.2, color=(0.85, 0.25, 0.2))
    table.init_state, cube.init_state = InitialStateCfg(pos=(0.52, 0.0, -0.05)), InitialStateCfg(pos=(0.5, 0.0, 0.024))
    tool = FrameTransformerCfg.FrameCfg(body_names=TOOL)
    sensors: dict[str, SensorBaseCfg] = {
        "ee_frame": FrameTransformerCfg(body_names="link0", target_frames=[tool]),
        "fingers": ContactSensorCfg(body_names=".*_finger", filter=["object"]),
    }
    return SceneCfg(terrain=None, assets={"robot": robot, "object": cube, "table": table}, sensors=sensors)


def lift_cfg(ik: bool) -> ManagerBasedEnvCfg:
    """With `ik`, the arm's action is a step of the tool point's pose, and not seven joint targets."""
    cube, lifted = SceneEntityCfg("object"), {"minimal_height": 0.04, "command_name": COMMAND}
    by_ik = mdp.DifferentialInverseKinematicsActionCfg(
        joint_names=ARM,
        body_name=TOOL,
        controller=DifferentialIKControllerCfg(command_type="pose", use_relative_mode=True, ik_method="dls"),
        scale=(0.05, 0.05, 0.05, 0.2, 0.2, 0.2),
    )
    goals = mdp.UniformPoseCommandCfg.Ranges(pos_x=(0.4, 0.6), pos_y=(-0.25, 0.25), pos_z=(0.25, 0.5))
    near = {"command_name": COMMAND, "tolerance": 0.05}
    observed = {
        "joint_pos": observe(mdp.joint_pos_rel),
        "joint_vel": observe(mdp.joint_vel_rel),
        "object_position": observe(mdp.object_position_in_robot_root_frame),
        "target_object_position": observe(mdp.generated_commands, command_name=COMMAND),
        "actions": observe(mdp.last_action),
    }
    return ManagerBasedEnvCfg(
        decimation=2,
        episode_length_s=5.0,
        sim=SimCfg(dt=0.01, max_contacts=64, max_constraints=448),
        scene=_scene(),
        agent=ppo(450 if ik else 600, 24, (256, 128, 64), std=0.6, entropy_coef=0.005, gamma=0.98, desired_kl=0.02),
        measures={
            "at_goal": measure(object_at_goal, "share", near, over="last", at_least=0.85),
            "joint_speed": ARMS["Franka"].speed_measure(),
        },
        commands={COMMAND: mdp.UniformPoseCommandCfg(body_name=TOOL, ranges=goals, resampling_time_range=(5.0, 5.0))},
        actions={
            "arm": by_ik if ik else mdp.JointPositionActionCfg(joint_names=ARM, scale=0.5),
            "gripper": mdp.BinaryJointPositionActionCfg(
                joint_names=FINGERS, open_command_expr=0.04, close_command_expr=0.0
            ),
        },
        observations={"policy": ObservationGroupCfg(terms=dict(observed))},
        rewards={
            "reaching_object": reward(mdp.object_ee_distance, 2.0, std=0.15),
            "grasping": reward(grasping, 0.5, sensor_cfg=SceneEntityCfg("fingers")),
            "raising": reward(raising, 6.0, height=0.03, sensor_cfg=SceneEntityCfg("fingers"), asset_cfg=cube),
            "lifting_object": reward(mdp.object_is_lifted, 4.0, minimal_height=0.04),
            "object_goal_tracking": reward(mdp.object_goal_distance, 16.0, std=0.3, **lifted),
            "object_goal_tracking_fine_grained": reward(mdp.object_goal_distance, 10.0, std=0.05, **lifted),
            "action_rate": reward(mdp.action_rate_l2, -1e-4),
            "joint_vel": reward(mdp.joint_vel_l2, -1e-4),
            "speeding": ARMS["Franka"].speed_reward(-0.1),
        },
        terminations={
            "time_out": time_out(),
            "object_dropping": end_on(mdp.root_height_below_minimum, minimum_height=-0.05, asset_cfg=cube),
        },
        events={
            "reset_object": at(
                "reset",
                mdp.reset_root_state_uniform,
                pose_range={"x": (-0.1, 0.1), "y": (-0.25, 0.25)},
                velocity_range={},
                asset_cfg=cube,
            )
        },
        curriculum={name: weight_after(6000, name, weight) for name, weight in _LATER.items()},
    ).replace()
