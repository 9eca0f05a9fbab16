"""What tracing needs of torch's private names: the dispatch mode, the operations' schemas, and a count of views."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class DispatchMode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # otherwise the first operation imports torch's own compiler, which takes seconds


@dataclass(frozen=True)
class Schema:
    """`written` names the arguments that the operation changes."""

    name: str
    overload: str
    defaults: dict[str, Any]
    written: tuple[str, ...]
    tags: frozenset[Any]

    def named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        return self.defaults | dict(zip(self.defaults, args, strict=False)) | kwargs

    def without_writing(self) -> Any:
        """The form of an in-place operation that returns a new tensor, or None."""
        name = "__" + self.name[3:] if self.name.startswith("__i") else self.name.removesuffix("_")
        return getattr(getattr(torch.ops.aten, name, None), self.overload, None) if name != self.name else None


def has_views(tensor: torch.Tensor) -> bool:
    """Whether another tensor, or a NumPy array, shares its storage."""
    storage = tensor.untyped_storage()
    return torch._C._storage_Use_Count(storage._cdata) > 2  # the tensor itself, and `storage`


@cache
def schema_of(func: Any) -> Schema:
    arguments = func._schema.arguments
    return Schema(
        func.overloadpacket.__name__,
        func._schema.overload_name or "default",
        {argument.name: argument.default_value for argument in arguments},
        tuple(argument.name for argument in arguments if argument.alias_info and argument.alias_info.is_write),
        frozenset(func.tags),
    )
