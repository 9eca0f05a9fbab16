"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import pkgutil
from collections import Counter, defaultdict

import pytest

from support.paths import DATA, ROOT

SOURCES = [*(ROOT / "workbench").rglob("*.py"), *(ROOT / "widgets" / "workbench_widgets").rglob("*.py")]
# Isaac Lab's base classes define these, and users' subclasses rely on them.
ISAAC_LAB = {
    *("_env", "_asset", "_cfg", "_data_dim", "_device"),
    *("_resample", "_resample_command", "_update_command", "_update_metrics"),
}


def package_of(path):
    top, *rest = path.relative_to(ROOT).parts
    return rest[0] if top == "workbench" and len(rest) > 1 else top


def test_no_folder_holds_more_than_a_dozen_source_files():
    web = [path for path in (ROOT / "widgets" / "web" / "src").rglob("*") if path.is_file()]
    tests = [path for path in (ROOT / "tests").rglob("*.py") if "compat" not in path.parts]
    counts = Counter(path.parent for path in [*SOURCES, *web, *tests] if path.name != "__init__.py")
    assert {folder: count for folder, count in counts.items() if count > 12} == {}


def test_no_package_uses_an_underscore_name_of_another():
    defined, used = defaultdict(set), defaultdict(set)
    for path in SOURCES:
        package = package_of(path)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined[node.name].add(package)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined[node.id].add(package)
            elif isinstance(node, ast.Attribute):
                (defined if isinstance(node.ctx, ast.Store) else used)[node.attr].add(package)
                is_own = isinstance(node.value, ast.Name) and node.value.id == "self"
                assert is_own or node.attr != "_runtime", f"{path}:{node.lineno}"
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("workbench"):
                assert not any(alias.name.startswith("_") for alias in node.names), f"{path}:{node.lineno}"
    private = {name for name in used if name.startswith("_") and not name.endswith("__")} - ISAAC_LAB
    assert {name: used[name] - defined[name] for name in private if defined[name] and used[name] - defined[name]} == {}


def test_the_layers_above_envs_do_not_reach_the_runtime_through_the_scene_or_a_manager():
    for path in SOURCES:
        if package_of(path) in ("probes", "rl", "live", "apps", "cli"):
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            assert not any(isinstance(node, ast.Attribute) and node.attr == "runtime" for node in nodes), path


@pytest.mark.parametrize(
    "module", sorted({p.partition(":")[0] for p in (DATA / "config-paths-v1.txt").read_text().split()})
)
def test_the_functions_and_classes_that_release_1_named_in_configs_are_still_found(module):
    paths = [path for path in (DATA / "config-paths-v1.txt").read_text().split() if path.startswith(f"{module}:")]
    assert [pkgutil.resolve_name(path).__qualname__ for path in paths] == [path.partition(":")[2] for path in paths]
