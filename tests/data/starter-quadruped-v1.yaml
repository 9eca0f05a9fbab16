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
  max_contacts: 38
  max_constraints: 188
scene:
  num_envs: null
  env_spacing: 1.8
  terrain:
    terrain_type: plane
    friction: 0.01
    size: [8.0, 8.0]
    num_rows: 10
    num_cols: 10
    border_width: 8.0
    resolution: 0.1
    kinds: [slope_up, slope_down, stairs_up, stairs_down, noise]
    max_slope: 0.4
    max_step_height: 0.12
    max_noise: 0.06
    max_init_level: null
    seed: 0
  assets:
    robot:
      init_state:
        pos: [0.0, 0.0, 0.3491]
        rot: null
        lin_vel: [0.0, 0.0, 0.0]
        ang_vel: [0.0, 0.0, 0.0]
        joint_pos: null
        joint_vel: null
      actuators: {}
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
  effort:
    asset_name: robot
    joint_names: [a side, a hip, a knee, b side, b hip, b knee, c side, c hip, c knee,
      d side, d hip, d knee]
    scale: {a side: 20.0, a hip: 20.0, a knee: 20.0, b side: 20.0, b hip: 20.0, b knee: 20.0,
      c side: 20.0, c hip: 20.0, c knee: 20.0, d side: 20.0, d hip: 20.0, d knee: 20.0}
    offset: 0.0
    clip: null
    preserve_order: false
observations:
  policy:
    terms:
      base_lin_vel:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      base_ang_vel:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      projected_gravity:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      command:
        params: {command_name: base_velocity}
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
  alive:
    params: {}
    weight: 0.5
  track_lin_vel:
    params: {std: 0.5, command_name: base_velocity}
    weight: 1.0
  track_ang_vel:
    params: {std: 0.5, command_name: base_velocity}
    weight: 0.5
  flat_orientation:
    params: {}
    weight: -1.0
  posture:
    params: {}
    weight: -0.02
  action_rate:
    params: {}
    weight: -0.01
terminations:
  time_out:
    params: {}
    time_out: true
  too_low:
    params: {minimum_height: 0.1035}
    time_out: false
  fell_over:
    params: {limit_angle: 1.2}
    time_out: false
  runaway:
    params: {max_velocity: 200.0}
    time_out: false
events:
  reset_base:
    params:
      pose_range:
        x: [-0.2, 0.2]
        y: [-0.2, 0.2]
      velocity_range: {}
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  reset_joints:
    params:
      position_range: [-0.0082, 0.0082]
      velocity_range: [0.0, 0.0]
      asset_cfg:
        name: robot
        joint_names: [a side, a hip, a knee, b side, b hip, b knee, c side, c hip,
          c knee, d side, d hip, d knee]
        body_names: null
        preserve_order: false
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
commands:
  base_velocity:
    resampling_time_range: [10.0, 10.0]
    asset_name: robot
    ranges:
      lin_vel_x: [-1.0, 1.0]
      lin_vel_y: [-1.0, 1.0]
      ang_vel_z: [-1.0, 1.0]
      heading: [-3.141592653589793, 3.141592653589793]
    heading_command: true
    heading_control_stiffness: 0.5
    rel_standing_envs: 0.02
    rel_heading_envs: 1.0
curriculum: {}
recorders: {}
