"""Seeded ways to spoil a file. Each takes a `random.Random` and the file's path, and returns what it did."""

import copy
import json
from xml.etree import ElementTree

import torch
import yaml

_TEXTS = (
    *("", " ", "0", "-1", "nan", "inf", "1e308", "1e-320", "99999999", "1,5", "é", "true", "../", "0 0", "0 0 0"),
    *("1 -1", "nan nan nan", "1e30 1e30 1e30", "0 0 0 0", "1 2 3 4 5 6 7"),
)
_VALUES = (None, True, 0, -1, 2**70, 1.5, float("nan"), "", "é", "null", [], [None], [[1]], {}, {"a": 1}, {1: 1})


def in_bytes(random, path):
    data = bytearray(path.read_bytes())
    if random.random() < 0.25:
        path.write_bytes(data[: (cut := random.randrange(len(data)))])
        return f"cut at {cut}"
    # Sizes and types are mostly near the start.
    changes = {random.randrange(min(len(data), random.choice([160, 2**30]))): random.randrange(256) for _ in range(2)}
    for at, value in changes.items():
        data[at] = value
    path.write_bytes(data)
    return changes


def in_xml(random, path):
    tree = ElementTree.parse(path)
    parent, element = random.choice([(parent, child) for parent in tree.iter() for child in parent])
    kind = random.choice(["remove", "repeat", "move", *(["forget", "borrow", *["junk"] * 6] if element.attrib else [])])
    name = random.choice(list(element.attrib) or [None])
    if kind == "remove":
        parent.remove(element)
    elif kind in ("repeat", "move"):
        (parent if kind == "repeat" else random.choice(list(tree.iter()))).append(copy.deepcopy(element))
    elif kind == "forget":
        del element.attrib[name]
    else:
        borrowed = [value for other in tree.iter() for value in other.attrib.values()]
        element.set(name, random.choice(borrowed if kind == "borrow" else _TEXTS))
    tree.write(path, encoding="utf-8")
    return kind, element.tag, name, element.get(name)


def _in_tree(random, node):
    key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
    old = node[key]
    if isinstance(old, dict | list) and old and random.random() < 0.8:
        return (key, *_in_tree(random, old))
    if random.random() < 0.15:
        del node[key]
        return key, "removed"
    spoilt = (old.flatten()[1:], old[None], old.double(), old * torch.nan) if isinstance(old, torch.Tensor) else ()
    node[key] = copy.deepcopy(random.choice([*spoilt * 4, *_VALUES]))
    return key, repr(node[key])[:60]


def in_yaml(random, path):
    done = _in_tree(random, content := yaml.safe_load(path.read_bytes()))
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return done


def in_json(random, path):
    done = _in_tree(random, content := json.loads(path.read_bytes()))
    path.write_text(json.dumps(content))
    return done


def in_tensors(random, path):
    done = _in_tree(random, content := torch.load(path, weights_only=True))
    torch.save(content, path)
    return done
