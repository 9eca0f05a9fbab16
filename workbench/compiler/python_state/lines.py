"""The names that each line of a function uses, from its bytecode."""

import dis
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import dropwhile, takewhile
from types import CodeType

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr", "attrgetter")
_CALLS = ("PRECALL", "CALL")


@dataclass
class Line:
    """`globals` and `locals` map each variable to the attributes that are taken straight from it."""

    globals: dict[str, set[str]] = field(default_factory=dict)
    locals: dict[str, set[str]] = field(default_factory=dict)
    # Attributes of anything else.
    attributes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    # Whether it takes an attribute by a name that is not written there.
    computes_names: bool = False

    @property
    def may_use_any_attribute(self) -> bool:
        taken = self.attributes.union(*self.globals.values(), *self.locals.values())
        return self.computes_names or "attrgetter" in taken or "vars" in self.globals or "__dict__" in taken


def _written_name(arguments: list[dis.Instruction]) -> str | None:
    """The name in `getattr(a.b, "name")`, with or without a plain default. None for anything less simple."""
    rest = list(dropwhile(lambda instruction: instruction.opname == "LOAD_ATTR", arguments[1:]))
    plain = list(takewhile(lambda instruction: instruction.opname.startswith(("LOAD_CONST", "LOAD_FAST")), rest))
    is_simple = plain and plain[0].opname == "LOAD_CONST" and rest[len(plain)].opname in _CALLS
    return plain[0].argval if is_simple and isinstance(plain[0].argval, str) else None


@lru_cache(maxsize=4096)
def lines_of(code: CodeType, _file: str) -> dict[int, Line]:
    """Two code objects from different files can be equal, so the file is part of the cache's key."""
    lines: dict[int, Line] = defaultdict(Line)
    taken: set[str] | None = None
    instructions = list(dis.get_instructions(code))
    for at, instruction in enumerate(instructions):
        line = lines[(instruction.positions and instruction.positions.lineno) or 0]
        kind, value, before, taken = instruction.opname, instruction.argval, taken, None
        if kind.endswith(("_GLOBAL", "_NAME")) and not kind.startswith("IMPORT"):
            taken = line.globals.setdefault(value, set())
            if value in _BY_NAME:
                name = _written_name(instructions[at + 1 :])
                line.attributes.update([name] if name else [])
                line.computes_names |= name is None
        elif "LOAD_FAST" in kind or kind in ("LOAD_DEREF", "STORE_DEREF", "LOAD_CLOSURE"):
            for name in value if isinstance(value, tuple) else (value,):
                taken = line.locals.setdefault(name, set())
        elif kind.endswith(("_ATTR", "LOAD_METHOD", "IMPORT_FROM")):
            (line.attributes if before is None else before).add(value)
        elif kind == "LOAD_CONST" and isinstance(value, str):
            line.attributes.update(re.findall(r"\.(\w+)(?=[^{]*\})", value))  # as in "{cfg.name}".format(...)
        elif kind == "IMPORT_NAME":
            line.imports.add(value)
    return dict(lines)
