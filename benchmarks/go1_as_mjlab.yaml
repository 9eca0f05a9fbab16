# The Go1 with the physics settings of mjlab 1.6.1's Mjlab-Velocity-Flat-Unitree-Go1:
#   workbench bench Velocity-Flat-Go1 --config benchmarks/go1_as_mjlab.yaml
# The robot file gives the feet condim 6 already.
version: 1
decimation: 4
sim:
  dt: 0.005
  integrator: implicitfast
  cone: elliptic
  impratio: 10.0
  iterations: 10
  ls_iterations: 20
  max_contacts: 48
  max_constraints: 300
scene:
  assets:
    robot:
      self_collisions: true
