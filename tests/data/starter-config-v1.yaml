version: 1
decimation: 4
episode_length_s: 10.0
sim:
  dt: 0.005
  substeps: 1
  gravity: [0.0, 0.0, -9.81]
  integrator: implicitfast
  cone: pyramidal
  impratio: 1.0
  iterations: 50
  ls_iterations: 20
  contacts: true
  max_contacts: 13
  max_constraints: 58
scene:
  num_envs: null
  env_spacing: 1.7
  terrain: null
  assets:
    robot:
      init_state:
        pos: [0.0, 0.0, 0.0]
        rot: null
        lin_vel: [0.0, 0.0, 0.0]
        ang_vel: [0.0, 0.0, 0.0]
        joint_pos: null
        joint_vel: null
      actuators:
        default:
          joint_names_expr: [lift, left, right]
          stiffness: {lift: 50.0, left: 10.0, right: 10.0}
          damping: {lift: 2.5, left: 0.5, right: 0.5}
          effort_limit: {lift: 1000000.0, left: 1000000.0, right: 1000000.0}
          velocity_limit: null
          armature: {lift: 0.00313, left: 0.000625, right: 0.000625}
          friction: null
          min_delay: 0
          max_delay: 0
      fix_base: null
      self_collisions: false
      merge_fixed_joints: false
      gravity_compensation: false
      soft_joint_pos_limit_factor: 1.0
  sensors: {}
seed: 0
is_finite_horizon: false
compute_final_obs: false
actions:
  joint_pos:
    asset_name: robot
    joint_names: [lift, left, right]
    scale: {lift: 0.5, left: 0.01, right: 0.01}
    offset: 0.0
    clip: null
    preserve_order: false
    use_default_offset: true
observations:
  policy:
    terms:
      goal:
        params: {command_name: goal}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      joint_pos:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      joint_vel:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: 0.1
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      actions:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
    concatenate_terms: true
    concatenate_dim: -1
    enable_corruption: false
    history_length: null
    flatten_history_dim: true
    history_order: term
rewards:
  near_goal:
    params:
      std: 0.072
      command_name: goal
      asset_cfg: {name: robot, joint_names: null, body_names: body_1, preserve_order: false}
    weight: 1.0
  posture:
    params: {}
    weight: -0.02
  alive: null
  action_rate:
    params: {}
    weight: -0.01
terminations:
  time_out:
    params: {}
    time_out: true
  runaway:
    params: {max_velocity: 200.0}
    time_out: false
events:
  reset_joints:
    params:
      position_range: [-0.0072, 0.0072]
      velocity_range: [0.0, 0.0]
      asset_cfg:
        name: robot
        joint_names: [lift, left, right]
        body_names: null
        preserve_order: false
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
commands:
  goal:
    resampling_time_range: [4.0, 4.0]
    asset_name: robot
    body_name: body_1
    ranges:
      pos_x: [0.246, 0.354]
      pos_y: [-0.104, 0.004]
      pos_z: [0.146, 0.254]
      roll: [0.0, 0.0]
      pitch: [0.0, 0.0]
      yaw: [0.0, 0.0]
    make_quat_unique: false
    position_success_threshold: null
    orientation_success_threshold: null
curriculum: {}
recorders: {}
