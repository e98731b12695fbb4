"""The outline of each node and the curve of each synapse, for a diagram with positions.

Lengths are in points (1/72 inch), from the top left corner, with y downwards as in SVG. During the
computation, points and sizes are complex numbers, so that multiplying by 1j rotates by 90°.
"""

import unicodedata
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.visualization.diagrams.diagram import Arrow, Diagram, Shape
from neurosim.visualization.diagrams.placement import Point
from neurosim.visualization.diagrams.routing import (
    MAX_LABELED_ARROWS,
    compute_edge_bends,
    normalize_grid_positions,
)

OUTPUT_MARGIN = 8  # what the second outline of an output adds to its width and height

_ARROWHEAD_LENGTH = 9
_LINE_HEIGHT = 15
_CURVE_SAMPLES = np.linspace(0, 1, 41)  # values of the Bézier parameter
_LABEL_SAMPLE_INDICES = [20, 24, 16, 28, 12, 32, 8, 22, 18, 26, 14, 30, 10]  # the best first


class PlacedNode(NamedTuple):
    """A shape with its center and its size."""

    x: float
    y: float
    width: float
    height: float
    shape: Shape


class PlacedSynapse(NamedTuple):
    """An arrow with its curve."""

    spline: list[Point]  # a start, then three points for each cubic Bézier segment
    tip: Point  # on the target's outline; the arrowhead goes from the spline's end to here
    label: Point  # the center of the text
    arrow: Arrow


class Layout(NamedTuple):
    """The size of a picture, and its nodes and synapses in the diagram's order."""

    width: float
    height: float
    nodes: list[PlacedNode]
    synapses: list[PlacedSynapse]


def compute_grid_layout(diagram: Diagram) -> Layout:
    """Return the layout with each node at its position, on a grid wide enough for the labels."""
    sizes = np.array([_estimate_shape_size(shape) for shape in diagram.shapes])
    grid = normalize_grid_positions(diagram.positions)
    scales = _compute_grid_scales(diagram, grid, sizes)
    centers = grid @ (scales.real, 1j * scales.imag)
    is_rectangle = np.array([shape.kind != "neuron" for shape in diagram.shapes])

    outlines = _NodeOutlines(centers, sizes, is_rectangle)
    edges = [(arrow.source, arrow.target) for arrow in diagram.arrows]
    bends = compute_edge_bends(diagram.positions, edges)
    curves = np.zeros((len(edges), 5), dtype=complex)
    for index, (arrow, bend) in enumerate(zip(diagram.arrows, bends, strict=True)):
        curves[index] = _compute_arrow_curve(outlines, arrow, bend, scales)
    polylines = _sample_bezier_curves(curves[:, :4], _CURVE_SAMPLES)
    label_sizes = np.array(
        [complex(_estimate_text_width(arrow.label), _LINE_HEIGHT) for arrow in diagram.arrows]
    )
    labels = _position_arrow_labels(polylines, label_sizes, centers, sizes)

    node_corners = [centers - sizes / 2, centers + sizes / 2]
    label_corners = [labels - label_sizes / 2, labels + label_sizes / 2]
    all_points = np.concatenate([*node_corners, *label_corners, polylines.ravel()])
    top_left = complex(all_points.real.min(), all_points.imag.min())
    bottom_right = complex(all_points.real.max(), all_points.imag.max())

    def to_layout_point(value: complex) -> Point:
        offset = value - top_left
        return round(float(offset.real), 2), round(float(offset.imag), 2)

    nodes = [
        PlacedNode(*to_layout_point(center), size.real, size.imag, shape)
        for center, size, shape in zip(centers, sizes.tolist(), diagram.shapes, strict=True)
    ]
    synapses = [
        PlacedSynapse(
            list(map(to_layout_point, curve[:4])),
            to_layout_point(curve[4]),
            to_layout_point(label),
            arrow,
        )
        for curve, label, arrow in zip(curves, labels, diagram.arrows, strict=True)
    ]
    return Layout(*to_layout_point(bottom_right), nodes, synapses)


