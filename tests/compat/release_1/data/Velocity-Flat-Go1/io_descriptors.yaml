version: 1
step_dt: 0.02
physics_dt: 0.005
observations:
  policy:
    shape: [48]
    terms:
    - name: base_lin_vel
      function: workbench.mdp.root_observations:base_lin_vel
      params: {}
      shape: [3]
      units: m/s
      element_names: [x, y, z]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [0, 1, 2]
    - name: base_ang_vel
      function: workbench.mdp.root_observations:base_ang_vel
      params: {}
      shape: [3]
      units: rad/s
      element_names: [x, y, z]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [3, 4, 5]
    - name: projected_gravity
      function: workbench.mdp.root_observations:projected_gravity
      params: {}
      shape: [3]
      units: null
      element_names: [x, y, z]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [6, 7, 8]
    - name: velocity_commands
      function: workbench.mdp.observations:generated_commands
      params: {command_name: base_velocity}
      shape: [3]
      units: null
      element_names: [lin_vel_x, lin_vel_y, ang_vel_z]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [9, 10, 11]
    - name: joint_pos
      function: workbench.mdp.observations:joint_pos_rel
      params:
        asset_cfg: {name: robot, joint_names: .*, joint_ids: null, body_names: null,
          body_ids: null, preserve_order: false}
      shape: [12]
      units: rad or m
      element_names: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint,
        FL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint,
        RL_thigh_joint, RL_calf_joint]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]
      offset: [-0.10000000149011612, 0.800000011920929, -1.5, 0.10000000149011612,
        0.800000011920929, -1.5, -0.10000000149011612, 1.0, -1.5, 0.10000000149011612,
        1.0, -1.5]
    - name: joint_vel
      function: workbench.mdp.observations:joint_vel_rel
      params:
        asset_cfg: {name: robot, joint_names: .*, joint_ids: null, body_names: null,
          body_ids: null, preserve_order: false}
      shape: [12]
      units: rad/s or m/s
      element_names: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint,
        FL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint,
        RL_thigh_joint, RL_calf_joint]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35]
      offset: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    - name: actions
      function: workbench.mdp.observations:last_action
      params: {}
      shape: [12]
      units: null
      element_names: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint,
        FL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint,
        RL_thigh_joint, RL_calf_joint]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47]
actions:
- name: joint_pos
  type: JointPositionAction
  shape: [12]
  start: 0
  element_names: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint,
    FL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint,
    RL_calf_joint]
  target: joint_pos_target
  scale: [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25]
  offset: [-0.10000000149011612, 0.800000011920929, -1.5, 0.10000000149011612, 0.800000011920929,
    -1.5, -0.10000000149011612, 1.0, -1.5, 0.10000000149011612, 1.0, -1.5]
  clip: null
  relative_to: null
articulations:
  robot:
    joint_names: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint,
      FL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint,
      RL_calf_joint]
    default_joint_pos: [-0.10000000149011612, 0.800000011920929, -1.5, 0.10000000149011612,
      0.800000011920929, -1.5, -0.10000000149011612, 1.0, -1.5, 0.10000000149011612,
      1.0, -1.5]
    default_joint_vel: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    joint_stiffness: [25.0, 25.0, 25.0, 25.0, 25.0, 25.0, 25.0, 25.0, 25.0, 25.0,
      25.0, 25.0]
    joint_damping: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
