"""The names that each line of a function uses, from its bytecode."""

import dis
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr", "attrgetter")


@dataclass
class Line:
    """`globals` and `locals` map each variable to the attributes that are taken straight from it."""

    globals: dict[str, set[str]] = field(default_factory=dict)
    locals: dict[str, set[str]] = field(default_factory=dict)
    # Attributes of anything else.
    attributes: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    builds_text: bool = False

    @property
    def names_attributes(self) -> bool:
        """Whether it takes attributes by a name in a string."""
        return any(name in self.globals or name in self.attributes for name in _BY_NAME)

    @property
    def may_use_any_attribute(self) -> bool:
        computed = self.names_attributes and (self.builds_text or not self.texts)
        taken = self.attributes.union(*self.globals.values(), *self.locals.values())
        return computed or "vars" in self.globals or "__dict__" in taken


@lru_cache(maxsize=4096)
def lines_of(code: CodeType, _file: str) -> dict[int, Line]:
    """Two code objects from different files can be equal, so the file is part of the cache's key."""
    lines: dict[int, Line] = defaultdict(Line)
    taken: set[str] | None = None
    for instruction in dis.get_instructions(code):
        line = lines[(instruction.positions and instruction.positions.lineno) or 0]
        kind, value, before, taken = instruction.opname, instruction.argval, taken, None
        if kind.endswith(("_GLOBAL", "_NAME")) and not kind.startswith("IMPORT"):
            taken = line.globals.setdefault(value, set())
        elif "LOAD_FAST" in kind or kind in ("LOAD_DEREF", "STORE_DEREF", "LOAD_CLOSURE"):
            for name in value if isinstance(value, tuple) else (value,):
                taken = line.locals.setdefault(name, set())
        elif kind.endswith(("_ATTR", "LOAD_METHOD", "IMPORT_FROM")):
            (line.attributes if before is None else before).add(value)
        elif kind == "IMPORT_NAME":
            line.imports.add(value)
        elif kind == "LOAD_CONST" and isinstance(value, str):
            line.texts.add(value)
        line.builds_text |= kind in ("BUILD_STRING", "BINARY_OP")
    return dict(lines)
