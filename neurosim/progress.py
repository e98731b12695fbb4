"""Progress callbacks for long operations."""

from collections.abc import Callable, Iterator
from time import perf_counter

from neurosim.errors import InvalidValueError

ProgressCallback = Callable[[float, int, str], None]  # called with (completed, total, unit)

_CHUNK_SECONDS = 0.1
_MAX_GROWTH_FACTOR = 16


def check_progress_callback(on_progress: object) -> None:
    if on_progress is not None and not callable(on_progress):
        raise InvalidValueError(f"on_progress must be callable, got {on_progress!r}")


def iter_timed_chunks(
    total: int,
    unit: str,
    on_progress: ProgressCallback | None,
    initial_size: int = 64,
    max_size: int = 2**62,
    min_size: int = 1,
) -> Iterator[range]:
    """Split `range(total)` into chunks that take the caller about 0.1 s each.

    Compiled code cannot be interrupted, so this also keeps Ctrl-C responsive.
    """
    check_progress_callback(on_progress)
    completed = 0
    size = max(min(initial_size, max_size), min_size)
    while completed < total:
        chunk = range(completed, min(completed + size, total))
        start_time = perf_counter()
        yield chunk
        elapsed = perf_counter() - start_time + 1e-6
        completed = chunk.stop
        ideal_size = int(size * _CHUNK_SECONDS / elapsed)
        size = max(min_size, min(ideal_size, _MAX_GROWTH_FACTOR * size, max_size))
        if on_progress:
            on_progress(completed, total, unit)
