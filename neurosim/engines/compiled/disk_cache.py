"""Identify the compiled kernels on disk, without importing numba."""

import hashlib
import inspect
import os
from functools import cache
from pathlib import Path

from neurosim.engines import problem
from neurosim.model import (
    activations,
    arithmetic,
    plasticity,
    row_order,
    rules,
    synapse,
    update_order,
)

# The modules outside this package whose code is compiled into kernels.
_COMPILED_MODULES = (
    activations,
    arithmetic,
    plasticity,
    problem,
    row_order,
    rules,
    synapse,
    update_order,
)
_PACKAGE_DIRECTORY = Path(__file__).parent


@cache
def compute_kernel_source_digest() -> str:
    """Return the suffix of every kernel's name, which invalidates the cache after an edit."""
    paths = sorted(_PACKAGE_DIRECTORY.glob("*.py"))
    paths += [Path(inspect.getfile(module)) for module in _COMPILED_MODULES]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


@cache
def has_cached_kernels() -> bool:
    """Return whether any kernel of this version has been compiled on this machine."""
    from platformdirs import user_cache_path

    if configured_directory := os.environ.get("NUMBA_CACHE_DIR"):
        directories = [Path(configured_directory)]
    else:
        # numba uses the second if the first is not writable.
        directories = [
            _PACKAGE_DIRECTORY / "__pycache__",
            user_cache_path("numba", appauthor=False),
        ]
    pattern = f"*_{compute_kernel_source_digest()}-*.nbi"
    return any(any(directory.rglob(pattern)) for directory in directories)
