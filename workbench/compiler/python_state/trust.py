"""Which code a term may call without being watched, because its result depends on its arguments alone.

Code that is in none of these lists, and not in Python's standard library, counts as the user's and is watched.
"""

import re
import sys
from functools import cache

UNREPEATABLE = "whose result or effect a kernel cannot repeat"

_PURE_PACKAGES = {"torch", "numpy", "warp", "workbench", "builtins", "math", "cmath", "operator", "itertools", "re"}
_PURE_PACKAGES |= {"functools", "typing", "typing_extensions", "types", "abc", "collections", "collections_abc"}
_PURE_PACKAGES |= {"enum", "numbers", "sre", "bisect", "contextlib", "dataclasses"}
# Names in those packages that read or change something else.
_IMPURE_NAMES = {"print", "input", "open", "exec", "eval", "globals", "locals", "breakpoint", "__import__", "id"}
_IMPURE_NAMES |= {"random", "load", "save", "loadtxt", "savetxt", "fromfile", "distributed"}
_IMPURE_NAMES |= {"manual_seed", "seed", "initial_seed", "get_rng_state"}

# The workbench's own functions. What they return changes only on the device, or with `Registry.layout`.
_OURS = {
    r"": r"__getattr__",  # of the package itself, as in `wb.SceneEntityCfg`
    r"math\..*|warp_math|utils\.(checks|names|config|errors)|terms\.entity|compiler\..*|runtime\.interrupts": ".*",
    r"mdp\.(?!curriculums).*": r"(?!.*\.(describe|__init__)$).*",
    r"tasks\.legged\.gait": r"(?!.*\.__init__$).*",
    r"tasks\.manipulation\.(arms|lift)": r"speeding|grasping|raising",
    r"runtime\.rng": r"Draw\..*|RandomStream\.(draw|peek)|RandomSource\.stream",
    r"runtime\.buffers\.buffer|sim\.assets\.tiers": r".*\.(torch|tensor|warp|shape|assign|written|element_labels)",
    r"runtime\.buffers\.registry": r"Registry\.__getitem__",
    r"sim\.assets\.data": r"(Data|Explaining)\.(__getattr__|find)",
    r"sim\.assets\.actuators": r"Actuators\.__(getitem|iter|len)__|TargetCommand\.set_\w+",
    r"sim\.terrain\.ground": r"Terrain\.update_env_origins|_PerEnv\..*",
    r"sim\.assets\.(rigid_object|articulation)": r".*\.(find_\w+|model_field|write_data_to_sim"
    r"|(write|set)_\w+_(index|mask))",
    r"sim\.assets\.wrenches": r".*\.(add|set)_forces_and_torques_(index|mask)",
    r"sim\.cfg\.terrain": r"TerrainCfg\.terrain_generator",
    r"isaaclab\.helpers": r"index_fill_|resolve_matching_names(_values)?",
    r"sim\.scene": r"Scene\.(__getitem__|__iter__|__len__|env_origins)",
    r"sim\.sensors\..*": r".*\.(find_bodies|compute_first_\w+)",
    r"envs\.base\..*": r"(Env|Settings)\.(unwrapped|extras|action_dim|(physics|step)_dt|decimation|.*episode_length.*)",
    r"envs\.manager_based|terms\.log": r"ManagerBasedEnv\.cfg|_Traced\w+\..*",
    r"managers\..*": r".*\.(active_terms|find_terms|get_term|get_command|(prev_)?action|action_term_dim|columns"
    r"|dones|terminated|time_outs)",
    r"terms\.(base|command)": r".*\.(num_envs|device|rng|time_left|command_counter|reset)|live_tensor|term_of",
}
# These only pass a call on, so what they call is judged instead.
_WRAPPERS = re.compile(r"(scoped|announcing\.<locals>\.decorate)\.<locals>\.wrapper|cached_property\.__get__")


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0].removeprefix("_")


def is_pure(module: str | None, name: str = "") -> bool:
    parts = (*(module or "").split(".")[1:], name)
    return package_of(module) in _PURE_PACKAGES and _IMPURE_NAMES.isdisjoint(parts)


def is_users(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package_of(module) in _PURE_PACKAGES or (package in sys.stdlib_module_names and package != "__main__"):
        return False
    return not str(getattr(sys.modules.get(module or ""), "__file__", "")).endswith((".so", ".pyd"))


def passes_on(function: str) -> bool:
    return _WRAPPERS.fullmatch(function) is not None


@cache
def may_call(module: str, function: str) -> bool:
    """Whether a term may call this function, which is not the user's."""
    package, _, rest = module.partition(".")
    if package == "workbench":
        return function != "CommandTerm.reset" and any(
            re.fullmatch(modules, rest) and re.fullmatch(functions, function) for modules, functions in _OURS.items()
        )
    if package == "warp":
        return function in ("to_torch", "array.__len__")
    return module == "importlib._bootstrap" or (is_pure(module, function) and package != "dataclasses")
