version: 1
decimation: 2
episode_length_s: 16.0
sim:
  dt: 0.008333333333333333
  substeps: 1
  gravity: [0.0, 0.0, -9.81]
  integrator: implicitfast
  cone: pyramidal
  impratio: 1.0
  iterations: 50
  ls_iterations: 20
  contacts: true
  max_contacts: 20
  max_constraints: 64
scene:
  num_envs: null
  env_spacing: 5.0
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
        pos: [0.0, 0.0, 0.5]
        rot: null
        lin_vel: [0.0, 0.0, 0.0]
        ang_vel: [0.0, 0.0, 0.0]
        joint_pos: {'ankle_[14]': 0.785, 'ankle_[23]': -0.785}
        joint_vel: null
      actuators:
        legs: {joint_names_expr: .*, stiffness: 0.0, damping: 0.1, effort_limit: null,
          velocity_limit: null, armature: 0.05, friction: null, min_delay: 0, max_delay: 0}
      fix_base: null
      self_collisions: false
      merge_fixed_joints: false
      gravity_compensation: false
      soft_joint_pos_limit_factor: 1.0
  sensors:
    feet: {asset_name: robot, body_names: .*_foot}
seed: 7
is_finite_horizon: false
compute_final_obs: false
actions:
  effort:
    asset_name: robot
    joint_names: .*
    scale: {.*: 7.5}
    offset: 0.0
    clip: null
    preserve_order: false
observations:
  policy:
    terms:
      base_height:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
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
        scale: 1.0
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      base_yaw_roll:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      base_angle_to_target:
        params:
          target_pos: [1000.0, 0.0, 0.0]
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      base_up_proj:
        params: {}
        modifiers: null
        noise: null
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      base_heading_proj:
        params:
          target_pos: [1000.0, 0.0, 0.0]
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
        scale: 0.2
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      feet_wrench:
        params:
          sensor_cfg: {name: feet, joint_names: null, body_names: null, preserve_order: false}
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
  progress:
    params:
      target_pos: [1000.0, 0.0, 0.0]
    weight: 1.0
  alive:
    params: {}
    weight: 0.75
  upright:
    params: {threshold: 0.93}
    weight: 0.1
  move_to_target:
    params:
      threshold: 0.8
      target_pos: [1000.0, 0.0, 0.0]
    weight: 0.5
  action_l2:
    params: {}
    weight: -0.005
  energy:
    params:
      gear_ratio: {.*: 7.5}
    weight: -0.05
  joint_pos_limits:
    params:
      threshold: 0.99
      gear_ratio: {.*: 7.5}
    weight: -0.1
  terminating:
    params: {}
    weight: -2.0
terminations:
  time_out:
    params: {}
    time_out: true
  torso_height:
    params: {minimum_height: 0.31}
    time_out: false
events:
  reset_joints:
    params:
      position_range: [-0.2, 0.2]
      velocity_range: [-0.1, 0.1]
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
commands: {}
curriculum: {}
recorders: {}
