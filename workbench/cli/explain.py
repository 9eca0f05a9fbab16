"""`workbench explain`: show which terms are compiled, and why any other stays in torch."""

import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import asdict

import torch

from workbench.cli import options
from workbench.compiler.compiled import SET_UP_CALLS
from workbench.runtime.compiling import compile_progress


def run(args: Namespace) -> int:
    title, build = options.task(args)
    with redirect_stdout(sys.stderr), compile_progress(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* runs eager, not captured")  # the report says the same
        with build() as env:
            env.reset()
            for _ in range(SET_UP_CALLS + 1):  # a term may set itself up in its first calls
                env.step(torch.zeros(env.num_envs, env.action_dim))
            report = env.explain()
    if args.json:
        print(options.as_json({"task": title, "terms": [asdict(term) for term in report.terms]}))
    else:
        print(report)
    return 0
