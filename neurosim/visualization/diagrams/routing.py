"""Route each edge clear of nodes and of parallel edges, for the exports and for the editor alike.

A route is one number, its bend, in units of the layout grid. It therefore holds at whatever scale a
picture draws that grid. Points are complex numbers, so that multiplying by 1j rotates by 90°.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from neurosim.arrays import Array
from neurosim.visualization.diagrams.placement import Point

MAX_LABELED_ARROWS = 300  # with more, no curve or label can be kept clear of the others

_MAX_GRID_EXTENT = 1000  # a larger layout is scaled down
_NODE_RADIUS = 0.52  # with a margin; nodes are at least one unit apart
_PARALLEL_SPACING = 0.28
_DETOURS = [0, *(sign * size / 6 for size in range(1, 9) for sign in (-1, 1))]
_CURVE_SAMPLES = np.linspace(0, 1, 41)
_MIN_STEEP_SINE = 0.8


def normalize_grid_positions(positions: Sequence[Point]) -> Array:
    """Return `positions` as rows of x and y that start at 0, and are at most 1000."""
    grid = np.array(positions) / 2  # halved, so that no difference overflows
    grid -= grid.min(axis=0)
    return np.asarray(grid * (_MAX_GRID_EXTENT / max(grid.max(), _MAX_GRID_EXTENT / 2)))


def compute_edge_bends(positions: Sequence[Point], edges: Sequence[tuple[int, int]]) -> list[float]:
    """Return the bend of each edge, which is a source and a target index into `positions`.

    The bend is the distance of the curve's middle from the straight line. It is positive to the
    right of the edge's direction, with y downwards. The self-loops of a node have the bends
    1, 2, ... from the innermost if they are below it, and -1, -2, ... if they are above it.

    >>> compute_edge_bends([(0, 0), (2, 0)], [(0, 1), (1, 1)])
    [0.0, -1.0]
    """
    if not edges:
        return []
    centers = normalize_grid_positions(positions) @ (1, 1j)
    bundles = defaultdict(list)  # the indices of the edges between each pair of nodes
    for index, (source, target) in enumerate(edges):
        bundles[min(source, target), max(source, target)].append(index)
    bends = [0.0] * len(edges)
    for (first, second), indices in bundles.items():
        ranks = np.arange(len(indices))
        if first == second:
            neighbors = [sum(pair) - first for pair in bundles if first in pair]
            bundle_bends = (ranks + 1.0) * _choose_loop_side(centers[neighbors] - centers[first])
        else:
            bundle_bends = _PARALLEL_SPACING * (ranks - (len(indices) - 1) / 2)
            if len(edges) <= MAX_LABELED_ARROWS:
                bundle_bends += _find_detour(centers, first, second, bundle_bends)
        for index, bend in zip(indices, bundle_bends.tolist(), strict=True):
            is_reversed = edges[index][0] != first
            bends[index] = round(-bend if is_reversed else bend, 3) or 0.0
    return bends


def _find_detour(centers: Array, first: int, second: int, bends: Array) -> float:
    """Return the smallest extra bend that keeps a bundle clear of other nodes, or else 0."""
    start, end = centers[[first, second]]
    is_obstacle = (centers != start) & (centers != end)
    if abs(end.real - start.real) > 1:
        # A picture spaces its layers so that an edge clears the layers that it joins.
        is_obstacle &= (centers.real != start.real) & (centers.real != end.real)
    if start == end or not is_obstacle.any():
        return 0
    obstacles = centers[is_obstacle][:, None, None]
    t = _CURVE_SAMPLES
    unit_arc = 4 * t * (1 - t) * 1j * (end - start) / abs(end - start)
    for detour in _DETOURS:
        polylines = start + t * (end - start) + np.outer(bends + detour, unit_arc)
        if (abs(polylines - obstacles) >= _NODE_RADIUS).all():
            return detour
    return 0


def _choose_loop_side(neighbor_offsets: Array) -> int:
    """Return -1 for above, unless the node has a neighbor straight above it and none below."""
    sines = np.sin(np.angle(neighbor_offsets))
    return 1 if sines.min() < -_MIN_STEEP_SINE and sines.max() < _MIN_STEEP_SINE else -1
