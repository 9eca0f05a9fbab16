"""Changes the imports and the robot sources in a file of Isaac Lab's, and leaves every other line as it is."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.isaaclab import stand_ins

# The packages that are copied, under names that an installed Isaac Lab does not have.
COPIED = {"isaaclab_tasks": "ported_tasks", "isaaclab_assets": "ported_assets"}
# The first pattern that matches a module says where its names are here.
_MODULES = {
    r"isaaclab_tasks\.utils(\.(hydra|presets))?": "workbench.isaaclab",
    r"isaaclab\.envs\.mdp(\..*)?": "workbench.mdp",
    r"isaaclab\.utils\.math": "workbench.math",
    r"isaaclab\.utils\.modifiers(\..*)?": "workbench.mdp.modifiers",
    r"isaaclab(_(newton|ov|physx|rl))?(\..*)?": "workbench.isaaclab",
}
# An actuator network is a download from Omniverse, like a USD file. These gains take its place, and hold the
# robot on its feet.
_GAINS = {"anydrive_3_lstm_jit.pt": (160.0, 5.0), "unitree_go1.pt": (25.0, 0.5)}
_OF_NETWORKS = ("network_file", "pos_scale", "vel_scale", "torque_scale", "input_order", "input_idx")


def renamed(module: str) -> str:
    if ours := next((ours for pattern, ours in _MODULES.items() if re.fullmatch(pattern, module)), None):
        return ours
    top, dot, rest = module.partition(".")
    return COPIED.get(top, top) + dot + rest


def _import(module: str, alias: str | None) -> str:
    return f"import {module} as {alias}" if alias else f"import {module}"


def _from_import(node: ast.ImportFrom, site: Path) -> Iterator[str]:
    module, names = node.module or "", []
    for alias in node.names:
        place = site.joinpath(*module.split("."), alias.name)
        is_module = alias.name != "configclass" and (place.is_dir() or place.with_suffix(".py").is_file())
        if is_module and (ours := renamed(f"{module}.{alias.name}")).startswith("workbench"):
            yield _import(ours, alias.asname or alias.name)
        else:
            names.append(alias)
    if names:
        yield ast.unparse(ast.ImportFrom(renamed(module), names, 0))


def _text(node: ast.AST) -> str:
    """A string, with the two folders of Omniverse filled in."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text, node.values))
    if isinstance(node, ast.FormattedValue):
        return getattr(stand_ins, ast.unparse(node.value), "")
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _replacement(node: ast.AST, site: Path) -> str | None:
    if isinstance(node, ast.Import) and any(alias.name.startswith("isaaclab") for alias in node.names):
        return "; ".join(_import(renamed(alias.name), alias.asname) for alias in node.names)
    if isinstance(node, ast.ImportFrom) and not node.level and (node.module or "").startswith("isaaclab"):
        return "; ".join(_from_import(node, site))
    if re.fullmatch(r"isaaclab[\w.]*:[\w.]+", text := _text(node)):  # an import that is put off until it is needed
        module, name = text.split(":")
        return repr(f"{renamed(module)}:{name}")
    if name := stand_ins.stand_in_for(text):
        return f"_workbench.stand_in({name!r})"
    for keyword in node.keywords if isinstance(node, ast.Call) else ():
        if keyword.arg == "network_file" and (gains := _GAINS.get(_text(keyword.value).rpartition("/")[2])):
            kept = [ast.unparse(each) for each in node.keywords if each.arg not in _OF_NETWORKS]
            return f"_workbench.DCMotorCfg({', '.join(kept)}, stiffness={gains[0]}, damping={gains[1]})"
    return None


def _edits(node: ast.AST, site: Path) -> Iterator[tuple[ast.AST, str]]:
    if (new := _replacement(node, site)) is not None:
        yield node, new
    elif not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from _edits(child, site)


def _registers(node: ast.stmt) -> bool:
    return bool(re.search(r"^\s*(gym\.register\(|import gymnasium)|import_packages", ast.unparse(node), re.MULTILINE))


def rewritten(file: Path, site: Path) -> bytes:
    """A package's `__init__.py` also loses its calls of `gym.register`, since each task gets a file of its own."""
    source = file.read_bytes()
    edits: list[tuple[ast.AST, str]] = []
    body = ast.parse(source).body
    for node in body:
        edits += [(node, "pass")] if file.name == "__init__.py" and _registers(node) else _edits(node, site)
    starts = [0, *(found.end() for found in re.finditer(b"\n", source))]
    spans = [
        (starts[n.lineno - 1] + n.col_offset, starts[n.end_lineno - 1] + n.end_col_offset, new) for n, new in edits
    ]
    if any("_workbench." in new for _, new in edits):
        lead = next(n for n in body if not isinstance(n, ast.Expr) and getattr(n, "module", "") != "__future__")
        spans.append((starts[lead.lineno - 1], starts[lead.lineno - 1], "import workbench.isaaclab as _workbench\n"))
    for start, end, new in sorted(spans, reverse=True):
        source = source[:start] + new.encode() + source[end:]
    return source
