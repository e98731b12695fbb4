"""Training in weight space: the trajectory of one output neuron, its constraints and its loss.

With all other parameters fixed, the neuron's z on a row is linear in any two of its parameters. So
each row is a straight line in their plane, and the loss can be computed without the network.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.analysis.separability import separability
from neurosim.arrays import Floats, Integers, is_sparse
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.model.rules import MarginRule, PerceptronRule
from neurosim.network import Network
from neurosim.simulation.evaluation import compute_outputs_unchecked
from neurosim.training.losses import compute_decay_penalty
from neurosim.training.result import TrainingResult

# Past either limit, a trajectory has a point for each epoch and not for each row.
_MAX_TRAJECTORY_STEPS = 2000
_MAX_TRAJECTORY_VALUES = 50_000
_LOSS_GRID_SIZE = 61
_MAX_LOSS_ROWS = 150
_OTHER_NOTATION = {"threshold": "bias", "bias": "threshold"}


class Trajectory(NamedTuple):
    """The parameters from the start of training: after each row, or after some of the epochs."""

    positions: Integers  # the number of rows presented so far
    parameters: Floats
    by_row: bool


def compute_weight_trajectory(result: TrainingResult) -> Trajectory:
    """Replay a training. With `standardize`, the parameters are those for z-scores."""
    start = result.replay.start.parameters
    if result.step_count <= min(_MAX_TRAJECTORY_STEPS, _MAX_TRAJECTORY_VALUES // len(start)):
        parameters = np.array([start, *(step.after for step in result.steps())])
        return Trajectory(np.arange(len(parameters)), parameters, by_row=True)
    history = result.history(as_trained=True)
    return Trajectory(history.positions, history.parameters, by_row=False)


@dataclass(frozen=True, eq=False)
class WeightSpace:
    """The plane of two parameters, u and v, of an output neuron.

    An argument `parameters` holds all of the network's. A line is (a, b, c) in a·u + b·v + c = 0.
    """

    result: TrainingResult
    neuron: str
    names: tuple[str, str]
    path: Trajectory

    @classmethod
    def from_result(
        cls, result: TrainingResult, names: Sequence[str] = (), neuron: str | None = None
    ) -> WeightSpace:
        """`names` are two of the neuron's sources, or `threshold` or `bias`. Default: the first."""
        neuron = _select_output_neuron_or_first(result, neuron)
        indices = get_parameter_indices(result, neuron)
        selected = [names] if isinstance(names, str) else list(names)
        selected = selected or list(indices)[:2]
        for name in selected:
            if name not in indices and _OTHER_NOTATION.get(name) not in indices:
                raise make_unknown_name_error(f"weight of {neuron!r} from", name, indices)
        if len(selected) != 2 or indices.get(selected[0]) == indices.get(selected[1]):
            raise InvalidValueError(
                f"weight space needs two different parameters of {neuron!r}, got {selected}"
            )
        return cls(result, neuron, (selected[0], selected[1]), compute_weight_trajectory(result))

    @property
    def uses_gradient_descent(self) -> bool:
        """Whether the neuron's rule descends a loss, as opposed to satisfying constraints."""
        return self.result.rules[self._output_neuron_index].descends

    @cached_property
    def view_bounds(self) -> Floats:
        """The lower left and upper right corners of a view that contains the whole trajectory."""
        points = self.project_parameters(self.path.parameters)
        padding = (0.35 if self.uses_gradient_descent else 0.75) * (
            np.ptp(points, axis=0).max() or 1
        )
        return np.array([points.min(axis=0) - padding, points.max(axis=0) + padding])

    def project_parameters(self, parameters: Floats) -> Floats:
        """Return the point (u, v) of a parameter vector, or of each row of a matrix of them."""
        return parameters[..., self._parameter_indices] * self._axis_signs

    def compute_constraints(self, parameters: Floats) -> tuple[Floats, Integers]:
        """Return a line for each row, on whose positive side it is learned, and the row indices."""
        lines, rows = self._compute_net_input_plane_coefficients(parameters)
        lines *= np.where(self.result.targets.on[rows, self._output_neuron_index], 1, -1)[
            :, np.newaxis
        ]
        return lines - [0, 0, self.result.rules[self._output_neuron_index].margin], rows

    def clip_line(self, line: Floats) -> Floats:
        """Return the two endpoints of `line` within the view, or no points if it is outside."""
        a, b, c = line
        if a == b == 0:
            return np.empty((0, 2))
        center = self.view_bounds.mean(axis=0)
        nearest_point = center - line[:2] * (center @ line[:2] + c) / (a * a + b * b)
        direction = np.array([-b, a]) / np.hypot(a, b)
        half_length = np.ptp(self.view_bounds, axis=0).sum()  # more than the view's diagonal
        points: Floats = nearest_point + np.outer([-half_length, half_length], direction)
        (left, bottom), (right, top) = self.view_bounds
        for border in np.array([[1, 0, -left], [-1, 0, right], [0, 1, -bottom], [0, -1, top]]):
            points = clip_polygon(points, points @ border[:2] + border[2]).vertices
        if not len(points):
            return points
        return points[np.argsort(points @ direction)[[0, -1]]]

    def compute_solution_region(self, parameters: Floats) -> Floats:
        """Return the vertices of the region of the view in which every row is learned, if any."""
        lines, _ = self.compute_constraints(parameters)
        (left, bottom), (right, top) = self.view_bounds
        polygon = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        # Few constraints are active, so clip by the most violated one and drop the satisfied ones.
        while len(polygon) and len(lines):
            values = lines[:, :2] @ polygon.T + lines[:, 2:]
            min_values = values.min(axis=1)
            most_violated = min_values.argmin()
            if min_values[most_violated] >= 0:
                break
            polygon = clip_polygon(polygon, values[most_violated]).vertices
            lines = lines[(min_values < 0) & (np.arange(len(lines)) != most_violated)]
        return polygon

    def compute_loss_grid(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return a grid's u and v, and the neuron's loss at each point, on a sample of the rows."""
        lines, rows = self._compute_net_input_plane_coefficients(parameters)
        stride = 1 + len(rows) // _MAX_LOSS_ROWS
        lines = lines[::stride]
        rows = rows[::stride]
        u, v = np.linspace(self.view_bounds[0], self.view_bounds[1], _LOSS_GRID_SIZE).T
        ones = np.ones((_LOSS_GRID_SIZE, _LOSS_GRID_SIZE))
        z = np.stack([*np.meshgrid(u, v), ones], axis=-1) @ lines.T
        snapshot = self.result.replay.start
        activation = snapshot.activation[snapshot.get_node_index(self.neuron)]
        targets = self.result.targets
        off = -1 if activation.all_or_none else activation.off
        expected = np.where(targets.on, 1, off) if targets.values is None else targets.values
        actual = z if activation.all_or_none else np.vectorize(activation.value, "d")(z)
        scale = np.broadcast_to(targets.scale, expected.shape[1])[self._output_neuron_index]
        compute_terms = self.result.loss_function.compute_terms
        with np.errstate(over="ignore"):
            terms = compute_terms(actual, z, expected[rows, self._output_neuron_index])
            loss = terms.sum(-1) / max(len(rows), 1) + self._compute_decay_penalty_grid(u, v)
            return u, v, loss * scale**2

    def _compute_decay_penalty_grid(self, u: Floats, v: Floats) -> Floats:
        """Return the penalty on the two parameters, so that training ends at the grid's minimum."""
        problem = self.result.problem
        decay_mask = np.isin(self._parameter_indices, problem.decaying_indices)
        weights = np.stack(np.meshgrid(u, v), axis=-1) * decay_mask
        return compute_decay_penalty(weights, problem.weight_decay, self.result.loss_function)

    @staticmethod
    def choose_contour_levels(loss: Floats) -> list[float]:
        """Return round loss values whose contours are spread evenly over the view."""
        quantiles = np.quantile(loss, np.linspace(0.08, 0.95, 9) ** 2, method="nearest")
        levels = {float(f"{quantile:.2g}") for quantile in quantiles}
        return sorted(level for level in levels if loss.min() < level < loss.max())

    @property
    def _output_neuron_index(self) -> int:
        return self.result.replay.start.output_names.index(self.neuron)

    @cached_property
    def _parameter_indices(self) -> list[int]:
        indices = get_parameter_indices(self.result, self.neuron)
        threshold_index = max(indices.values())
        return [indices.get(name, threshold_index) for name in self.names]

    @cached_property
    def _axis_signs(self) -> Floats:
        """-1 for an axis that is a bias, since the stored parameter is the threshold."""
        is_threshold = np.array(self._parameter_indices) >= len(self.result.replay.start.source)
        return np.where(is_threshold & (np.array(self.names) == "bias"), -1.0, 1.0)

    def _compute_net_input_plane_coefficients(self, parameters: Floats) -> tuple[Floats, Integers]:
        """Return (a, b, c) with z = a·u + b·v + c for each row without a veto, and those rows."""
        snapshot = self.result.replay.start.with_parameters(parameters)
        node = snapshot.get_node_index(self.neuron)
        sources = [
            snapshot.source[index] if index < len(snapshot.source) else node
            for index in self._parameter_indices
        ]
        probe = Network.from_snapshot(replace(snapshot, outputs=np.array([node, *sources])))
        predictions = compute_outputs_unchecked(
            probe, self.result.problem.rows, "auto", ranked=True
        )
        slopes = (
            np.where(np.array(sources) == node, -1.0, predictions.outputs[:, 1:]) * self._axis_signs
        )
        rows = np.flatnonzero(np.isfinite(predictions.z[:, 0]))
        intercepts = predictions.z[rows, 0] - slopes[rows] @ self.project_parameters(parameters)
        return np.column_stack([slopes[rows], intercepts]), rows


def get_parameter_indices(result: TrainingResult, neuron: str) -> dict[str, int]:
    """Return the index of each weight of `neuron` by source, and last of its threshold or bias."""
    snapshot = result.replay.start
    indices = snapshot.get_parameter_indices(snapshot.get_node_index(neuron))
    return {source or snapshot.notation.name: index for source, index in indices}


def _select_output_neuron_or_first(result: TrainingResult, neuron: str | None) -> str:
    """Return `neuron` if it is an output, and by default the first output."""
    outputs = result.replay.start.output_names
    if neuron is None:
        return outputs[0]
    if neuron not in outputs:
        raise make_unknown_name_error("output", neuron, outputs)
    return neuron


class ClippedPolygon(NamedTuple):
    """The part of a convex polygon that lies in a half-plane."""

    vertices: Floats
    cut: Floats  # where the outline leaves and re-enters the half-plane; empty if it never does


def clip_polygon(polygon: Floats, values: Floats) -> ClippedPolygon:
    """Keep the part of a convex polygon where a linear function, `values` at its vertices, is ≥ 0.

    This is one step of the Sutherland-Hodgman algorithm.
    """
    vertices = []
    exits = []
    entries = []
    for start, (point, value) in enumerate(zip(polygon, values, strict=True)):
        end = (start + 1) % len(polygon)
        if value >= 0:
            vertices.append(point)
        if (value >= 0) != (values[end] >= 0):
            crossing = point + value / (value - values[end]) * (polygon[end] - point)
            if value >= 0:
                exits.append(crossing)
            else:
                entries.append(crossing)
            if value != 0 and values[end] != 0:  # otherwise it is a vertex already
                vertices.append(crossing)
    return ClippedPolygon(np.reshape(vertices, (-1, 2)), np.reshape(exits + entries, (-1, 2)))


class ConvergenceProof(NamedTuple):
    """The quantities of Block and Novikoff's proof, with the bias as a weight from an input of 1.

    w* is a solution of length 1. Each update adds at least `step` × `margin` to w·w*, and at most
    (`step` × `radius`)² to |w|². As w·w* ≤ |w|, there can be only (radius / margin)² updates.
    """

    positions: Integers  # the number of rows presented so far
    updates: Integers
    alignment: Floats  # w·w*
    length: Floats  # |w|
    step: float
    margin: float
    radius: float  # the largest |x|

    def compute_alignment_and_norm_bounds(self, updates: ArrayLike) -> tuple[Floats, Floats]:
        """Return the lower bound on w·w* and the upper bound on |w| after `updates` updates."""
        counts = np.asarray(updates, dtype=float)
        return self.step * self.margin * counts, self.step * self.radius * np.sqrt(counts)


def meets_novikoff_conditions(result: TrainingResult, neuron: str) -> bool:
    """Return whether `neuron` reads only inputs, and used Rosenblatt's rule online from zero."""
    start = result.replay.start
    node = start.get_node_index(neuron)
    rule = result.rules[start.output_names.index(neuron)]
    incoming = start.get_incoming_slice(node)
    sources = start.source[incoming]
    return bool(
        not start.custom_training_reason
        and (type(rule) is PerceptronRule or rule == MarginRule(0))
        and start.all_or_none_mask[node]
        and result.problem.batch_size == 1
        and result.problem.learning_rates[node] > 0
        and not (start.threshold[node] or start.weight[incoming].any())
        and (start.plastic[incoming] & ~start.veto[incoming] & ~start.is_neuron[sources]).all()
        and len(set(sources)) == len(sources)
    )


def compute_convergence_proof_curves(
    result: TrainingResult, neuron: str | None = None
) -> ConvergenceProof:
    """Return w·w* and |w| at each update, or in a long run at the ends of epochs."""
    start = result.replay.start
    neuron = _select_output_neuron_or_first(result, neuron)
    node = start.get_node_index(neuron)
    column = start.output_names.index(neuron)
    if not (meets_novikoff_conditions(result, neuron) and start.learn_threshold[node]):
        raise InvalidValueError(
            "the convergence proof requires the perceptron rule on a threshold neuron that reads "
            "only inputs, with batch_size=1, zero initial weights and a learned threshold",
            id="proof_not_applicable",
            neuron=neuron,
        )
    rows = result.problem.rows
    if is_sparse(rows):
        rows = rows.toarray()
    sources = start.source[start.get_incoming_slice(node)]
    rows = rows[:, np.searchsorted(start.inputs, sources)].astype(float)
    separator = separability(rows, result.targets.on[:, column])
    if separator.weights is None or separator.threshold is None or not separator.margin:
        raise InvalidValueError(
            f"the convergence proof needs separable rows: {separator.reason}",
            id="not_separable",
            neuron=neuron,
        )
    positions, parameters, by_row = compute_weight_trajectory(result)
    weights = parameters[:, [*start.get_incoming_indices(node), len(start.source) + node]]
    if by_row:
        is_update = np.append(True, np.diff(weights, axis=0).any(axis=1))
        positions = positions[is_update]
        weights = weights[is_update]
        updates = np.arange(len(weights))
    elif len(start.outputs) == 1:
        updates = np.cumsum([0, *result.updates])[result.history().epochs]
    else:
        raise InvalidValueError(
            f"in a long run, the convergence proof requires 1 output, got {len(start.outputs)}",
            id="proof_not_applicable",
            neuron=neuron,
        )
    solution = np.append(separator.weights, separator.threshold)
    error = 1 - start.activation[node].off if type(result.rules[column]) is PerceptronRule else 1
    return ConvergenceProof(
        positions=positions,
        updates=updates,
        alignment=weights @ solution / np.linalg.norm(solution),
        length=np.linalg.norm(weights, axis=1),
        step=float(result.problem.learning_rates[node] * error),
        margin=separator.margin,
        radius=float(np.sqrt((rows**2).sum(axis=1).max() + 1)),
    )
