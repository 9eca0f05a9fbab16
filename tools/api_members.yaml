# The public members of objects: by heading, what the docs call the object and where its class is.
# An attribute is described here, and anything else by its docstring.
Envs:
  env = workbench.envs.manager_based:ManagerBasedEnv:
    step:
    reset:
    close:
    snapshot:
    restore:
    set_mode:
    modes:
    graphs:
    capture_count:
    explain:
    export_graph:
    set_reward_weight:
    cfg:
    num_envs: How many copies of the task there are.
    device: "'cpu' or 'cuda:N'."
    action_dim:
    step_dt:
    physics_dt:
    decimation:
    max_episode_length:
    max_episode_length_s:
    blow_up_limits:
    episode_length_buf:
    common_step_counter:
    extras:
    unwrapped:
    resolve_env_mask:
    scene: Assets and sensors by name.
    buffers: Every persistent device array, by name.
    random: The env's streams of random numbers.
Manager-based envs only:
  env = workbench.envs.manager_based:ManagerBasedEnv:
    io_descriptors:
    export_io_descriptors:
    action_manager: Runs `cfg.actions`.
    observation_manager: Runs `cfg.observations`. Its terms are named 'group/term'.
    reward_manager: Runs `cfg.rewards`.
    termination_manager: Runs `cfg.terminations`.
    event_manager: Runs `cfg.events`.
    command_manager: Runs `cfg.commands`.
    curriculum_manager: Runs `cfg.curriculum`.
    recorder_manager: Runs `cfg.recorders`.
What a direct env defines and uses:
  direct = workbench.envs.direct:DirectEnv:
    setup:
    apply_action:
    compute_terminations:
    compute_rewards:
    reset_envs:
    compute_observations:
    require_sizes:
    actions: The step's action, a Warp array of (envs, action_dim).
    observations: A Warp array of (envs, observation_dim), to write.
    terminated: Whether each env failed in this step, as a Warp array.
    reward_values: A Warp array of (envs, reward terms), to write without the weights.
    termination_flags: A Warp array of (envs, causes), to set. The last column is the time-out.
A mode:
  env.modes[name] = workbench.runtime.modes:ModeState:
    requested: What was asked for. A mode compares equal to its name.
    effective: What runs.
    reason: Why the two differ, or None.
A graph:
  env.graphs[0] = workbench.runtime.capture.program:Graph:
    stages: The names of its stages, in order.
A snapshot:
  snapshot = workbench.envs.snapshot:Snapshot:
    step: The step counter when it was taken.
    cfg: The config that was in force.
    nbytes:
Configs:
  cfg = workbench.utils.config:Config:
    replace:
    copy:
    to_dict:
  rl_env_cfg = workbench.isaaclab:ManagerBasedRLEnvCfg:
    play_mode:
  wb.isaaclab.AssetBaseCfg = workbench.isaaclab:AssetBaseCfg:
    InitialStateCfg:
  wb.isaaclab.FrameTransformerCfg = workbench.isaaclab:FrameTransformerCfg:
    FrameCfg:
  wb.isaaclab.RslRlMLPModelCfg = workbench.isaaclab:RslRlMLPModelCfg:
    GaussianDistributionCfg:
  entity_cfg = workbench.terms.entity:SceneEntityCfg:
    joint_ids: The selected joints, as a list or a slice that indexes tensors.
    body_ids: The same for bodies.
    joint_ids_wp: The selected joints as a Warp array of indices.
    body_ids_wp: The same for bodies.
    joint_mask: A Warp array with a flag for each joint.
    body_mask: The same for bodies.
    resolve:
  wb.PpoCfg = workbench:PpoCfg:
    ModelCfg:
    DistributionCfg:
    AlgorithmCfg:
    SymmetryCfg:
    DistillationCfg:
  mdp.UniformVelocityCommandCfg = workbench.mdp:UniformVelocityCommandCfg:
    Ranges:
  mdp.UniformPoseCommandCfg = workbench.mdp:UniformPoseCommandCfg:
    Ranges:
