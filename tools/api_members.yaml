# The public members of objects: by heading, what the docs call the object, its class in `workbench`, and the names.

Envs:
  env = envs.manager_based:ManagerBasedEnv:
    step reset close snapshot restore set_mode modes graphs capture_count export_graph set_reward_weight cfg num_envs
    device action_dim step_dt physics_dt decimation max_episode_length max_episode_length_s episode_length_buf
    common_step_counter extras unwrapped resolve_env_mask scene buffers random

Manager-based envs only:
  env = envs.manager_based:ManagerBasedEnv:
    io_descriptors export_io_descriptors action_manager observation_manager reward_manager termination_manager
    event_manager command_manager curriculum_manager recorder_manager

What a direct env defines and uses:
  direct = envs.direct:DirectEnv:
    setup apply_action compute_terminations compute_rewards reset_envs compute_observations require_sizes actions
    observations terminated reward_values termination_flags

A mode:
  env.modes[name] = runtime.modes:ModeState:
    requested effective reason

A graph:
  env.graphs[0] = runtime.program:Graph:
    stages

A snapshot:
  snapshot = envs.snapshot:Snapshot:
    step cfg nbytes

Configs:
  cfg = runtime.config:Config:
    replace to_dict
  entity_cfg = managers.entity:SceneEntityCfg:
    joint_ids body_ids joint_ids_wp body_ids_wp joint_mask body_mask resolve
  mdp.UniformVelocityCommandCfg = mdp:UniformVelocityCommandCfg:
    Ranges
  mdp.UniformPoseCommandCfg = mdp:UniformPoseCommandCfg:
    Ranges

Every manager:
  manager = managers.base:Manager:
    active_terms find_terms get_term_cfg set_term_cfg add_term remove_term get_active_iterable_terms reset
  action_manager = managers.action:ActionManager:
    action prev_action total_action_dim action_term_dim get_term process_action apply_action
  observation_manager = managers.observation:ObservationManager:
    group_obs_dim group_obs_term_dim compute compute_group
  reward_manager = managers.reward:RewardManager:
    get_term compute
  termination_manager = managers.termination:TerminationManager:
    dones terminated time_outs dones_wp terminated_wp time_outs_wp term_dones_wp get_term last_episode_reasons compute
  command_manager = managers.command:CommandManager:
    get_command get_term set_override compute
  curriculum_manager = managers.curriculum:CurriculumManager:
    compute
  recorder_manager = managers.recorder:RecorderManager:
    read

Class terms:
  term = managers.term_base:ManagerTermBase:
    reset cfg num_envs device rng allocate _env
  action_term = managers.term_base:ActionTerm:
    action_dim process_actions apply_actions describe _asset
  joint_action = mdp.actions:JointAction:
    raw_actions processed_actions
  modifier = managers.term_base:ModifierBase:
    reset _cfg _data_dim _device
  command_term = managers.command_term:CommandTerm:
    command metrics time_left command_counter _resample_command _update_command _update_metrics

The scene:
  scene = sim.scene:Scene:
    assets articulations rigid_objects sensors terrain env_origins overflows rebuild
  robot = sim.articulation:Articulation:
    base
    data joint_names body_names num_joints num_bodies find_joints find_bodies permanent_wrench_composer
    instantaneous_wrench_composer write_root_pose_to_sim_index write_root_pose_to_sim_mask
    write_root_velocity_to_sim_index write_root_velocity_to_sim_mask write_joint_position_to_sim_index
    write_joint_position_to_sim_mask write_joint_velocity_to_sim_index write_joint_velocity_to_sim_mask
    set_joint_position_target_index set_joint_position_target_mask set_joint_velocity_target_index
    set_joint_velocity_target_mask set_joint_effort_target_index set_joint_effort_target_mask
  robot.data = sim.data:Data:
    derive
  composer = sim.wrenches:WrenchComposer:
    add_forces_and_torques_index set_forces_and_torques_index add_forces_and_torques_mask set_forces_and_torques_mask
    reset out_force_b out_torque_b
  contact_sensor = sim.sensors.contact:ContactSensor:
    data body_names find_bodies compute_first_contact compute_first_air

Buffers and random numbers:
  env.buffers = runtime.buffers:Registry:
    allocate
  buffer = runtime.buffers:Buffer:
    torch warp numpy assign written name role tier shape nbytes labels frame unit
  tier2_buffer = sim.tiers:DerivedBuffer:
    cache_state
  env.random = runtime.rng:RandomSource:
    stream
  stream = runtime.rng:RandomStream:
    draw warp
  draw = runtime.rng:Draw:
    uniform normal

The workbench:
  bench = apps.workbench:Workbench:
    env timeline nan_watch playing error url play pause step reset set_mode scrub paused train wait_for_training
    stop_training table view panel controls serve close

Reports:
  report = runtime.report:Report:
    title rows to_pandas to_csv
  reading = probes.inspector:Reading:
    name tier role shape dtype nbytes address frame unit labels minimum mean maximum non_finite values cache age cached
    inputs
  parity = probes.parity:ParityReport:
    ok failures findings
  finding = probes.parity:Finding:
    manager term error step env element cause
  program = probes.explorer:StepProgram:
    spans capture_cause to_dot
  span = probes.explorer:Span:
    captured stages reasons
  stage = probes.explorer:StageInfo:
    name owner mode terms kernels
  kernel = probes.explorer:Kernel:
    term name dim buffers
  profile = probes.profiler:Profile:
    total
  watch = probes.nan_watch:NanWatch:
    report overflow reset_bad resets clear close
  watch.report() = probes.nan_watch:NanReport:
    step env buffer element

"Time travel: a timeline, a replay and a recording are tapes":
  tape = probes.travel.tape:Tape:
    first last edits at series labels episodes last_termination
  episode = probes.travel.tape:Episode:
    step env length causes
  timeline = probes.travel.timeline:Timeline:
    replay branch save nbytes close
  replay = probes.travel.resimulation:Resimulation:
    step advance advance_stage visit deviation
  branch = probes.travel.resimulation:Branch:
    control edited noise effect series
  deviation = probes.travel.resimulation:Deviation:
    value step env buffer element
  recorder = probes.travel.recorder:Recorder:
    path flush close
  recording = probes.travel.recording:Recording:
    task config versions device num_envs step_dt verify close

Adapters:
  workbench.rl.rsl_rl = rl.rsl_rl:
    RslRlEnv
  workbench.rl.gymnasium = rl.gymnasium:
    GymnasiumEnv
  workbench.rl.sb3 = rl.sb3:
    Sb3Env Sb3LogCallback
  workbench.rl.skrl = rl.skrl:
    SkrlEnv
  skrl_env = rl.skrl:SkrlEnv:
    attach
  workbench.rl.rl_games = rl.rl_games:
    RlGamesEnv
  rl_games_env = rl.rl_games:RlGamesEnv:
    register
  adapter = rl.rsl_rl:RslRlEnv:
    env
  policy = rl.policy:Policy:
    __call__
