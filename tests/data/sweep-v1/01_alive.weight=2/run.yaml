version: 1
task: Cartpole
command:
- workbench
- sweep
- Cartpole
- --vary
- rewards.alive.weight=1,2
- --iterations
- '2'
- --num-envs
- '4'
- --device
- cpu
- --episodes
- '0'
- --set
- agent.hidden=[8,8]
- --set
- agent.num_steps_per_env=8
- --log-dir
- sweep-v1
started: 2026-12-31T09:28:39+0000
first_iteration: 0
seed: 0
num_envs: 4
ranks: 1
device: cpu
versions:
  python: 3.11.7
  warp-workbench: 0.2.0
  torch: 2.13.0+cpu
  warp-lang: 1.20.1
  mujoco-core: 4.1.0
  mujoco-warp: 4.1.0
  mujoco-menagerie: 2026.11.3
  rsl-rl-lib: 6.1.0
  numpy: 2.4.6
config:
  decimation: 2
  episode_length_s: 5.0
  sim:
    dt: 0.008333333333333333
    substeps: 1
    gravity:
    - 0.0
    - 0.0
    - -9.81
    integrator: implicitfast
    cone: pyramidal
    impratio: 1.0
    iterations: 50
    ls_iterations: 20
    contacts: false
    max_contacts: null
    max_constraints: null
    solver: newton
    engine: auto
    threads: null
    deterministic: false
  scene:
    num_envs: 4
    env_spacing: 10.0
    terrain: null
    assets:
      robot:
        source: "\n<mujoco model=\"cartpole\">\n  <compiler angle=\"radian\"/>\n \
          \ <worldbody>\n    <body name=\"rail\" pos=\"0 0 1.5\">\n      <geom type=\"\
          capsule\" fromto=\"-4 0 0 4 0 0\" size=\"0.02\" mass=\"1\"/>\n      <body\
          \ name=\"cart\">\n        <joint name=\"slider_to_cart\" type=\"slide\"\
          \ axis=\"1 0 0\" range=\"-4 4\"/>\n        <geom type=\"box\" size=\"0.125\
          \ 0.1 0.1\" mass=\"1\"/>\n        <body name=\"pole\" pos=\"0 -0.12 0\"\
          >\n          <joint name=\"cart_to_pole\" axis=\"0 1 0\"/>\n          <geom\
          \ type=\"capsule\" fromto=\"0 0 0 0 0 1\" size=\"0.025\" mass=\"1\"/>\n\
          \        </body>\n      </body>\n    </body>\n  </worldbody>\n</mujoco>\n"
        init_state:
          pos: null
          rot: null
          lin_vel:
          - 0.0
          - 0.0
          - 0.0
          ang_vel:
          - 0.0
          - 0.0
          - 0.0
          joint_pos: null
          joint_vel: null
        actuators:
          cart:
            joint_names_expr: slider_to_cart
            stiffness: 0.0
            damping: 10.0
            effort_limit: 400.0
            velocity_limit: null
            armature: null
            friction: null
            min_delay: 0
            max_delay: 0
            velocity_limit_sim: null
        fix_base: null
        self_collisions: false
        merge_fixed_joints: false
        gravity_compensation: false
        soft_joint_pos_limit_factor: 1.0
        frames: {}
    sensors: {}
  seed: 0
  is_finite_horizon: false
  compute_final_obs: false
  blow_up_limits:
    action: 1000000.0
    joint_speed: 5000.0
    linear_speed: 500.0
    angular_speed: 5000.0
    reward: 1000000.0
    observation: 1000000.0
  agent:
    max_iterations: 2
    num_steps_per_env: 8
    hidden:
    - 8
    - 8
    actor:
      hidden_dims: null
      activation: elu
      obs_normalization: false
      rnn_type: null
      rnn_hidden_dim: 256
      rnn_num_layers: 1
    critic:
      hidden_dims: null
      activation: elu
      obs_normalization: false
      rnn_type: null
      rnn_hidden_dim: 256
      rnn_num_layers: 1
    distribution_cfg:
      init_std: 1.0
      std_type: scalar
    algorithm:
      num_learning_epochs: 5
      num_mini_batches: 4
      learning_rate: 0.001
      schedule: adaptive
      desired_kl: 0.01
      gamma: 0.99
      lam: 0.95
      clip_param: 0.2
      entropy_coef: 0.01
      value_loss_coef: 1.0
      use_clipped_value_loss: true
      max_grad_norm: 1.0
      normalize_advantage_per_mini_batch: false
      optimizer: adam
      symmetry_cfg: null
    distillation:
      teacher: null
      num_learning_epochs: 2
      learning_rate: 0.001
      gradient_length: 8
      max_grad_norm: null
      loss_type: mse
      optimizer: adam
    obs_groups: {}
    clip_actions: null
    start_from: null
    init_at_random_ep_len: true
    save_interval: 50
    logger: tensorboard
    wandb_project: warp-workbench
    use_cuda_graphs: true
  measures:
    balanced:
      func: workbench.tasks.measures:balanced
      params:
        asset_cfg:
          name: robot
          joint_names:
          - cart_to_pole
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
        tolerance: 0.2
      over: last
      unit: share
      at_least: 0.95
      at_most: null
      commands: {}
      after_episodes: 0
      sensors: {}
  actions:
    effort:
      class_type: workbench.mdp.actions.joints:JointEffortAction
      asset_name: robot
      debug_vis: true
      joint_names:
      - slider_to_cart
      scale: 100.0
      offset: 0.0
      clip: null
      preserve_order: false
  observations:
    policy:
      terms:
        joint_pos:
          func: workbench.mdp.observations:joint_pos_rel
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
          func: workbench.mdp.observations:joint_vel_rel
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
      func: workbench.mdp.rewards.general:is_alive
      params: {}
      weight: 2
    terminating:
      func: workbench.mdp.rewards.general:is_terminated
      params: {}
      weight: -2.0
    pole_pos:
      func: workbench.mdp.rewards.joints:joint_pos_target_l2
      params:
        asset_cfg:
          name: robot
          joint_names:
          - cart_to_pole
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
        target: 0.0
      weight: -1.0
    cart_vel:
      func: workbench.mdp.rewards.joints:joint_vel_l1
      params:
        asset_cfg:
          name: robot
          joint_names:
          - slider_to_cart
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
      weight: -0.01
    pole_vel:
      func: workbench.mdp.rewards.joints:joint_vel_l1
      params:
        asset_cfg:
          name: robot
          joint_names:
          - cart_to_pole
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
      weight: -0.005
  terminations:
    time_out:
      func: workbench.mdp.terminations:time_out
      params: {}
      time_out: true
    cart_out_of_bounds:
      func: workbench.mdp.terminations:joint_pos_out_of_manual_limit
      params:
        asset_cfg:
          name: robot
          joint_names:
          - slider_to_cart
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
        bounds:
        - -3.0
        - 3.0
      time_out: false
  events:
    reset_cart:
      func: workbench.mdp.events:reset_joints_by_offset
      params:
        asset_cfg:
          name: robot
          joint_names:
          - slider_to_cart
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
        position_range:
        - -1.0
        - 1.0
        velocity_range:
        - -0.5
        - 0.5
      mode: reset
      interval_range_s: null
      is_global_time: false
      resample_interval_on_reset: true
      min_step_count_between_reset: 0
    reset_pole:
      func: workbench.mdp.events:reset_joints_by_offset
      params:
        asset_cfg:
          name: robot
          joint_names:
          - cart_to_pole
          joint_ids: null
          body_names: null
          body_ids: null
          preserve_order: false
        position_range:
        - -0.7853981633974483
        - 0.7853981633974483
        velocity_range:
        - -0.7853981633974483
        - 0.7853981633974483
      mode: reset
      interval_range_s: null
      is_global_time: false
      resample_interval_on_reset: true
      min_step_count_between_reset: 0
  commands: {}
  curriculum: {}
  recorders: {}
