"""Decides whether every call that release 1 accepted still means the same."""

import inspect
from inspect import Parameter

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_BY_KEYWORD = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def parse(line):
    """Split 'wb.make(task, *, seed=None)' into the name and its parameters, which are None if there are no brackets."""
    name, bracket, rest = line.partition("(")
    if not bracket:
        return name, None
    function = eval(f"lambda {rest.removesuffix(')')}: None", {"__builtins__": {}, "float": float})
    return name, parameters_of(function)


def parameters_of(item):
    return list(inspect.signature(item).parameters.values())


def breaks(old, new):
    """Yield each way in which the parameters `new` break a call that was written for `old`.

    An old default of `...` stands for one that is no plain value. It has to exist, and is not compared.
    """
    by_name = {parameter.name: parameter for parameter in new if parameter.kind in _BY_KEYWORD}
    positions = [parameter.name for parameter in new if parameter.kind in _POSITIONAL]
    for index, before in enumerate(old):
        if before.kind in _VARIADIC:
            if all(parameter.kind != before.kind for parameter in new):
                yield f"{before} is gone"
            continue
        now = by_name.get(before.name)
        if now is None:
            yield f"the keyword {before.name} is gone"
            continue
        if before.kind in _POSITIONAL and positions[index : index + 1] != [before.name]:
            yield f"{before.name} is no longer in position {index}"
        if before.default is Parameter.empty:
            continue
        if now.default is Parameter.empty:
            yield f"{before.name} has lost its default"
        elif before.default is not ... and now.default != before.default:
            yield f"the default of {before.name} was {before.default!r}, and is now {now.default!r}"
    known = {parameter.name for parameter in old}
    for parameter in new:
        if parameter.name not in known and parameter.kind not in _VARIADIC and parameter.default is Parameter.empty:
            yield f"{parameter.name} is new and has no default"
