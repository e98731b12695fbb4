"""Strategies that build a function from its truth column or its formula. The cheapest one wins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim.analysis.synthesis.circuit import FALSE, Circuit, Literal, Schedule
from neurosim.analysis.synthesis.integer_weights import find_minimal_integer_weights
from neurosim.arrays import Booleans
from neurosim.logic.boolean_function import (
    BooleanFunction,
    Cube,
    find_sum_of_products,
    find_symmetric_form,
    iter_disjoint_cubes,
)
from neurosim.logic.formula import Formula, Reuse, Variable

MAX_CUBES = 8192
MAX_COMPLETE_INPUTS = 12  # up to here, a temporal formula is refused only if no network exists
_MAX_MERGE_INPUTS = 10
_MAX_MERGE_CUBES = 64
_MAX_FUSED_WEIGHT = 8  # a larger weight is harder to read than one more neuron
# A subformula within both limits is tried as a single gate, however it is written.
_MAX_SINGLE_GATE_INSTRUCTIONS = 60
_MAX_SINGLE_GATE_INPUTS = 8

# Each operator as `and` or `xor`, with whether to negate its left side, right side and result.
_NORMAL_FORMS = {
    "and": ("and", False, False, False),
    "nand": ("and", False, False, True),
    "or": ("and", True, True, True),
    "nor": ("and", True, True, False),
    "implies": ("and", False, True, True),
    "xor": ("xor", False, False, False),
    "iff": ("xor", False, False, True),
}


class _Cost(NamedTuple):
    """The criteria for choosing a circuit, in order of priority."""

    late_ticks: int
    neuron_count: int
    layer_count: int
    synapse_count: int


def _compute_circuit_cost(circuit: Circuit, literal: Literal, required_slack: int | None) -> _Cost:
    gate = circuit.convert_to_gate(literal)
    slack = circuit.compute_gate_slack(gate)
    if required_slack is None:
        required_slack = slack
    size = Schedule(circuit, {"": gate}, -min(required_slack, slack)).compute_network_size()
    return _Cost(max(required_slack - slack, 0), size.neuron_count, -slack, size.synapse_count)


def select_cheapest_circuit(circuit: Circuit, literals: Sequence[Literal]) -> Literal | None:
    """Return the literal that needs the fewest neurons, then layers, then synapses."""
    return min(
        literals, key=lambda literal: _compute_circuit_cost(circuit, literal, None), default=None
    )


def build_circuit_from_truth_column(
    circuit: Circuit,
    column: Booleans,
    variables: Sequence[Variable],
    required_slack: int | None,
    alternatives: Sequence[Literal] = (),
) -> Literal | None:
    """Return the cheapest of all strategies and `alternatives`, or None if all are too large.

    `variables` must be in order of decreasing slack. Only temporal formulas have `required_slack`.
    """
    function = BooleanFunction.from_column(column)
    inputs = [Literal(variable) for variable in variables]
    costs: dict[Literal, _Cost] = {}

    def record_candidate_costs(*literals: Literal | None) -> None:
        for literal in literals:
            if literal is not None:
                costs[literal] = _compute_circuit_cost(circuit, literal, required_slack)

    single_gate = _build_single_threshold_gate(circuit, function, inputs)
    if single_gate is not None and not circuit.only_vetoes:
        return single_gate
    record_candidate_costs(single_gate)
    if form := find_symmetric_form(function):
        literals = _get_cube_literals(form.literals, inputs)
        record_candidate_costs(
            _build_symmetric_function_circuit(circuit, literals, form.values_by_count)
        )
    record_candidate_costs(*alternatives)

    max_cubes = MAX_CUBES
    if costs and not min(costs.values()).late_ticks:
        max_cubes = min(8 * min(costs.values()).neuron_count, MAX_CUBES)
    record_candidate_costs(*_iter_two_layer_circuits(circuit, function, inputs, max_cubes))
    complements = _iter_two_layer_circuits(circuit, ~function, inputs, max_cubes)
    record_candidate_costs(*(~literal for literal in complements))

    is_late = bool(costs) and min(costs.values()).late_ticks > 0
    if is_late and required_slack == 0 and len(inputs) <= MAX_COMPLETE_INPUTS:
        record_candidate_costs(_build_variable_threshold_gate(circuit, column, variables))
    return min(costs, key=costs.__getitem__, default=None)


def _build_single_threshold_gate(
    circuit: Circuit, function: BooleanFunction, inputs: Sequence[Literal]
) -> Literal | None:
    """Return None unless `function` is a threshold function."""
    if (solution := find_minimal_integer_weights(function)) is None:
        return None
    terms = zip(inputs, solution.weights, strict=True)
    return circuit.add_threshold_gate(solution.thresholds[0], terms)


def _build_symmetric_function_circuit(
    circuit: Circuit, literals: Sequence[Literal], values_by_count: Sequence[bool]
) -> Literal:
    """Return a literal that equals `values_by_count[n]` when n of `literals` are true.

    At the end of each run of true counts, a hidden gate subtracts the distance to the next run.
    """
    terms = [(literal, 1) for literal in literals]
    boundaries = np.flatnonzero(np.diff([False, *values_by_count, False])).tolist()
    run_starts = [*boundaries[::2], len(values_by_count)]
    run_stops = boundaries[1::2]
    inhibitors = [
        (circuit.add_threshold_gate(stop, terms), start - next_start)
        for (start, next_start), stop in zip(pairwise(run_starts), run_stops, strict=True)
    ]
    return circuit.add_threshold_gate(run_starts[0], terms + inhibitors)


def _build_fused_conjunction(circuit: Circuit, literals: list[Literal]) -> Literal:
    """Return the conjunction of `literals`, fused with the slowest gate among them if possible."""
    gate_literals = [
        literal
        for literal in literals
        if isinstance(literal.signal, int) and literal.signal != FALSE.signal
    ]
    if circuit.only_vetoes or not gate_literals:
        return circuit.add_and_gate(literals)
    slowest = min(gate_literals, key=lambda literal: circuit.get_delay_slack(literal.signal))
    gate = circuit.convert_to_gate(slowest)
    operand_weight = (
        -gate.min_inhibiting_weight
    )  # the gate's own inputs cannot outweigh a false operand
    if operand_weight > _MAX_FUSED_WEIGHT:
        return circuit.add_and_gate(literals)
    gate_terms = [(Literal(signal), weight) for signal, weight in gate.weights]
    operand_terms = [(literal, operand_weight) for literal in literals if literal != slowest]
    threshold = gate.threshold + operand_weight * len(operand_terms)
    return circuit.add_threshold_gate(threshold, gate_terms + operand_terms)


def _get_cube_literals(cube: Cube, inputs: Sequence[Literal]) -> list[Literal]:
    return [inputs[index] if value else ~inputs[index] for index, value in cube.items()]


def _iter_two_layer_circuits(
    circuit: Circuit, function: BooleanFunction, inputs: Sequence[Literal], max_cubes: int
) -> Iterator[Literal]:
    """Yield disjunctions of gates that each cover some of the true rows."""
    if (cubes := find_sum_of_products(function, max_cubes)) is None:
        return
    terms = [circuit.add_and_gate(_get_cube_literals(cube, inputs)) for cube in cubes]
    yield circuit.add_or_gate(terms)
    if function.input_count <= _MAX_MERGE_INPUTS and len(cubes) <= _MAX_MERGE_CUBES:
        groups = _merge_cubes_into_threshold_functions(cubes, function.input_count)
        gates = [_build_single_threshold_gate(circuit, group, inputs) for group in groups]
        terms = [gate for gate in gates if gate is not None]
        yield circuit.add_or_gate(terms)
    yield ~_build_fused_conjunction(circuit, [~term for term in terms])


def _merge_cubes_into_threshold_functions(
    cubes: list[Cube], input_count: int
) -> list[BooleanFunction]:
    """Add each cube to the first group whose union with it is still a threshold function."""
    groups: list[BooleanFunction] = []
    for cube in cubes:
        function = BooleanFunction.from_cube(cube, input_count)
        for index, group in enumerate(groups):
            union = BooleanFunction(group.bits | function.bits, input_count)
            if find_minimal_integer_weights(union):
                groups[index] = union
                break
        else:
            groups.append(function)
    return groups


def _build_variable_threshold_gate(
    circuit: Circuit, column: Booleans, variables: Sequence[Variable]
) -> Literal | None:
    """Return a gate on the inputs at t-1, whose threshold the earlier inputs select.

    An input at t-1 has time to reach only the output neuron, so its weight must be constant.
    """
    early_variables = [variable for variable in variables if circuit.get_delay_slack(variable) > 1]
    late_inputs = [Literal(variable) for variable in variables[len(early_variables) :]]
    if not late_inputs:
        return None
    cofactors, cofactor_indices = np.unique(
        column.reshape(2 ** len(early_variables), -1), axis=0, return_inverse=True
    )
    solution = find_minimal_integer_weights(*map(BooleanFunction.from_column, cofactors))
    if solution is None:
        return None
    row_thresholds = np.array(solution.thresholds)[cofactor_indices.ravel()]
    thresholds = sorted(set(solution.thresholds))
    terms = list(zip(late_inputs, solution.weights, strict=True))
    for lower, higher in pairwise(thresholds):
        summands = _build_summand_gates(circuit, row_thresholds <= lower, early_variables)
        terms += [(summand, higher - lower) for summand in summands]
    if circuit.only_vetoes:
        # `min_inhibiting_weight` assumes that all hidden gates can be on at once. So an input that
        # always makes the function false needs a weight that exceeds their total.
        veto_weight = -(sum(abs(weight) for _, weight in terms) + abs(thresholds[-1]) + 1)
        function = BooleanFunction.from_column(column)
        for index, (literal, weight) in enumerate(terms[: len(late_inputs)]):
            _, positive_cofactor = function.compute_cofactors(len(early_variables) + index)
            if weight < 0 and not positive_cofactor:
                terms[index] = literal, veto_weight
    return circuit.add_threshold_gate(thresholds[-1], terms)


def _build_summand_gates(
    circuit: Circuit, column: Booleans, variables: list[Variable]
) -> list[Literal]:
    """Return literals with a slack of at least 1 whose sum equals `column`."""
    literal = build_circuit_from_truth_column(circuit, column, variables, required_slack=1)
    if (
        literal is not None
        and (literal.positive or not circuit.only_vetoes)
        and circuit.get_delay_slack(literal.signal) >= 1
    ):
        return [literal]
    inputs = [Literal(variable) for variable in variables]
    return [
        circuit.convert_to_literal_without_veto(
            circuit.add_and_gate(_get_cube_literals(cube, inputs))
        )
        for cube in iter_disjoint_cubes(BooleanFunction.from_column(column))
    ]


@dataclass
class _OperatorChain:
    """Operands of one operator that have no gate yet, so that `a and b and c` becomes one gate."""

    start: int  # its first index in the formula's postfix
    operands: list[Literal]
    operator: str | None = None
    negated: bool = False


def build_circuit_from_formula(circuit: Circuit, formula: Formula) -> Literal:
    """Build a formula by its syntax, which works for any number of inputs."""
    stack: list[_OperatorChain] = []
    reused_literals = dict.fromkeys(formula.reused_indices, FALSE)
    for index, instruction in enumerate(formula.postfix):
        if isinstance(instruction, Variable):
            stack.append(_OperatorChain(index, [Literal(instruction)]))
        elif isinstance(instruction, Reuse):
            stack.append(_OperatorChain(index, [reused_literals[instruction.instruction_index]]))
        elif isinstance(instruction, bool):
            stack.append(_OperatorChain(index, [FALSE], negated=instruction))
        elif instruction == "not":
            stack[-1].negated ^= True
        else:
            right = stack.pop()
            left = stack.pop()
            operator, negate_left, negate_right, negate_result = _NORMAL_FORMS[instruction]
            merged = _OperatorChain(left.start, [], operator, negate_result)
            sides = (left, right.start, negate_left), (right, index, negate_right)
            for chain, stop, negate in sides:
                if chain.operator == operator and (chain.negated == negate or operator == "xor"):
                    merged.operands += chain.operands
                    merged.negated ^= chain.negated != negate
                else:
                    literal = _build_operator_chain_gates(circuit, chain, formula, stop)
                    merged.operands.append(~literal if negate else literal)
            stack.append(merged)
        if index in reused_literals:
            chain = stack.pop()
            reused_literals[index] = _build_operator_chain_gates(circuit, chain, formula, index + 1)
            stack.append(_OperatorChain(chain.start, [reused_literals[index]]))
    return _build_operator_chain_gates(circuit, stack.pop(), formula, len(formula.postfix))


def _build_operator_chain_gates(
    circuit: Circuit, chain: _OperatorChain, formula: Formula, stop: int
) -> Literal:
    """Return the literal for `chain`, which is `formula.postfix[chain.start : stop]`."""
    operands = chain.operands
    if chain.operator is None:
        return ~operands[0] if chain.negated else operands[0]
    if stop - chain.start <= _MAX_SINGLE_GATE_INSTRUCTIONS and not circuit.only_vetoes:
        subformula = Formula("", formula.postfix[chain.start : stop])
        variables = subformula.variables
        if len(variables) <= _MAX_SINGLE_GATE_INPUTS and not subformula.reused_indices:
            function = BooleanFunction.from_column(subformula.compute_truth_column(variables))
            if single_gate := _build_single_threshold_gate(
                circuit, function, list(map(Literal, variables))
            ):
                return single_gate
    if chain.operator == "xor":
        # Negating an operand only negates the result.
        negation_count = sum(not operand.positive for operand in operands) + chain.negated
        values_by_count = [(count + negation_count) % 2 == 1 for count in range(len(operands) + 1)]
        signals = [Literal(operand.signal) for operand in operands]
        return _build_symmetric_function_circuit(circuit, signals, values_by_count)
    if chain.negated and circuit.only_vetoes and not any(operand.positive for operand in operands):
        return circuit.add_or_gate([~operand for operand in operands])
    conjunction = _build_fused_conjunction(circuit, list(dict.fromkeys(operands)))
    return ~conjunction if chain.negated else conjunction