def _compute_grid_scales(diagram: Diagram, grid: Array, sizes: Array) -> complex:
    """Return a width and height of the grid's unit that fit the nodes, self-loops and labels."""
    gap = np.clip(12 * len(diagram.arrows) / len(sizes), 26, 90)  # wider for many synapses

    looped_nodes = [arrow.source for arrow in diagram.arrows if arrow.source == arrow.target]
    max_loop_count = np.bincount(looped_nodes, minlength=1).max()
    y_scale = sizes.imag.max() + max(gap, 26 + 22 * max_loop_count)

    label_width = max((_estimate_text_width(arrow.label) for arrow in diagram.arrows), default=0)
    x_scale = 0.9 * y_scale
    x = grid[:, 0]
    for left, right in pairwise(x // 1 == column for column in np.unique(x // 1)):
        node_width = (sizes.real[left].max() + sizes.real[right].max()) / 2
        distance = x[right].min() - x[left].max()
        x_scale = max(
            x_scale,
            (node_width + gap) / max(distance, 1),
            (node_width + label_width + 70) / max(distance, 2),
        )
    return complex(x_scale, y_scale)


def _estimate_text_width(text: str) -> float:
    """Return an upper estimate, since the font is unknown."""
    is_wide = [char in "mwMW@%" or unicodedata.east_asian_width(char) in "WF" for char in text]
    return 7 * len(text) + 6 * sum(is_wide) + 2 * sum(map(str.isupper, text))


def _estimate_shape_size(shape: Shape) -> complex:
    width = max(map(_estimate_text_width, shape.lines))
    height = _LINE_HEIGHT * len(shape.lines)
    if shape.kind == "neuron":  # an ellipse must be larger than the text that it surrounds
        size = complex(max(50, 1.3 * width + 4), max(50, 1.4 * height + 6))
    else:
        size = complex(max(32, width + 14), height + 14)
    if shape.is_output:
        size += complex(OUTPUT_MARGIN, OUTPUT_MARGIN)
    return size


class _NodeOutlines(NamedTuple):
    centers: Array
    sizes: Array
    is_rectangle: Array  # the others are ellipses

    def compute_relative_distance(self, node: int | Array, points: Array) -> Array:
        """Return each point's distance from the node: 0 at its center, and 1 on its outline."""
        offset = points - self.centers[node]
        half_size = self.sizes[node] / 2
        x = abs(offset.real) / half_size.real
        y = abs(offset.imag) / half_size.imag
        return np.where(self.is_rectangle[node], np.maximum(x, y), np.hypot(x, y))

    def intersect_ray_with_outline(self, node: int, point: complex) -> complex:
        """Return where the ray from the node's center through `point` crosses its outline."""
        center = self.centers[node]
        distance = self.compute_relative_distance(node, np.array(point))
        return complex(center + (point - center) / max(distance, 1e-9))


def _compute_arrow_curve(
    outlines: _NodeOutlines, arrow: Arrow, bend: float, scales: complex
) -> list[complex]:
    """Return the four control points of a Bézier curve with this `bend`, and then its tip."""
    source_center, target_center = outlines.centers[[arrow.source, arrow.target]]
    offset = target_center - source_center
    if offset == 0:
        loop_index = max(round(abs(bend)) - 1, 0)
        return _compute_self_loop_curve(outlines, arrow.source, loop_index, 1j if bend > 0 else -1j)
    grid_offset = complex(offset.real / scales.real, offset.imag / scales.imag)
    # A quadratic curve goes half way to its control point.
    shift = 2j * bend * grid_offset / abs(grid_offset)
    control = (
        source_center + offset / 2 + complex(shift.real * scales.real, shift.imag * scales.imag)
    )
    start = outlines.intersect_ray_with_outline(arrow.source, control)
    tip = outlines.intersect_ray_with_outline(arrow.target, control)
    midpoint = (start + tip) / 2
    # The ends on the outlines have already moved towards `control`.
    control = midpoint + (control - midpoint) * 0.75 if bend else midpoint
    end = _compute_arrowhead_base(tip, control)
    return [start, (start + 2 * control) / 3, (end + 2 * control) / 3, end, tip]


def _compute_self_loop_curve(
    outlines: _NodeOutlines, node: int, loop_index: int, direction: complex
) -> list[complex]:
    """Return the curve of a self-loop, which encloses the node's earlier ones."""
    center = outlines.centers[node]
    spread = 0.35 + 0.3 * loop_index
    start = outlines.intersect_ray_with_outline(node, center - spread + direction)
    tip = outlines.intersect_ray_with_outline(node, center + spread + direction)
    handle = 12 + 14 * loop_index + (30 + 32 * loop_index) * direction
    end = _compute_arrowhead_base(tip, tip + handle)
    return [start, start - handle.conjugate(), tip + handle, end, tip]


def _compute_arrowhead_base(tip: complex, control: complex) -> complex:
    """Return the point that is one arrowhead's length from `tip`, towards `control`."""
    return tip + (control - tip) * _ARROWHEAD_LENGTH / max(abs(control - tip), _ARROWHEAD_LENGTH)


def _sample_bezier_curves(control_points: Array, t: Array) -> Array:
    weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
    return np.asarray(control_points @ np.array(weights))


def _position_arrow_labels(
    polylines: Array, label_sizes: Array, node_centers: Array, node_sizes: Array
) -> Array:
    """Return the center of each label: beside its curve, where it overlaps the least."""
    labels = polylines[:, _LABEL_SAMPLE_INDICES[0]].copy()
    if len(polylines) > MAX_LABELED_ARROWS:
        return labels
    for index in np.flatnonzero(label_sizes.real):
        polyline = polylines[index]
        size = label_sizes[index]
        offsets = -1j * np.exp(1j * np.angle(np.gradient(polyline)[_LABEL_SAMPLE_INDICES]))
        offsets *= (abs(offsets.real) * size.real + abs(offsets.imag) * size.imag) / 2 + 1
        candidates = (polyline[_LABEL_SAMPLE_INDICES, None] + offsets[:, None] * (1, -1)).ravel()

        earlier_labels = np.flatnonzero(label_sizes[:index].real)
        other_curves = np.delete(polylines, index, axis=0).ravel()
        cost = 30 * _count_containing_rectangles(candidates, node_centers, node_sizes + size)
        cost += 30 * _count_containing_rectangles(
            candidates, labels[earlier_labels], label_sizes[earlier_labels] + size
        )
        cost += _count_containing_rectangles(candidates, other_curves, size + 6 + 6j)
        labels[index] = candidates[cost.argmin()]
    return labels


def _count_containing_rectangles(points: Array, centers: Array, sizes: Array | complex) -> Array:
    """Return, for each point, the number of rectangles that contain it."""
    offset = 2 * (points[:, None] - centers)
    is_inside = (abs(offset.real) < np.real(sizes)) & (abs(offset.imag) < np.imag(sizes))
    return np.asarray(is_inside.sum(axis=1))
