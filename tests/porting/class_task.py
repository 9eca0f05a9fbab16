"""A task in Isaac Lab's style: an Ant that follows a velocity command over rough ground, past a ball."""

from dataclasses import MISSING

import workbench.isaaclab as lab
from workbench import mdp
from workbench.isaaclab import EventTermCfg as Event
from workbench.isaaclab import ObservationTermCfg as Obs
from workbench.isaaclab import RewardTermCfg as Reward
from workbench.isaaclab import SceneEntityCfg, configclass

ANT = lab.ArticulationCfg(
    spawn=lab.UsdFileCfg(usd_path=lab.stand_in("ant")),
    init_state=lab.ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.55), joint_pos={"(front_left|right_back)_foot": 0.8, "(front_right|left_back)_foot": -0.8}
    ),
    actuators={
        "hips": lab.ImplicitActuatorCfg(joint_names_expr=[".*_leg"], stiffness=8.0, damping=0.3, joint_effort_limit=9),
        "ankles": lab.DCMotorCfg(
            joint_names_expr=[".*_foot"],
            stiffness=6.0,
            damping=0.2,
            armature=0.05,
            saturation_effort=12.0,
            actuator_effort_limit=10.0,
            actuator_velocity_limit=20.0,
        ),
    },
)


@configclass
class Physics(lab.PresetCfg):
    default = lab.NewtonCfg(solver_cfg=lab.MJWarpSolverCfg(integrator="implicitfast", iterations=30), num_substeps=2)
    physx = lab.PhysxCfg(gpu_max_rigid_patch_count=2**18)


@configclass
class Scene(lab.InteractiveSceneCfg):
    ground = lab.TerrainImporterCfg(
        prim_path="/World/ground",
        terrain_generator=lab.TerrainGeneratorCfg(
            size=(4.0, 4.0),
            num_rows=2,
            num_cols=1,
            border_width=2.0,
            curriculum=True,
            sub_terrains={"slope": lab.HfPyramidSlopedTerrainCfg(slope_range=(0.1, 0.2))},
        ),
        physics_material=lab.RigidBodyMaterialCfg(static_friction=1.0, friction_combine_mode="multiply"),
    )
    robot: lab.ArticulationCfg = MISSING
    ball = lab.RigidObjectCfg(
        prim_path="{ENV_REGEX_NS}/Ball",
        init_state=lab.RigidObjectCfg.InitialStateCfg(pos=(0.0, 0.0, 1.0)),
        spawn=lab.SphereCfg(radius=0.1, mass_props=lab.MassCfg(mass=0.2), collision_props=lab.CollisionPropertiesCfg()),
    )
    feet = lab.ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Robot/.*_foot", history_length=2, track_air_time=True)
    scanner = lab.RayCasterCfg(
        prim_path="{ENV_REGEX_NS}/Robot/torso",
        offset=lab.RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 5.0)),
        ray_alignment="yaw",
        pattern_cfg=lab.patterns.GridPatternCfg(resolution=0.5, size=(1.0, 0.5)),
        mesh_prim_paths=["/World/ground"],
        debug_vis=True,
    )


@configclass
class Commands:
    go = mdp.UniformVelocityCommandCfg(
        resampling_time_range=(0.1, 0.2), ranges=mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(-1.0, 1.0))
    )


@configclass
class Actions:
    legs = mdp.JointPositionActionCfg(asset_name="robot", joint_names=[".*"], scale=0.5)


@configclass
class Observations:
    @configclass
    class Policy(lab.ObservationGroupCfg):
        joint_pos = Obs(func=mdp.joint_pos_rel, noise=lab.UniformNoiseCfg(n_min=-0.1, n_max=0.1))
        command: Obs = Obs(func=mdp.generated_commands, params={"command_name": "go"})
        spare = Obs(func=mdp.base_ang_vel)
        heights = Obs(func=mdp.height_scan, params={"sensor_cfg": SceneEntityCfg("scanner")})

        def __post_init__(self):
            self.enable_corruption = True

    policy: Policy = Policy()


@configclass
class BaseRewards:
    alive = Reward(func=mdp.is_alive, weight=1.0)
    track = Reward(func=mdp.track_lin_vel_xy_exp, weight=MISSING, params={"std": 0.5, "command_name": "go"})
    effort = Reward(func=mdp.joint_torques_l2, weight=-0.01)


@configclass
class Rewards(BaseRewards):
    air_time = Reward(
        func=mdp.feet_air_time,
        weight=0.5,
        params={"sensor_cfg": SceneEntityCfg("feet"), "command_name": "go", "threshold": 0.01},
    )


@configclass
class Terminations:
    time_out = lab.TerminationTermCfg(func=mdp.time_out, time_out=True)


@configclass
class Events:
    ball = Event(
        func=mdp.reset_root_state_uniform,
        mode="reset",
        params={
            "pose_range": {"x": (-0.2, 0.2)},
            "velocity_range": {},
            "asset_cfg": SceneEntityCfg("ball", body_names="Ball"),
        },
    )


@configclass
class Curriculum:
    levels = lab.CurriculumTermCfg(func=mdp.terrain_levels_vel, params={"command_name": "go"})


@configclass
class Runner(lab.RslRlOnPolicyRunnerCfg):
    num_steps_per_env = 4
    max_iterations = 2
    seed = 7
    actor = lab.RslRlMLPModelCfg(
        hidden_dims=[8, 4],
        activation="tanh",
        distribution_cfg=lab.RslRlMLPModelCfg.GaussianDistributionCfg(init_std=0.5),
    )
    critic = lab.RslRlMLPModelCfg(hidden_dims=[8], activation="elu", obs_normalization=True)
    algorithm = lab.RslRlPpoAlgorithmCfg(num_learning_epochs=1, num_mini_batches=2, gamma=0.9)


@configclass
class BaseEnvCfg(lab.ManagerBasedRLEnvCfg):
    scene: Scene = Scene(num_envs=4, env_spacing=3.0)
    commands: Commands = Commands()
    actions: Actions = Actions()
    observations: Observations = Observations()
    rewards: BaseRewards = BaseRewards()
    terminations: Terminations = Terminations()
    events: Events = Events()
    curriculum: Curriculum = Curriculum()

    def __post_init__(self):
        super().__post_init__()
        self.decimation, self.episode_length_s = 2, 0.5
        self.sim.dt, self.sim.physics = 0.01, Physics()


@configclass
class AntEnvCfg(BaseEnvCfg):
    rewards: Rewards = Rewards()
    agent = Runner()

    def __post_init__(self):
        super().__post_init__()
        self.scene.robot = ANT.replace(prim_path="{ENV_REGEX_NS}/Robot")
        self.rewards.track.weight = lab.preset(default=1.5, physx=2.5)
        self.rewards.effort = None
        self.rewards.smooth = Reward(func=mdp.action_rate_l2, weight=-0.1)
        self.observations.policy.spare = None
        self.observations.policy.actions = Obs(func=mdp.last_action)
