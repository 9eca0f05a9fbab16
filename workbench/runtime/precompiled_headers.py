"""Keeps the precompiled headers of Warp's CPU compiler in the kernel cache, through one of Warp's private names.

Warp makes them anew in each thread of each process. That takes seconds, while a term's kernel then takes a fraction
of one. Clang renames the finished file into place, and Warp replaces one that it cannot read.
"""

import zlib
from functools import cache
from pathlib import Path

import warp as wp
from warp._src import context


def folder() -> str:
    """The headers hold the paths and times of their sources, so each installation of Warp has its own."""
    source = Path(wp.__file__).parent / "native" / "builtin.h"
    installation = zlib.crc32(f"{source} {source.stat().st_mtime_ns}".encode(errors="replace"))
    (kept := Path(str(wp.config.kernel_cache_dir)) / f"headers-{installation:08x}").mkdir(parents=True, exist_ok=True)
    return str(kept)


@cache
def keep_in_kernel_cache() -> None:
    """Call it after Warp has been initialised."""
    context.runtime.get_clang_pch_dir = folder
