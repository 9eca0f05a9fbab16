"""Keeps one kernel that does not compile from failing the others of its Python module.

Warp compiles all live kernels of a module together. In a notebook that includes a kernel with a typo, which the last
traceback keeps alive even after its cell was corrected. This is the one place that uses Warp's private builder.
"""

import itertools

import warp as wp
from warp._src.context import ModuleBuilder, ModuleHasher

_numbers = itertools.count(1)


def _compiles(kernel: wp.Kernel) -> bool:
    options = kernel.module.resolve_options(wp.config) | {"output_arch": None}
    try:
        ModuleBuilder(kernel.module, options, ModuleHasher([kernel], options))
    except Exception:  # the code generator raises many kinds
        return False
    return True


def isolate(module_name: str) -> None:
    """Give each broken kernel of a user's module a module of its own, where only its own launch raises its error."""
    if module_name.startswith("workbench."):
        return
    module = wp.get_module(module_name)
    if module.hashers and not module.failed_builds:  # nothing was defined since it last compiled
        return
    for kernel in module._get_live_kernels():
        if not _compiles(kernel):
            module._live_kernels.discard(kernel)
            if module.kernels.get(kernel.key) is kernel:
                del module.kernels[kernel.key]
            module.mark_modified()
            own = wp.get_module(f"{module_name}_broken_{next(_numbers)}")
            for variant in (kernel, *kernel.overloads.values()):
                variant.module = own
            own.register_kernel(kernel)
    module.get_module_hash()  # fills `hashers`, so that the next call returns at once
