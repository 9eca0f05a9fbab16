"""Writes docs/api.md, the list of all that is public: `python tools/api_reference.py`.

tests/project/test_api.py fails if the code and that page differ. A line may be added to it, or gain a parameter with a
default; none may go or change otherwise.
"""

import argparse
import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

import workbench as wb
from workbench.cli.main import build_parser
from workbench.isaaclab.cfg import placeholders

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
_INTRO = """# Public interface

What is listed here keeps working in every later release. So do the terms in the [term reference](terms.md), the
names of [kernel arguments](writing-terms.md#kernel-arguments), the keys of [logs and IO descriptors](managers.md), the
names of [views and tables](dashboard.md#in-python-and-jupyterlab), `env.scene[name]` and `env.buffers[name]`.
Anything else is private, with or without an underscore. Generated from the code by `python tools/api_reference.py`.
"""


def _signature(item: Any) -> str:
    if not (inspect.isfunction(item) or (inspect.isclass(item) and inspect.isfunction(item.__init__))):
        return ""
    plain = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(item if inspect.isfunction(item) else item.__init__).parameters.values()
        if p.name != "self"
    ]
    return re.sub(r"<class '(\w+\.)*(\w+)'>", r"\2", str(inspect.Signature(plain))).replace("<factory>", "...")


def _row(name: str, item: Any, about: str | None = None) -> str:
    item = property(item.func) if isinstance(item, cached_property) else item
    item = item.func if type(item).__name__ == "Function" else item  # a Warp function
    own = item.__doc__ if callable(item) or isinstance(item, property) else None
    # A dataclass without a docstring is given its signature as one.
    if own and not own.startswith(f"{getattr(item, '__name__', '')}("):
        about = " ".join(own.partition("\n\n")[0].split())
    if not about:
        raise ValueError(f"{name} is public, so it needs a docstring, or a description in api_members.yaml.")
    return f"| `{name}{_signature(item)}` | {about.replace('|', chr(92) + '|')} |"


def _member(owner: Any, name: str) -> Any:
    """None for an attribute that instances are given. It has to be declared or assigned in the class."""
    if hasattr(owner, name):
        return inspect.getattr_static(owner, name)
    sources = "".join(
        inspect.getsource(base) for base in getattr(owner, "__mro__", ()) if base.__module__.startswith("workbench")
    )
    if not re.search(rf"self\.{name}\b[^=\n(]*=[^=]|^    {name}:", sources, re.M):
        raise AttributeError(f"{owner.__name__} no longer has '{name}'.")
    return None


def _rows(shown: str, place: str, members: dict[str, str | None]) -> list[str]:
    owner = pkgutil.resolve_name(place)
    return [_row(f"{shown}.{name}", _member(owner, name), about) for name, about in members.items()]


def _data() -> Iterator[str]:
    cfg = wb.task_cfg("Ant")
    robot = cfg.scene.assets["robot"]  # with an actuator in its file, which brings two more buffers
    added = '<actuator><motor joint="hip_1"/></actuator><sensor><clock name="time"/></sensor>'
    robot.source = robot.source.replace("</mujoco>", f"{added}</mujoco>")
    robot.actuators = {}
    targets = [wb.FrameTransformerCfg.FrameCfg()]
    sensors = {
        "contact_sensor": wb.ContactSensorCfg(filter="terrain"),
        "height_scan": wb.HeightScanSensorCfg(body_names="torso"),
        "joint_wrench": wb.JointWrenchSensorCfg(),
        "imu": wb.ImuCfg(body_names="torso"),
        "frame_transformer": wb.FrameTransformerCfg(body_names="torso", target_frames=targets),
        "mjcf_sensor": wb.MjcfSensorCfg(),
        "ray_caster": wb.RayCasterCfg(body_names="torso", pattern_cfg=wb.GridPatternCfg(resolution=1.0, size=(0, 0))),
        "camera": wb.CameraCfg(body_names="torso", width=1, height=1),
    }
    cfg.scene.sensors |= sensors
    with wb.make(cfg, num_envs=1, device="cpu") as env:
        for owner in ("robot", *sensors):
            for name in dir(data := env.scene[owner].data):
                if (buffer := data.find(name)) is not None and (buffer.tier or name.startswith("default_")):
                    about = [
                        f"Tier {buffer.tier}" if buffer.tier else "The robot file's value, one row for all envs",
                        buffer.frame and f"{buffer.frame} frame",
                        buffer.unit,
                    ]
                    yield f"| `{owner}.data.{name}` | {', '.join(filter(None, about))} |"
                elif name in data.copies:
                    yield f"| `{owner}.data.{name}` | A copy, put together at each read |"


def _isaaclab() -> Iterator[str]:
    module, other = wb.isaaclab, wb.isaaclab.other_names

    def listed(names: Any, about: str) -> Iterator[str]:
        return (f"| `wb.isaaclab.{name}` | {about} |" for name in sorted(names))

    constants = {
        "ISAAC_NUCLEUS_DIR": "For spelling paths. Nothing is there.",
        "ISAACLAB_NUCLEUS_DIR": "For spelling paths. Nothing is there.",
        "ROUGH_TERRAINS_CFG": "Isaac Lab's rough terrain, as a `TerrainGeneratorCfg`",
    }
    for name in sorted(set(module.__all__) - set(other.ALL)):
        yield _row(f"wb.isaaclab.{name}", getattr(module, name), constants.get(name))
    yield from listed(other.SHARED, "The same as in `workbench` or `workbench.terrains`")
    for kind, names in other.SYNONYMS.items():
        yield from listed(names, f"Another name for `{kind.__qualname__}`")
    yield from listed(["patterns"], "Holds `GridPatternCfg` and `LidarPatternCfg`")
    yield from listed((kind.__name__ for kind in other.TYPES), "The type of an entry of `env.scene`, for annotations")
    yield from listed([*other.MARKERS, *chain(*placeholders.WITHOUT_EFFECT.values())], "Has no effect")
    for reason, names in placeholders.UNSUPPORTED.items():
        yield from listed(names, f"May be mentioned, but not used. {reason}")


def _commands() -> Iterator[str]:
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        options = (" ".join(a.option_strings) or a.metavar for a in parser._actions if a.dest != "help")
        yield f"| `workbench {name}` | {', '.join(f'`{option}`' for option in options)} |"


def render() -> str:
    sections = {"Commands": list(_commands())}
    for prefix, module in (
        ("wb", wb),
        ("wb.math", wb.math),
        ("wb.warp_math", wb.warp_math),
        ("wb.terrains", wb.terrains),
    ):
        names = [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
        sections[f"`{prefix.replace('wb', 'workbench')}`"] = [
            _row(f"{prefix}.{name}", getattr(module, name)) for name in sorted(names)
        ]
    sections["`workbench.isaaclab`"] = list(_isaaclab())
    for heading, objects in yaml.safe_load(Path(__file__).with_name("api_members.yaml").read_text()).items():
        sections[heading] = [row for key, members in objects.items() for row in _rows(*key.split(" = "), members)]
    sections["The buffers of `data`"] = list(_data())
    head = "| Name | |\n| --- | --- |\n"
    return _INTRO + "".join(f"\n## {heading}\n\n{head}" + "\n".join(rows) + "\n" for heading, rows in sections.items())


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
