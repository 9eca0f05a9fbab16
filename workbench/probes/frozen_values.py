"""Finds Python values that a graph has frozen, by capturing a term again and comparing the launches."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from workbench.envs.base import Env
from workbench.probes.explorer import buffer_namer
from workbench.runtime.capture.launch_log import Launch
from workbench.runtime.capture.program import Graph, Stage


def _by_term(launches: Sequence[Launch]) -> dict[str, list[Launch]]:
    own = sorted((launch for launch in launches if launch.term), key=lambda launch: launch.term or "")
    return {str(term): list(group) for term, group in groupby(own, lambda launch: launch.term)}


def _difference(then: Sequence[Launch], now: Sequence[Launch], name_at: Callable[[int], str | None]) -> str | None:
    def shapes(launches: Sequence[Launch]) -> str:
        return ", ".join(f"{launch.kernel} over {list(launch.dim)}" for launch in launches) or "nothing"

    def arguments(launch: Launch) -> dict[str, object]:
        return {name: name_at(address) for name, address in launch.arrays.items()} | launch.values

    if shapes(then) != shapes(now):
        return f"the graph launches {shapes(then)}, but the term now launches {shapes(now)}"
    for old, new in zip(then, now, strict=True):
        for name, value in arguments(old).items():
            if repr(value) != repr(current := arguments(new).get(name)):
                return f"'{name}' of {old.kernel} is {value} in the graph, but {current} now"
    return None


def frozen_values(env: Env, stage: Stage, recorded: Sequence[Launch]) -> Iterator[tuple[str, str]]:
    """The label of each term whose launches are no longer the `recorded` ones, and how they differ."""
    again: Graph = env.internals.program.record((stage,))
    then, now, name_at = _by_term(recorded), _by_term(again.launches[0]), buffer_namer(env)
    for term in then | now:
        if difference := _difference(then.get(term, []), now.get(term, []), name_at):
            yield term, difference
