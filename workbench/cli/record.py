"""`workbench record`: run a task under a policy and write its steps to a file."""

from argparse import Namespace

from workbench.cli import options
from workbench.probes.travel.recorder import record
from workbench.rl.policies.selection import Actor
from workbench.runtime.compiling import compile_progress
from workbench.utils import checks
from workbench.utils.files import require_new


def run(args: Namespace) -> None:
    title, build = options.task(args, options.modes(args.modes))
    steps, policy = checks.integer("--steps", args.steps, at_least=1), options.policy(args, title)
    require_new(args.output, "a recording")  # now, before the wait for the env
    with compile_progress(), build() as env:
        env.reset()
        actor = Actor(env, policy)
        with record(env, args.output) as recorder:
            for _ in range(steps):
                env.step(actor())
    print(
        f"Recorded {steps:,} steps of {env.num_envs:,} envs in {recorder.path} "
        f"({recorder.path.stat().st_size / 2**20:,.1f} MiB)"
    )
