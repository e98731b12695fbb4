"""The records of weight space and of the convergence proof, in the coordinates of `plane`."""

from functools import lru_cache

import numpy as np
from contourpy import contour_generator

from neurosim.analysis.weight_space import (
    WeightSpace,
    compute_convergence_proof_curves,
    get_parameter_indices,
)
from neurosim.arrays import Floats
from neurosim.editor.protocol.replies import (
    LossContour,
    ProofReply,
    WeightConstraint,
    WeightSpaceReply,
)
from neurosim.editor.records.plane import serialize_axis_bounds, to_plot_coordinates
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import (
    escape_control_characters,
    format_compact_number,
    format_significant_digits,
)
from neurosim.training.result import TrainingResult

_MAX_CONSTRAINTS = 100
_MAX_CHOICES = 300
_MAX_WEIGHT = 1e100  # its square must not overflow

# Both replay the training, which should not be repeated at every step.
_compute_weight_space = lru_cache(maxsize=2)(WeightSpace.from_result)
_trace_proof = lru_cache(maxsize=2)(compute_convergence_proof_curves)


def serialize_weight_space(
    result: TrainingResult,
    position: int,
    is_before_update: bool,
    neuron: str | None,
    axis_names: list[str],
) -> WeightSpaceReply:
    """Return a neuron's weight space at step `position`, before or after that step's update.

    A `neuron` or `axis_names` that an edit has removed is replaced by the default.
    """
    outputs = result.replay.start.output_names
    if neuron is None or neuron not in outputs:
        neuron = outputs[0]
    *sources, threshold_name = get_parameter_indices(result, neuron)
    are_axes_valid = set(axis_names) <= {*sources, threshold_name}
    space = _compute_weight_space(result, tuple(axis_names) if are_axes_valid else (), neuron)
    if not np.abs(space.path.parameters).max() < _MAX_WEIGHT:  # also true for NaN
        raise InvalidValueError("the weights grow too large to draw; lower the learning rate")
    parameters = result.kept_parameters if position else result.replay.start.parameters
    row = None
    if 0 < position <= result.step_count:
        step = result.step_at(position)
        parameters = step.before if is_before_update else step.after
        row = step.row
    last_update = position - 1 if is_before_update else position
    choices = [(name, f"w({escape_control_characters(name)})") for name in sources[:_MAX_CHOICES]]
    record: WeightSpaceReply = {
        "neuron": neuron,
        "outputs": outputs[:_MAX_CHOICES],
        "names": list(space.names),
        "choices": [*choices, (threshold_name, threshold_name)],
        "bounds": serialize_axis_bounds(space.view_bounds),
        "path": _project_weights_to_plot(space, space.project_parameters(space.path.parameters)),
        "passedPointCount": int(np.searchsorted(space.path.positions, last_update, "right")),
        "point": _project_weights_to_plot(space, space.project_parameters(parameters)),
        "descends": space.uses_gradient_descent,
        "contours": [],
        "constraints": [],
        "solutions": [],
    }
    if space.uses_gradient_descent:
        record["contours"] = _serialize_loss_contours(space, parameters)
    else:
        record["constraints"] = _serialize_weight_constraint_lines(space, parameters, row)
        record["solutions"] = _project_weights_to_plot(
            space, space.compute_solution_region(parameters)
        )
    return record


def serialize_convergence_proof(result: TrainingResult) -> ProofReply:
    """Return the bounds of the convergence proof, for the first output."""
    proof = _trace_proof(result)
    updates = proof.updates.astype(float)
    max_updates = max(int(proof.updates[-1]), 1)
    samples = max_updates * np.linspace(0, 1, 40) ** 2  # denser where the square root is steep
    lower_bound, upper_bound = proof.compute_alignment_and_norm_bounds(samples)
    max_value = 1.05 * float(upper_bound[-1])

    def project_curve_to_plot(x: Floats, y: Floats) -> list[int]:
        return to_plot_coordinates(np.column_stack([x / max_updates, y / max_value]))

    return {
        "bounds": ((0, max_updates), (0, max_value)),
        "positions": proof.positions.tolist(),
        "length": project_curve_to_plot(updates, proof.length),
        "alignment": project_curve_to_plot(updates, proof.alignment),
        "upperBound": project_curve_to_plot(samples, upper_bound),
        "lowerBound": project_curve_to_plot(samples, lower_bound),
        "updateBound": format_significant_digits((proof.radius / proof.margin) ** 2),
    }


def _project_weights_to_plot(space: WeightSpace, points: Floats) -> list[int]:
    low, high = space.view_bounds
    return to_plot_coordinates(((points - low) / (high - low)).clip(-1, 2))


def _serialize_loss_contours(space: WeightSpace, parameters: Floats) -> list[LossContour]:
    x, y, loss = space.compute_loss_grid(parameters)
    contours = contour_generator(x, y, loss)
    return [
        {
            "loss": format_compact_number(level),
            "line": _project_weights_to_plot(space, np.asarray(line)),
        }
        for level in space.choose_contour_levels(loss)
        for line in contours.lines(level)
    ]


def _serialize_weight_constraint_lines(
    space: WeightSpace, parameters: Floats, current_row: int | None
) -> list[WeightConstraint]:
    """Return a line for each row, directed so that the row is classified correctly on its left."""
    lines, rows = space.compute_constraints(parameters)
    stride = 1 + len(rows) // _MAX_CONSTRAINTS
    is_drawn = (np.arange(len(rows)) % stride == 0) | (rows == current_row)
    return [
        {
            "row": row + 1,
            "current": row == current_row,
            "line": _project_weights_to_plot(space, ends[::-1]),
        }
        for line, row in zip(lines[is_drawn], rows[is_drawn].tolist(), strict=True)
        if len(ends := space.clip_line(line))
    ]
