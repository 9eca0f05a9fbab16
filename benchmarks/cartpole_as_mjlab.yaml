# Cartpole with the physics settings of mjlab 1.6.1's Mjlab-Cartpole-Balance:
#   workbench bench Cartpole --config benchmarks/cartpole_as_mjlab.yaml
version: 1
decimation: 5
sim:
  dt: 0.01
  integrator: implicitfast
  iterations: 100
  ls_iterations: 50
  contacts: false
