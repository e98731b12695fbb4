"""The path of a training run in weight space, and the bounds of the convergence proof."""

import numpy as np
import pytest
from factories import ROWS, XOR

import neurosim as ns
from neurosim.analysis.weight_space import (
    WeightSpace,
    clip_polygon,
    compute_convergence_proof_curves,
)

LINE = [[1], [2], [3]], [0.5, 1.1, 1.4]
LINEAR = {"activation": "linear", "order": "given"}


def test_weight_space_linear_neuron_loss_is_mean_squared_error():
    result = ns.train(*LINE, epochs=5, notation="bias", **LINEAR)
    space = WeightSpace.from_result(result)
    x_values, y_values, loss = space.compute_loss_grid(space.path.parameters[-1])
    assert space.names == ("x1", "bias")
    assert space.project_parameters(space.path.parameters[3]) == pytest.approx([0.4005, 0.1985])
    errors = x_values[7] * np.array([1, 2, 3]) + y_values[30] - LINE[1]
    assert loss[30, 7] == pytest.approx(np.mean(errors**2))


def test_weight_space_and_gate_solution_region_is_triangle():
    """With the threshold at 3, AND needs a < 3, b < 3 and a + b ≥ 3: a triangle."""
    result = ns.train(ROWS, [0, 0, 0, 1], order="given", learning_rate=1)
    space = WeightSpace.from_result(result)
    space.view_bounds[:] = [[-1, -1], [4, 4]]
    corners = space.compute_solution_region(space.path.parameters[-1]).round(9).tolist()
    assert {tuple(corner) for corner in corners} == {(0, 3), (3, 0), (3, 3)}


@pytest.mark.parametrize("options", [{}, {"activation": "sign"}, {"rule": "margin"}])
def test_convergence_proof_separable_rows_stays_within_bounds(options):
    result = ns.train(ROWS, [0, 0, 0, 1], order="given", **options)
    proof = compute_convergence_proof_curves(result)
    lower_bound, upper_bound = proof.compute_alignment_and_norm_bounds(proof.updates)
    assert (proof.radius / proof.margin) ** 2 == pytest.approx(51)
    assert proof.updates[-1] == sum(result.updates)
    assert (
        np.diff([lower_bound, proof.alignment, proof.length, upper_bound], axis=0) > -1e-9
    ).all()
    with pytest.raises(ns.NeurosimError, match="needs separable rows"):
        compute_convergence_proof_curves(ns.train(ROWS, XOR, order="given"))


def test_weight_space_constraint_through_corners_is_drawn():
    """Negnevitsky's AND, in which the last row's line runs through two corners of the view."""
    init = {"weights": [0.3, -0.1], "threshold": 0.2}
    result = ns.train(ROWS, [0, 0, 0, 1], learn_threshold=False, init=init, order="given")
    space = WeightSpace.from_result(result)
    segments = list(map(space.clip_line, space.compute_constraints(space.path.parameters[-1])[0]))
    assert list(map(len, segments)) == [0, 2, 2, 2]
    assert segments[3].sum(axis=1) == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize(
    ("values", "vertices", "cut"),
    [
        ([1, -1, -1, 1], [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], [[0.5, 0], [0.5, 1]]),
        ([1, 0, -1, 0], [[0, 0], [1, 0], [0, 1]], [[1, 0], [0, 1]]),
        ([1, 2, 2, 1], [[0, 0], [1, 0], [1, 1], [0, 1]], []),
        ([-1, -2, -2, -1], [], []),
    ],
)
def test_clip_polygon_unit_square_keeps_non_negative_side(values, vertices, cut):
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], dtype=float)
    clipped = clip_polygon(square, np.array(values, dtype=float))
    assert (clipped.vertices.tolist(), clipped.cut.tolist()) == (vertices, cut)
