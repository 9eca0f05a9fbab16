"""The code cells of notebooks/08_your_own_robot.ipynb in release 1."""

from pathlib import Path
from tempfile import mkdtemp

import workbench as wb
from workbench import mdp

path = Path(mkdtemp(), "arm.xml")
path.write_text("""
<mujoco>
  <default><joint damping="0.5" range="-100 100"/><geom type="capsule" size="0.035"/></default>
  <worldbody>
    <body name="base">
      <geom type="cylinder" size="0.08 0.05" pos="0 0 0.05"/>
      <body name="turret" pos="0 0 0.14">
        <joint name="pan" axis="0 0 1"/><geom type="sphere" size="0.05"/>
        <body name="upper_arm">
          <joint name="shoulder" axis="0 1 0"/><geom fromto="0 0 0 0 0 0.3"/>
          <body name="forearm" pos="0 0 0.3">
            <joint name="elbow" axis="0 1 0"/><geom fromto="0 0 0 0.3 0 0"/>
            <body name="hand" pos="0.3 0 0"><geom type="sphere" size="0.045"/></body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>""")

cfg = wb.task_from_robot(path)
assert cfg.commands  # a fixed base is given positions to reach; a floating one, a velocity to follow
list(cfg.rewards)

elbow = wb.SceneEntityCfg("robot", joint_names="elb.*")
cfg.rewards["quiet_elbow"] = wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=-0.001, params={"asset_cfg": elbow})

bench = wb.Workbench(cfg, num_envs=16)
bench.step(50)
bench

env = bench.env

assert env.scene["robot"].joint_names == ["pan", "shoulder", "elbow"] and len(env.graphs) == 1
assert bench.nan_watch.report() is None and bench.nan_watch.overflow() is None
assert wb.check_parity(env, samples=1).ok
wb.inspect_buffers(env, "robot/joint")

wrong = wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=1.0, params={"asset_cfg": elbow.replace(joint_names="knee")})
try:
    env.reward_manager.add_term("knee", wrong)
except wb.ConfigError as error:
    print(error)

assert "knee" not in env.reward_manager.active_terms
