"""Finds terms that read the env's rewards. In a shared simulation those are not any one run's."""

import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from workbench.rl.training.provenance import code_in


def _with_inner_ones(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_ones(constant)


def reads_rewards(cfg: Any) -> bool:
    """Whether the user's code in `cfg` names the rewards, itself or in a function or class that it names."""
    waiting, seen = list(code_in(cfg.replace(measures={}))), set()
    while waiting:
        item = waiting.pop()
        if item in seen or str(item.__module__).partition(".")[0] == "workbench":
            continue
        seen.add(item)
        if inspect.isclass(item):
            waiting += [*item.__bases__, *filter(inspect.isfunction, vars(item).values())]
        for code in _with_inner_ones(item.__code__) if hasattr(item, "__code__") else ():
            texts = (constant for constant in code.co_consts if isinstance(constant, str))
            if "reward_manager" in code.co_names or any(text.startswith("reward/") for text in texts):
                return True
            named = map(item.__globals__.get, code.co_names)
            waiting += [each for each in named if inspect.isfunction(each) or inspect.isclass(each)]
    return False
