"""From rows and their classes to a verified result."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from neurosim.analysis.separability.problem import SeparationProblem
from neurosim.analysis.separability.result import Combination, Separability, UndecidedError
from neurosim.analysis.separability.solvers import Candidate, iter_separator_candidates
from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.logic.formula import TruthColumn, make_truth_table_inputs
from neurosim.logic.parser import parse_formula_or_truth_column, parse_truth_column
from neurosim.model.labels import find_target_classes, to_target_matrix
from neurosim.reporting.formatting import format_count, format_truncated_list, round_for_display
from neurosim.validation import check_bool, check_finite, check_numeric_array

_MAX_FORMULA_INPUTS = 20


def separability(
    X: ArrayLike | str,
    y: ArrayLike | None = None,
    *,
    threshold: float | None = None,
    strict: bool = False,
) -> Separability:
    """Decide whether one neuron can be on for the later class in `y`, and off for the other.

    Parameters
    ----------
    X : array-like of shape (rows, features), or str
        The rows, or a formula, or a truth column such as "0110". A string needs no `y`.
    y : array-like of shape (rows,), optional
        The class of each row. There may be one or two classes.
    threshold : float, optional
        A fixed threshold. By default it is chosen with the weights.
    strict : bool, default False
        Whether the neuron is off when its sum equals the threshold. This matters only with
        `threshold=0`.

    Returns
    -------
    Separability
        Weights, a margin and a bound on the updates, or else the rows that conflict.

    Raises
    ------
    UndecidedError
        If neither result can be proved.

    Examples
    --------
    >>> import neurosim as ns
    >>> result = ns.separability([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> result.weights.tolist(), result.threshold, result.bound
    ([2.0, 2.0], 3.0, 51.0)
    >>> ns.separability("0110").conflict
    [0, 1, 2, 3]
    """
    if isinstance(X, str) and y is None:
        rows, on = _parse_logic_to_truth_table(X)
    else:
        rows = _to_checked_feature_matrix(X)
        on = _binarize_classes(y)
    if len(rows) != len(on):
        raise InvalidValueError(
            f"there are {format_count(len(rows), 'row')} but {format_count(len(on), 'target')}"
        )
    with add_error_key("threshold"):
        threshold = None if threshold is None else check_finite(threshold)
    with add_error_key("strict"):
        strict = check_bool(strict)
    with np.errstate(all="ignore"):  # a candidate that overflows fails its verification
        return _decide_separability(SeparationProblem.from_rows(rows, on, threshold, strict))


def _decide_separability(problem: SeparationProblem) -> Separability:
    separators: list[Separability] = []
    supports = []
    for candidate in iter_separator_candidates(problem):
        supports.append(candidate.support)
        if separator := _verify_candidate_weights(problem, candidate):
            if separator.widest:
                return separator
            separators.append(separator)
        elif not separators:
            coefficients = problem.prove_inseparability(candidate.support)
            if coefficients is not None:
                return _make_inseparable_result(problem, candidate.support, coefficients)
    if separators:
        return max(separators, key=lambda separator: separator.margin or 0)
    for support in supports:
        coefficients = problem.find_approximate_inseparability_proof(support)
        if coefficients is not None:
            return replace(_make_inseparable_result(problem, support, coefficients), exact=False)
    raise UndecidedError(
        "neither answer could be proved: the distance between the classes is below floating-point "
        "precision; rescale the features, or use fewer of them"
    )


def _verify_candidate_weights(
    problem: SeparationProblem, candidate: Candidate
) -> Separability | None:
    """Return the result for the candidate's weights, or None if they do not separate the rows."""
    weights = candidate.weights
    fixed_threshold = problem.threshold
    if fixed_threshold:
        weights = np.append(weights[:-1] * abs(fixed_threshold / weights[-1]), -fixed_threshold)
    if not problem.is_separated_by(weights):
        return None
    weights = _round_separating_weights(problem, weights)
    margin = problem.compute_margin(weights)
    radius = np.hypot.reduce(problem.points, axis=1).max()
    bound = (radius / np.float64(margin)) ** 2
    # With a fixed threshold other than 0, a large learning rate can overshoot for ever.
    has_bound = np.isfinite(bound) and not fixed_threshold
    return Separability(
        separable=True,
        weights=weights[:-1] + 0.0,  # -0.0 becomes 0.0
        threshold=0.0 - float(weights[-1]) if fixed_threshold is None else fixed_threshold,
        margin=margin,
        widest=candidate.has_max_margin,
        bound=round_for_display(bound) if has_bound else None,
        fixed_threshold=fixed_threshold,
    )


def _round_separating_weights(problem: SeparationProblem, weights: Floats) -> Floats:
    """Replace 1e-17 by 0 and 2.0000000000004 by 2, if the weights then still separate the rows."""
    max_terms = np.abs(weights) * np.abs(problem.points).max(axis=0)
    pruned = np.where(max_terms < 1e-12 * max_terms.max(), 0, weights)
    rounded = np.array(list(map(round_for_display, pruned)))
    for simplified in rounded, pruned:
        sums = problem.points @ simplified
        is_close = np.allclose(sums, problem.points @ weights, rtol=1e-9, atol=0)
        if is_close and problem.is_separated_by(simplified):
            return simplified
    return weights


def _make_inseparable_result(
    problem: SeparationProblem, support: Integers, coefficients: Array
) -> Separability:
    zero_row = len(problem.on) - 1 if problem.threshold else None
    on_coefficients: Combination = {}
    off_coefficients: Combination = {}
    is_on = problem.on[support]
    total = max(coefficients[is_on].sum(), coefficients[~is_on].sum())
    for row, coefficient in sorted(
        zip(support.tolist(), (coefficients / total).tolist(), strict=True)
    ):
        if coefficient:
            combination = on_coefficients if problem.on[row] else off_coefficients
            combination[None if row == zero_row else row] = coefficient
    return Separability(
        False, on_mix=on_coefficients, off_mix=off_coefficients, fixed_threshold=problem.threshold
    )


def _parse_logic_to_truth_table(text: str) -> tuple[Floats, Booleans]:
    claim = parse_formula_or_truth_column(text)
    if isinstance(claim, TruthColumn):
        return make_truth_table_inputs(claim.input_count).astype(float), _get_all_targets(claim)
    variables = claim.variables
    if len(variables) > _MAX_FORMULA_INPUTS:
        raise InvalidValueError(
            f"separability takes a formula of up to {_MAX_FORMULA_INPUTS} inputs, "
            f"got {len(variables):,}"
        )
    return make_truth_table_inputs(len(variables)).astype(float), claim.compute_truth_column(
        variables
    )


def _get_all_targets(column: TruthColumn) -> Booleans:
    if column.has_dont_cares:
        raise InvalidValueError(
            "separability needs a class in every row, so the column cannot have don't-cares; "
            "pass the other rows as X and y"
        )
    return column.values


def _to_checked_feature_matrix(X: ArrayLike) -> Floats:
    with add_error_key("rows"):
        rows = check_numeric_array(X)
        if rows.ndim != 2 or not len(rows):
            raise InvalidValueError(
                f"X must be a non-empty list of rows of numbers, got shape {rows.shape}"
            )
    if rows.dtype == np.float32:
        rows = rows.astype(str)  # so that 0.1 stays 0.1, and does not become 0.10000000149
    return rows.astype(float, copy=False)


def _binarize_classes(y: ArrayLike | None) -> Booleans:
    """Return whether the neuron must be on, for each row."""
    if y is None:
        raise InvalidValueError(
            'y is required, unless X is a formula or a truth column such as "0110"'
        )
    if isinstance(y, str) and (column := parse_truth_column(y)) is not None:
        return _get_all_targets(column)
    with add_error_key("targets"):
        targets = to_target_matrix(y)
        if targets.shape[1] > 1:
            raise InvalidValueError(
                f"y must have 1 column, got {targets.shape[1]}; test each column separately"
            )
        first_label = targets[0, 0]
        if first_label is not None and (targets == first_label).all():
            return np.full(len(targets), first_label not in (0, -1))
        classes = find_target_classes(targets[:, 0])
        if len(classes) > 2:
            raise InvalidValueError(
                f"one neuron separates 2 classes, got {format_truncated_list(map(repr, classes))}; "
                f"test one against the rest, as in y == {classes[0]!r}"
            )
    return np.asarray(targets[:, 0] == classes[1])
