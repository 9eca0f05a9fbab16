"""Finding a step's results in the registry, where both kinds of env keep them under the same names."""

import re

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.registry import Registry


def observation_buffers(buffers: Registry) -> dict[str, Buffer]:
    """Each observation group's flat output."""
    matches = (re.fullmatch(r"observation/([^/]+)\.output", name) for name in buffers.entries)
    return {match[1]: buffers.entries[match[0]] for match in matches if match}
