"""The Python of docs/scenes.md in release 1."""

import torch
import workbench as wb

box = wb.RigidObjectCfg(size=(0.2, 0.2, 0.2), mass=2.0, init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 0.1)))
scene = wb.SceneCfg(assets={"box": box}, sensors={"touch": wb.ContactSensorCfg(asset_name="box")})
env = wb.make(wb.ManagerBasedEnvCfg(scene=scene), num_envs=2)

lift = env.scene["box"].permanent_wrench_composer
lift.set_forces_and_torques_index(forces=[[0.0, 0.0, 9.81]], env_ids=[1], is_global=True)
for _ in range(60):
    env.step(torch.zeros(2, 0))
load = env.scene["touch"].data.net_forces_w.torch[:, 0, 2].cpu()
assert torch.allclose(load, torch.tensor([19.62, 9.81]), atol=0.05)
