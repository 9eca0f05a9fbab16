version: 1
step_dt: 0.016666666666666666
physics_dt: 0.008333333333333333
observations:
  policy:
    shape: [60]
    terms:
    - name: base_height
      function: workbench.mdp.root_observations:base_pos_z
      params: {}
      shape: [1]
      units: m
      element_names: [z]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [0]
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
      flat_indices: [1, 2, 3]
    - name: base_ang_vel
      function: workbench.mdp.root_observations:base_ang_vel
      params: {}
      shape: [3]
      units: rad/s
      element_names: [x, y, z]
      modifiers: null
      clip: null
      scale: 1.0
      delay: [0, 0]
      history_length: 0
      flat_indices: [4, 5, 6]
    - name: base_yaw_roll
      function: workbench.mdp.walking:base_yaw_roll
      params: {}
      shape: [2]
      units: rad
      element_names: [yaw, roll]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [7, 8]
    - name: base_angle_to_target
      function: workbench.mdp.walking:base_angle_to_target
      params:
        target_pos: [1000, 0, 0]
      shape: [1]
      units: rad
      element_names: ['0']
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [9]
    - name: base_up_proj
      function: workbench.mdp.walking:base_up_proj
      params: {}
      shape: [1]
      units: null
      element_names: ['0']
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [10]
    - name: base_heading_proj
      function: workbench.mdp.walking:base_heading_proj
      params:
        target_pos: [1000, 0, 0]
      shape: [1]
      units: null
      element_names: ['0']
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [11]
    - name: joint_pos
      function: workbench.mdp.observations:joint_pos_limit_normalized
      params: {}
      shape: [8]
      units: null
      element_names: [hip_1, ankle_1, hip_2, ankle_2, hip_3, ankle_3, hip_4, ankle_4]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [12, 13, 14, 15, 16, 17, 18, 19]
    - name: joint_vel
      function: workbench.mdp.observations:joint_vel_rel
      params: {}
      shape: [8]
      units: rad/s or m/s
      element_names: [hip_1, ankle_1, hip_2, ankle_2, hip_3, ankle_3, hip_4, ankle_4]
      modifiers: null
      clip: null
      scale: 0.2
      delay: [0, 0]
      history_length: 0
      flat_indices: [20, 21, 22, 23, 24, 25, 26, 27]
      offset: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    - name: feet_wrench
      function: workbench.mdp.observations:body_incoming_wrench
      params:
        sensor_cfg: {name: feet, joint_names: null, joint_ids: null, body_names: null,
          body_ids: null, preserve_order: false}
      shape: [24]
      units: N, N m
      element_names: [front_left_foot.fx, front_left_foot.fy, front_left_foot.fz,
        front_left_foot.tx, front_left_foot.ty, front_left_foot.tz, front_right_foot.fx,
        front_right_foot.fy, front_right_foot.fz, front_right_foot.tx, front_right_foot.ty,
        front_right_foot.tz, left_back_foot.fx, left_back_foot.fy, left_back_foot.fz,
        left_back_foot.tx, left_back_foot.ty, left_back_foot.tz, right_back_foot.fx,
        right_back_foot.fy, right_back_foot.fz, right_back_foot.tx, right_back_foot.ty,
        right_back_foot.tz]
      modifiers: null
      clip: null
      scale: 0.1
      delay: [0, 0]
      history_length: 0
      flat_indices: [28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43,
        44, 45, 46, 47, 48, 49, 50, 51]
    - name: actions
      function: workbench.mdp.observations:last_action
      params: {}
      shape: [8]
      units: null
      element_names: [hip_1, ankle_1, hip_2, ankle_2, hip_3, ankle_3, hip_4, ankle_4]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [52, 53, 54, 55, 56, 57, 58, 59]
actions:
- name: effort
  type: JointEffortAction
  shape: [8]
  start: 0
  element_names: [hip_1, ankle_1, hip_2, ankle_2, hip_3, ankle_3, hip_4, ankle_4]
  target: joint_effort_target
  scale: [7.5, 7.5, 7.5, 7.5, 7.5, 7.5, 7.5, 7.5]
  offset: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  clip: null
  relative_to: null
articulations:
  robot:
    joint_names: [hip_1, ankle_1, hip_2, ankle_2, hip_3, ankle_3, hip_4, ankle_4]
    default_joint_pos: [0.0, 0.7850000262260437, 0.0, -0.7850000262260437, 0.0, -0.7850000262260437,
      0.0, 0.7850000262260437]
    default_joint_vel: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    joint_stiffness: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    joint_damping: [0.10000000149011612, 0.10000000149011612, 0.10000000149011612,
      0.10000000149011612, 0.10000000149011612, 0.10000000149011612, 0.10000000149011612,
      0.10000000149011612]
