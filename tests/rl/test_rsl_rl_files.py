"""Checkpoints that rsl_rl has written, for Isaac Lab or mjlab."""

import pytest
import torch
from rsl_rl.runners import OnPolicyRunner

import workbench as wb
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint
from workbench.rl.policies.policy import Policy
from workbench.rl.policies.selection import SHIPPED
from workbench.rl.rsl_rl import RslRlEnv

from support.training import runner_cfg, small


@pytest.mark.parametrize("network", [{}, {"class_name": "RNNModel", "rnn_type": "gru", "rnn_hidden_dim": 5}])
def test_a_checkpoint_of_its_runner_acts_as_there(make, device, tmp_path, network):
    env = RslRlEnv(make(small(actor__activation="tanh")))
    runner = OnPolicyRunner(env, runner_cfg(activation="tanh", **network), device=device)
    runner.learn(2)
    runner.save(path := str(tmp_path / "model_1.pt"))
    theirs, observations = runner.get_inference_policy(), env.get_observations()
    theirs.reset()
    with torch.inference_mode():
        expected = [theirs(observations) for _ in range(3)]

    def check(policy):
        torch.testing.assert_close([policy(dict(observations)) for _ in range(3)], expected, atol=1e-3, rtol=1e-3)

    check(wb.load_policy(path, env))  # the task says what the file does not
    with pytest.warns(wb.WorkbenchWarning, match="does not name its activation"):
        wb.load_policy(path)
    (tmp_path / "params").mkdir()
    (tmp_path / "params/agent.yaml").write_text(
        f"clip_actions: null\nrun: !!python/object/apply:os.mkdir ['{tmp_path}/ran']\n"
        "actor:\n  hidden_dims: !!python/tuple [8, 8]\n  activation: tanh\n"
    )
    check(wb.load_policy(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("version", [2, 3])
def test_the_layouts_of_its_earlier_versions_are_read(make, tmp_path, version):
    torch.manual_seed(0)
    actor = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.ELU(), torch.nn.Linear(3, 1))
    state = {f"{net}.{name}": tensor for net in ("actor", "critic") for name, tensor in actor.state_dict().items()}
    normaliser = {
        "_mean": torch.rand(1, 4),
        "_std": torch.rand(1, 4),
        "_var": torch.rand(1, 4),
        "count": torch.tensor(9),
    }
    content = {"model_state_dict": state | {"std": torch.ones(1)}, "iter": 7, "infos": None}
    if version == 2:
        content["obs_norm_state_dict"] = normaliser
    else:
        content["model_state_dict"] |= {f"actor_obs_normalizer.{name}": item for name, item in normaliser.items()}
    torch.save(content, tmp_path / "model_7.pt")
    seen, policy = torch.rand(2, 4), wb.load_policy(tmp_path / "model_7.pt", make("Cartpole"))
    torch.testing.assert_close(
        policy({"policy": seen}), actor((seen - normaliser["_mean"]) / (normaliser["_std"] + 0.01))
    )
    content["model_state_dict"]["actor.cnn.weight"] = torch.ones(1)
    torch.save(content, tmp_path / "model_7.pt")
    with pytest.raises(wb.ConfigError, match="only plain and recurrent layers"):
        wb.load_policy(tmp_path / "model_7.pt")


def test_a_policy_with_isaac_labs_order_of_joints_walks_once_that_order_is_given(make, tmp_path):
    env, ours = make("Velocity-Flat-Go1"), load_checkpoint(SHIPPED / "release-1" / "Velocity-Flat-Go1.pt").policy
    names = [f"{leg}_{joint}_joint" for joint in ("hip", "thigh", "calf") for leg in ("FL", "FR", "RL", "RR")]
    order = [env.scene["robot"].joint_names.index(name) for name in names]
    inputs = [*range(12), *(start + joint for start in (12, 24, 36) for joint in order)]
    layers = [list(layer) for layer in ours.layers]
    layers[0][0], layers[-1] = layers[0][0][:, inputs], [tensor[order] for tensor in layers[-1]]
    theirs = Policy(ours.mean[inputs], ours.scale[inputs], layers)
    assert (theirs.mean == 0).all() and (theirs.scale == 1).all()
    state = {
        f"mlp.{2 * k}.{name}": layer[i] for k, layer in enumerate(layers) for i, name in enumerate(("weight", "bias"))
    }
    torch.save({"actor_state_dict": state}, path := tmp_path / "model_9.pt")
    observations, _ = env.reset()
    torch.testing.assert_close(wb.load_policy(path, env, joint_names=names)(observations), ours(observations))
    assert not torch.allclose(wb.load_policy(path, env)(observations), ours(observations), atol=0.1)
    for wrong, message in ((names[1:], "lacks 'FL_hip_joint'"), (names * 2, "2 times"), (["FL_hip"], "FL_hip_joint")):
        with pytest.raises(wb.ConfigError, match=message):
            wb.load_policy(path, env, joint_names=wrong)
    assert (
        main(["export", "Velocity-Flat-Go1", f"--policy={path}", f"--joint-order={names}", "-o", f"{tmp_path}/out"])
        == 0
    )
    exported = torch.jit.load(tmp_path / "out/policy.pt")
    torch.testing.assert_close(exported(observations["policy"].cpu()), ours(observations).cpu(), atol=1e-4, rtol=1e-4)