Every manager:
  manager = workbench.managers.base.manager:Manager:
    active_terms:
    find_terms:
    get_term_cfg:
    set_term_cfg:
    set_term:
    add_term:
    remove_term:
    get_active_iterable_terms:
    reset:
  action_manager = workbench.managers.action:ActionManager:
    action:
    prev_action:
    total_action_dim: The width of one env's action.
    action_term_dim:
    get_term:
    process_action:
    apply_action:
  observation_manager = workbench.managers.observation.manager:ObservationManager:
    group_obs_dim:
    group_obs_term_dim:
    compute:
    compute_group:
  reward_manager = workbench.managers.reward:RewardManager:
    get_term:
    compute:
  termination_manager = workbench.managers.termination:TerminationManager:
    dones:
    terminated:
    time_outs:
    dones_wp:
    terminated_wp:
    time_outs_wp:
    term_dones_wp:
    get_term:
    last_episode_reasons:
    compute:
  command_manager = workbench.managers.command:CommandManager:
    get_command:
    get_term:
    set_override:
    compute:
  curriculum_manager = workbench.managers.curriculum:CurriculumManager:
    compute:
  recorder_manager = workbench.managers.recorder:RecorderManager:
    read:
Class terms:
  term = workbench.terms.base:ManagerTermBase:
    reset:
    cfg: The term's config in force, with its parameters resolved.
    num_envs:
    device:
    rng:
    allocate:
    _env: The env.
  action_term = workbench.terms.base:ActionTerm:
    action_dim:
    process_actions:
    apply_actions:
    describe:
    _asset: The asset that its config names.
  joint_action = workbench.mdp.actions:JointAction:
    raw_actions:
    processed_actions:
  modifier = workbench.terms.base:ModifierBase:
    reset:
    _cfg: The modifier's config.
    _data_dim: The shape of what it is given, envs first.
    _device: The env's device.
  command_term = workbench.terms.command:CommandTerm:
    command:
    metrics: Name to a value per env. Their means are logged at resets.
    time_left:
    command_counter:
    _resample_command:
    _update_command:
    _update_metrics:
The scene:
  scene = workbench.sim.scene:Scene:
    assets: All assets by name.
    articulations: Those with joints.
    rigid_objects: Those without.
    sensors: The sensors by name.
    terrain: The ground. A generated one has the buffers `terrain_levels`, `terrain_types` and `tile_origins`, and the tensors `flat_patches[name]`.
    env_origins:
    overflows:
    overrides:
    to_mujoco:
    rebuild:
  robot = workbench.sim.assets.articulation:Articulation:
    base: "'floating', 'fixed', or 'jointed' if the root slides or turns against the world."
    data: Its buffers, which are listed below.
    joint_names: The sliding and turning axes, in the order of the buffers.
    body_names: The bodies, in the order of the buffers.
    actuator_names: The controls of the file's actuators, in the order of `data.actuator_ctrl`.
    num_joints: The length of `joint_names`.
    num_bodies: The length of `body_names`.
    cfg: Its config, read-only.
    is_fixed_base: Whether its root is not free.
    is_initialized: Always true.
    actuators: Its drives. By name it has those of the config, each with `cfg`, `joint_names`, `joint_indices` and `num_joints`.
    write_root_link_pose_to_sim_index:
    write_root_com_velocity_to_sim_index:
    write_joint_state_to_sim_index:
    write_joint_stiffness_to_sim_index:
    write_joint_damping_to_sim_index:
    write_joint_effort_limit_to_sim_index:
    write_joint_armature_to_sim_index:
    write_joint_friction_coefficient_to_sim_index:
    write_joint_position_limit_to_sim_index:
    set_masses_index:
    set_inertias_index:
    write_data_to_sim:
    find_joints:
    find_bodies:
    model_field:
    permanent_wrench_composer: Wrenches that last until they are changed or the env resets.
    instantaneous_wrench_composer: Wrenches for one physics step.
    write_root_pose_to_sim_index:
    write_root_pose_to_sim_mask:
    write_root_velocity_to_sim_index:
    write_root_velocity_to_sim_mask:
    write_joint_position_to_sim_index:
    write_joint_position_to_sim_mask:
    write_joint_velocity_to_sim_index:
    write_joint_velocity_to_sim_mask:
    set_joint_position_target_index:
    set_joint_position_target_mask:
    set_joint_velocity_target_index:
    set_joint_velocity_target_mask:
    set_joint_effort_target_index:
    set_joint_effort_target_mask:
  robot.data = workbench.sim.assets.data:Data:
    derive:
  composer = workbench.sim.assets.wrenches:WrenchComposer:
    add_forces_and_torques_index:
    set_forces_and_torques_index:
    add_forces_and_torques_mask:
    set_forces_and_torques_mask:
    reset:
    out_force_b:
    out_torque_b:
  robot.actuators = workbench.sim.assets.actuators:Actuators:
    applied_effort: The buffer `data.applied_torque`.
    computed_effort: The buffer `data.computed_torque`.
    target_command: The targets' buffers as `position`, `velocity` and `effort`, with the next three writers.
  robot.actuators.target_command = workbench.sim.assets.actuators:TargetCommand:
    set_position_index:
    set_velocity_index:
    set_effort_index:
  scene.terrain = workbench.sim.terrain.ground:Terrain:
    update_env_origins:
  contact_sensor = workbench.sim.sensors.contact:ContactSensor:
    data: Its buffers, which are listed below. Every sensor has this, and those on bodies have the next two.
    body_names: The bodies that it senses, in the order of the buffers.
    find_bodies:
    find_sensors:
    num_sensors: How many bodies it senses.
    cfg: Its config, read-only. Every sensor has this.
    compute_first_contact:
    compute_first_air:
  frame_transformer = workbench.sim.sensors.frame_transformer:FrameTransformer:
    data: Its buffers, and `target_frame_names` in their order.
  camera = workbench.sim.sensors.rays.camera:Camera:
    data: Its buffers. `output` has one for each of the `data_types`, and `info` names the integers of each segmentation.
