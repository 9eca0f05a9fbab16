version: 1
decimation: 4
episode_length_s: 20.0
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
  max_contacts: 32
  max_constraints: 192
scene:
  num_envs: null
  env_spacing: 2.5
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
        pos: [0.0, 0.0, 0.36]
        rot: [0.0, 0.0, 0.0, 1.0]
        lin_vel: [0.0, 0.0, 0.0]
        ang_vel: [0.0, 0.0, 0.0]
        joint_pos: {.L_hip_joint: 0.1, .R_hip_joint: -0.1, F._thigh_joint: 0.8, R._thigh_joint: 1.0,
          .*_calf_joint: -1.5}
        joint_vel: null
      actuators:
        legs: {joint_names_expr: .*, stiffness: 25.0, damping: 0.5, effort_limit: null,
          velocity_limit: null, armature: null, friction: null, min_delay: 0, max_delay: 0}
      fix_base: null
      self_collisions: false
      merge_fixed_joints: false
      gravity_compensation: false
      soft_joint_pos_limit_factor: 0.9
  sensors:
    contacts:
      asset_name: robot
      body_names: [trunk, .*_calf]
      history_length: 3
      force_threshold: 1.0
seed: 7
is_finite_horizon: false
compute_final_obs: false
actions:
  joint_pos: {asset_name: robot, joint_names: .*, scale: 0.25, offset: 0.0, clip: null,
    preserve_order: false, use_default_offset: true}
observations:
  policy:
    terms:
      base_lin_vel:
        params: {}
        modifiers: null
        noise: {operation: add, n_min: -0.1, n_max: 0.1}
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      base_ang_vel:
        params: {}
        modifiers: null
        noise: {operation: add, n_min: -0.2, n_max: 0.2}
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      projected_gravity:
        params: {}
        modifiers: null
        noise: {operation: add, n_min: -0.05, n_max: 0.05}
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      velocity_commands:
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
        params:
          asset_cfg: {name: robot, joint_names: .*, body_names: null, preserve_order: false}
        modifiers: null
        noise: {operation: add, n_min: -0.01, n_max: 0.01}
        clip: null
        scale: null
        delay_min_lag: 0
        delay_max_lag: 0
        history_length: 0
        flatten_history_dim: true
      joint_vel:
        params:
          asset_cfg: {name: robot, joint_names: .*, body_names: null, preserve_order: false}
        modifiers: null
        noise: {operation: add, n_min: -1.5, n_max: 1.5}
        clip: null
        scale: null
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
    enable_corruption: true
    history_length: null
    flatten_history_dim: true
    history_order: term
rewards:
  track_lin_vel_xy_exp:
    params: {std: 0.5, command_name: base_velocity}
    weight: 1.5
  track_ang_vel_z_exp:
    params: {std: 0.5, command_name: base_velocity}
    weight: 0.75
  lin_vel_z_l2:
    params: {}
    weight: -2.0
  ang_vel_xy_l2:
    params: {}
    weight: -0.05
  dof_torques_l2:
    params:
      asset_cfg: {name: robot, joint_names: .*, body_names: null, preserve_order: false}
    weight: -0.0002
  dof_acc_l2:
    params:
      asset_cfg: {name: robot, joint_names: .*, body_names: null, preserve_order: false}
    weight: -2.5e-07
  action_rate_l2:
    params: {}
    weight: -0.02
  feet_air_time:
    params:
      threshold: 0.5
      sensor_cfg: {name: contacts, joint_names: null, body_names: .*_calf, preserve_order: false}
      command_name: base_velocity
    weight: 0.25
  flat_orientation_l2:
    params: {}
    weight: -2.5
  dof_pos_limits:
    params:
      asset_cfg: {name: robot, joint_names: .*, body_names: null, preserve_order: false}
    weight: 0.0
terminations:
  time_out:
    params: {}
    time_out: true
  base_contact:
    params:
      threshold: 1.0
      sensor_cfg: {name: contacts, joint_names: null, body_names: trunk, preserve_order: false}
    time_out: false
events:
  friction:
    params:
      static_friction_range: [0.8, 0.8]
    mode: startup
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  trunk_mass:
    params:
      asset_cfg: {name: robot, joint_names: null, body_names: trunk, preserve_order: false}
      mass_distribution_params: [0.8, 1.25]
      operation: scale
      distribution: log_uniform
    mode: startup
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  trunk_com:
    params:
      asset_cfg: {name: robot, joint_names: null, body_names: trunk, preserve_order: false}
      com_range:
        x: [-0.05, 0.05]
        y: [-0.05, 0.05]
        z: [-0.01, 0.01]
    mode: startup
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  reset_base:
    params:
      pose_range:
        x: [-0.5, 0.5]
        y: [-0.5, 0.5]
        yaw: [-3.141592653589793, 3.141592653589793]
      velocity_range:
        x: [-0.5, 0.5]
        y: [-0.5, 0.5]
        z: [-0.5, 0.5]
        roll: [-0.5, 0.5]
        pitch: [-0.5, 0.5]
        yaw: [-0.5, 0.5]
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  reset_joints:
    params:
      position_range: [0.5, 1.5]
      velocity_range: [0.0, 0.0]
      asset_cfg: {name: robot, joint_names: .*, body_names: null, preserve_order: false}
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  push:
    params:
      velocity_range:
        x: [-0.5, 0.5]
        y: [-0.5, 0.5]
    mode: interval
    interval_range_s: [10.0, 15.0]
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
