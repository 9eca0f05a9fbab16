"""Runs the costly CPU kernels on all cores, where Warp would use one.

Warp has no setting for this, so two of its private names are wrapped: the one that writes a kernel's entry point,
and the one that holds a loaded module. Other kernels, and all code for a GPU, stay as Warp makes them.
"""

import ctypes
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import warp as wp
from warp._src import codegen, context

MOST_THREADS = 1024
_OPTION = "workbench_all_cores"
_HEADER = Path(__file__).with_suffix(".h").read_text(encoding="utf-8")
_ENTRY = """
using {name}_bounds = wp::launch_bounds_t<{axes}>;
static void {name}_rows(const void* given_bounds, const void* given_args, size_t first, size_t end) {{
    const auto bounds = *static_cast<const {name}_bounds*>(given_bounds);
    auto args = *static_cast<const wp_args_{name}*>(given_args);
    for (size_t row = first; row < end; ++row) {name}_cpu_kernel_forward<false>(bounds, row, &args);
}}
extern "C" WP_API void {name}_cpu_forward({name}_bounds* bounds, wp_args_{name}* args) {{
    all_cores::run(workbench_pool, {name}_rows, bounds, args, bounds->size, {grain});
}}
"""
# Python's own threads and locks, which work on every system and need no interpreter state.
_CALLS = ("PyThread_allocate_lock", "PyThread_acquire_lock_timed", "PyThread_release_lock", "PyThread_start_new_thread")


class _Pool(ctypes.Structure):
    _fields_ = (
        ("calls", ctypes.c_void_p * len(_CALLS)),
        ("threads", ctypes.c_longlong),
        ("helpers", ctypes.c_void_p),
        ("room_for_the_other_fields", ctypes.c_longlong * 16),
    )


def _new_pool() -> _Pool:
    """Its memory is never freed, since its threads last as long as the process."""
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(
        ("PyMem_RawCalloc", ctypes.pythonapi)
    )
    pool = _Pool.from_address(allocate(1, ctypes.sizeof(_Pool)))
    pool.calls[:] = [ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value for name in _CALLS]
    pool.helpers = allocate(MOST_THREADS, 3 * ctypes.sizeof(ctypes.c_longlong))
    return pool


_pool = _new_pool()
# The helpers run the code of whichever module started them, so these must stay loaded.
_loaded: list[Any] = []


def use_threads(count: int) -> None:
    """Set how many threads share a launch from now on."""
    _pool.threads = min(count, MOST_THREADS)


def on_all_cores(grain: int) -> Callable[[wp.Kernel], wp.Kernel]:
    """Goes above `wp.kernel`. `grain` is the number of the kernel's threads that take about 10 microseconds together.

    Warp's atomics are plain writes on a CPU, so the kernel may use none. It may use no tiles either.
    """

    def mark(kernel: wp.Kernel) -> wp.Kernel:
        # Warp hashes a kernel's options, so its cache follows any change of the code here.
        kernel.options[_OPTION] = grain, zlib.crc32((_HEADER + _ENTRY).encode())
        return kernel

    return mark


def _entry_point(kernel: wp.Kernel, device: str, options: dict[str, Any]) -> str:
    if device != "cpu" or _OPTION not in kernel.options:
        return _warps_entry_point(kernel, device, options)
    grain, _ = kernel.options[_OPTION]
    return _HEADER + _ENTRY.format(name=kernel.get_mangled_name(), axes=kernel.adj.kernel_dim, grain=grain)


def _load(module: Any, *args: Any, **kwargs: Any) -> None:
    _warps_load(module, *args, **kwargs)
    if module.device.is_cpu and any(_OPTION in kernel.options for kernel in module.kernel_names):
        address = context.runtime.llvm.wp_lookup(module.handle.encode(), b"workbench_pool")
        ctypes.c_void_p.from_address(address).value = ctypes.addressof(_pool)
        _loaded.append(module)


_warps_entry_point, codegen.codegen_module = codegen.codegen_module, _entry_point
_warps_load, context.ModuleExec.__init__ = context.ModuleExec.__init__, _load