Buffers and random numbers:
  env.buffers = workbench.runtime.buffers.registry:Registry:
    allocate:
  buffer = workbench.runtime.buffers.registry:Buffer:
    torch:
    warp:
    numpy:
    assign:
    written:
    name: Its key in `env.buffers`.
    role: "'state', 'parameter', 'derived', 'scratch' or 'telemetry'. Snapshots hold the first two."
    tier: 1 or 2 for simulation data, else None.
    shape:
    nbytes:
    labels: For each axis after the first, the names of its entries or None.
    frame: The frame of its vectors, or empty.
    unit: Its unit, or empty.
  tier2_buffer = workbench.sim.assets.tiers:DerivedBuffer:
    cache_state:
  env.random = workbench.runtime.rng:RandomSource:
    stream:
  stream = workbench.runtime.rng:RandomStream:
    draw:
    warp: The stream as a kernel's `Random` argument.
  draw = workbench.runtime.rng:Draw:
    uniform:
    normal:
The workbench:
  bench = workbench.apps.workbench:Workbench:
    env:
    timeline:
    nan_watch:
    playing:
    error:
    url: Where it is served, or None.
    play:
    pause:
    step:
    reset:
    set_mode:
    scrub:
    paused:
    train:
    wait_for_training:
    stop_training:
    table:
    watch:
    unwatch:
    figure:
    view:
    panel:
    controls:
    serve:
    close:
  bench.controls = workbench_widgets.controls:Controls:
    transport: Play, step, reset, the speed and the selected env.
    modes: A switch for each manager.
    weights: A slider for each reward term.
    scene: The 3D view.
    switches: Manager to its switch, whose `value` is the mode.
    sliders: Reward term to its slider, whose `value` is the weight.
