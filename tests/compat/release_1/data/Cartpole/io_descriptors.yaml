version: 1
step_dt: 0.016666666666666666
physics_dt: 0.008333333333333333
observations:
  policy:
    shape: [4]
    terms:
    - name: joint_pos
      function: workbench.mdp.observations:joint_pos_rel
      params: {}
      shape: [2]
      units: rad or m
      element_names: [slider_to_cart, cart_to_pole]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [0, 1]
      offset: [0.0, 0.0]
    - name: joint_vel
      function: workbench.mdp.observations:joint_vel_rel
      params: {}
      shape: [2]
      units: rad/s or m/s
      element_names: [slider_to_cart, cart_to_pole]
      modifiers: null
      clip: null
      scale: null
      delay: [0, 0]
      history_length: 0
      flat_indices: [2, 3]
      offset: [0.0, 0.0]
actions:
- name: effort
  type: JointEffortAction
  shape: [1]
  start: 0
  element_names: [slider_to_cart]
  target: joint_effort_target
  scale: [100.0]
  offset: [0.0]
  clip: null
  relative_to: null
articulations:
  robot:
    joint_names: [slider_to_cart, cart_to_pole]
    default_joint_pos: [0.0, 0.0]
    default_joint_vel: [0.0, 0.0]
    joint_stiffness: [0.0, 0.0]
    joint_damping: [10.0, 0.0]
