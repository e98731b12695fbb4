"""The expectations of `[expect.value]`: parsing them, and reporting them in numbers."""

from collections.abc import Mapping

from neurosim.analysis.verification.row_claims import RangeClaim
from neurosim.analysis.verification.rows import Mismatch, Verdict, verify_truth_table_rows
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.logic.bus import Bus, format_grouped_values
from neurosim.logic.expression import Expression, parse_expression
from neurosim.reporting.formatting import format_truncated_list, truncate_text
from neurosim.scenario.buses import select_buses_within
from neurosim.scenario.report import Check, Witness, make_check_result
from neurosim.scenario.resolved import ResolvedScenario

_MAX_LISTED_INPUTS = 40


def parse_value_expectations(setup: ResolvedScenario) -> dict[str, Expression]:
    """Parse each entry of `expect.value`. A single node counts as a bus of one bit."""
    network = setup.network
    if not setup.expect.value:
        return {}
    operands: dict[str, Bus | Expression] = {**select_buses_within(setup.buses, network.inputs)}
    operands |= {name: Bus(name, (name,)) for name in network.inputs}
    expressions = {}
    for name, text in setup.expect.value.items():
        if name not in setup.buses and name not in network:
            with add_error_key("expect", "value"):
                raise make_unknown_name_error("bus or node", name, [*setup.buses, *network])
        with add_error_key("expect", "value", name):
            if reason := network.snapshot().unsteady_output_reason:
                raise InvalidValueError(
                    f"{reason}, so its output depends on time; "
                    "give the number at each tick, as in trace.s = [0, 1, 2]",
                    id="time_dependent_network",
                )
            target = setup.buses.get(name) or Bus(name, (name,))
            expressions[name] = parse_expression(text, target, operands)
            _require_value_fits_target(expressions[name], setup)
            operands.setdefault(name, expressions[name])
    return expressions


def _require_value_fits_target(expression: Expression, setup: ResolvedScenario) -> None:
    """Raise an error if some allowed row has a value that no network could put on the bus."""
    if not expression.dry_run.may_overflow:
        return
    claims = {"": RangeClaim(expression)}
    mismatch = verify_truth_table_rows(setup.network, claims, assume=setup.assume)[""].mismatch
    if mismatch is None:
        return
    value = expression.compute_row_value(_get_input_states(mismatch))
    operand_bits = {name for bus in expression.operands.values() for name in bus.bits}
    row = {name: levels[0] for name, levels in mismatch.inputs.items() if name in operand_bits}
    location = f" with {format_input_row(row, expression.operands)}" if row else ""
    target = expression.target
    remedy = "add a bit to the bus"
    if value < 0 and not target.is_signed:
        remedy = f"declare {target.name} = {{ bits = [...], signed = true }} under [buses]"
    raise InvalidValueError(
        f"the value is {value}{location}, but {target.describe_range()}. Should it wrap around? "
        f"If so, write wrap({_format_expression_text(expression)}); if not, {remedy}",
        id="value_out_of_range",
        value=value,
    )


def convert_value_verdict_to_check(
    setup: ResolvedScenario, expression: Expression, verdict: Verdict
) -> Check:
    """Return the check of one expression. A witness is the lowest bit that is wrong."""
    name = expression.target.name
    mismatch = verdict.mismatch
    if mismatch is None:
        detail = verdict.describe_without_mismatch(_format_expression_text(expression))
        return make_check_result(
            "value", verdict.passed, detail, name, exhaustive=verdict.exhaustive
        )
    target = expression.target
    expected = expression.compute_row_value(_get_input_states(mismatch))
    actual = target.decode_node_states(mismatch.on_states)
    row = {source: levels[0] for source, levels in mismatch.inputs.items()}
    detail = (
        f"{format_input_row(row, setup.buses) or 'no input'}: expected {expected}, got {actual}"
    )
    wrong_bits = [
        bit
        for position, bit in enumerate(reversed(target.bits))
        if (expected ^ actual) >> position & 1
    ]
    if wrong_bits and len(target.bits) > 1:
        detail += f" (wrong in {format_truncated_list(wrong_bits[::-1], 8)})"
    witness = Witness(wrong_bits[0], row) if wrong_bits else None
    return make_check_result(
        "value", False, detail, name, witness=witness, expected=expected, actual=actual
    )


def format_input_row(row: Mapping[str, float], buses: Mapping[str, Bus]) -> str:
    """Return text such as "a = 3, b = 5, carry = 1"."""
    return format_truncated_list(format_grouped_values(row, buses.values()), _MAX_LISTED_INPUTS)


def _get_input_states(mismatch: Mismatch) -> dict[str, bool]:
    return {name: levels[0] > 0 for name, levels in mismatch.inputs.items()}


def _format_expression_text(expression: Expression) -> str:
    return truncate_text(" ".join(expression.text.split()))