Reports:
  report = workbench.utils.report:Report:
    title:
    rows:
    to_pandas:
    to_csv:
  evaluation = workbench.rl.evaluation.report:Evaluation:
    ok:
    robustness: A report with a row for each condition and measure, or None.
    __getitem__:
  comparison = workbench.rl.runs.comparison:Comparison:
    differences: A report with a row for each setting in which the runs differ.
    curves:
    problems: A sentence for each run that could not be read, trained or evaluated.
    figure:
    to_html:
  sweep = workbench.rl.sweeps.ranking:Sweep:
    folder: Where its runs are. A sweep has all that a comparison has, with a row for each variant.
  reading = workbench.probes.inspector:Reading:
    name: The buffer's key in `env.buffers`.
    tier: As the buffer's.
    role: As the buffer's.
    shape: As the buffer's.
    dtype: The name of its numbers' type.
    nbytes: As the buffer's.
    address: Where it starts on the device.
    frame: As the buffer's.
    unit: As the buffer's.
    labels: A name for each of `values`.
    minimum: Of the finite numbers in all envs.
    mean: Of the finite numbers in all envs.
    maximum: Of the finite numbers in all envs.
    non_finite: How many numbers are NaN or infinite.
    values: The chosen env's true numbers.
    cache: For Tier 2, 'fresh', 'stale' or 'never read'.
    age: For Tier 2, the steps since the cache was refreshed.
    cached: For Tier 2, what the cache holds for the chosen env.
    inputs: For Tier 2, the Tier-1 buffers that it comes from.
  parity = workbench.probes.parity:ParityReport:
    ok: Whether all modes agree.
    failures: The findings that have a cause.
    findings: One for each term, and for each manager's own work.
  finding = workbench.probes.parity:Finding:
    manager: The term's manager.
    term: The term's name, or a stage's name in brackets.
    error: Its largest error.
    step: The step of that error.
    env: The env of that error, or None.
    element: The buffer and element of that error.
    cause: What is wrong, or None within the tolerance.
  program = workbench.probes.explorer:StepProgram:
    spans: The step as graphs and runs of stages from Python, in order.
    capture_cause: What outdated the graphs before the last capture.
    to_dot:
  span = workbench.probes.explorer:Span:
    captured: Whether it is a graph.
    stages: Its stages, in order.
    reasons: Why it is not captured.
  stage = workbench.probes.explorer:StageInfo:
    name: Such as 'rewards' or 'physics'.
    owner: The manager in whose mode it runs, or 'scene'.
    mode: That mode.
    terms: The names of the terms that it runs.
    kernels: Its launches, copies and fills. Torch operations are not listed.
  kernel = workbench.probes.explorer:Kernel:
    term: The term that issued it, or None.
    name: Its module and function, or 'copy' or 'fill'.
    dim: The shape of its threads.
    buffers: The names of the registered buffers among its arguments.
  profile = workbench.probes.profiler:Profile:
    total:
  watch = workbench.probes.nan_watch:NanWatch:
    report:
    overflow:
    reset_bad:
    resets:
    clear:
    close:
  watch.report() = workbench.probes.nan_watch:NanReport:
    step: The step counter at the end of that step.
    env: The first env that had it.
    buffer: The first buffer that had it.
    element: The term, joint or component.
"Time travel: a timeline, a replay and a recording are tapes":
  tape = workbench.probes.travel.tape:Tape:
    first:
    last:
    edits:
    at:
    series:
    signal:
    signals:
    labels:
    episodes:
    last_termination:
  episode = workbench.probes.travel.tape:Episode:
    step: The step in which it ended.
    env: Its env.
    length: In steps.
    causes: The termination terms that ended it.
  timeline = workbench.probes.travel.timeline:Timeline:
    replay:
    branch:
    save:
    nbytes:
    close:
  replay = workbench.probes.travel.resimulation:Resimulation:
    step: The step after which it stands.
    advance:
    advance_stage:
    visit:
    deviation:
  branch = workbench.probes.travel.resimulation:Branch:
    control: The replay without the change.
    edited: The replay with it.
    noise: The deviation of `control` from what was stored.
    effect: The deviation of `edited` from `control`.
    series:
  deviation = workbench.probes.travel.resimulation:Deviation:
    value: The largest difference in any stored number; 0 if the runs are equal.
    step: Its step, or None.
    env: Its env, or None.
    buffer: Its buffer, or None.
    element: Its element, or None.
  recorder = workbench.probes.travel.recorder:Recorder:
    path: The file.
    flush:
    close:
  recording = workbench.probes.travel.recording:Recording:
    task: The registered task that it was made from, or None.
    config: That task's values at the start.
    versions: Those of the libraries that made it.
    device: Where it was made.
    num_envs: How many envs it holds.
    step_dt: Simulated seconds per step.
    verify:
    close:
Adapters:
  workbench.rl.rsl_rl = workbench.rl.rsl_rl:
    RslRlEnv:
  workbench.rl.gymnasium = workbench.rl.gymnasium:
    GymnasiumEnv:
  workbench.rl.sb3 = workbench.rl.sb3:
    Sb3Env:
    Sb3LogCallback:
  workbench.rl.skrl = workbench.rl.skrl:
    SkrlEnv:
  skrl_env = workbench.rl.skrl:SkrlEnv:
    attach:
  workbench.rl.rl_games = workbench.rl.rl_games:
    RlGamesEnv:
  rl_games_env = workbench.rl.rl_games:RlGamesEnv:
    register:
  adapter = workbench.rl.rsl_rl:RslRlEnv:
    env: The env that it wraps. Every adapter has this.
  rsl_rl_env = workbench.rl.rsl_rl:RslRlEnv:
    unwrapped:
    seed:
    reset:
  policy = workbench.rl.policies.policy:Policy:
    __call__:
    reset:
