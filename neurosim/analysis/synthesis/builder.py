"""Choosing a circuit for each output, scheduling the gates, and verifying the network."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from neurosim import limits
from neurosim.analysis.synthesis.circuit import Circuit, Gate, Schedule
from neurosim.analysis.synthesis.dont_cares import list_truth_column_completions
from neurosim.analysis.synthesis.input_files import TruthColumns, read_synthesis_file
from neurosim.analysis.synthesis.recognizer import RECOGNIZER_LAG, Recognizer
from neurosim.analysis.synthesis.spec import Logic, SynthesisSpec, parse_synthesis_spec
from neurosim.analysis.synthesis.strategies import (
    MAX_COMPLETE_INPUTS,
    MAX_CUBES,
    build_circuit_from_formula,
    build_circuit_from_truth_column,
    select_cheapest_circuit,
)
from neurosim.analysis.verification.in_time import verify_against_temporal_formula
from neurosim.analysis.verification.row_claims import LogicClaim
from neurosim.analysis.verification.rows import Verdict, verify_truth_table_rows
from neurosim.analysis.verification.state_search import verify_against_automaton
from neurosim.errors import InvalidValueError, StateError, add_error_key, add_error_path
from neurosim.logic.formula import Formula, TruthColumn, Variable
from neurosim.logic.regex import compile_regex, infer_regex_inputs
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.reporting.messages import Setting
from neurosim.validation import check_choice, to_name_list

STYLES = ("weighted", "1943")
MAX_NEURONS = 10_000
MAX_SYNAPSES = 200_000


@dataclass(frozen=True)
class Synthesis:
    """A synthesized network, with its specification and its verification results."""

    network: Network
    logic: dict[str, str]  # what each output computes
    delay: int | None  # of every path; None for temporal formulas and automata
    verdicts: dict[str, Verdict]  # by output
    recognizer: Recognizer | None = None  # if it was built from an automaton
    regex: str | None = None
    subformulas: dict[str, str] = field(default_factory=dict)  # those that `logic` uses


def synthesize(
    logic: Logic | None = None,
    style: str | int = "weighted",
    inputs: Sequence[str] | None = None,
    *,
    regex: str | None = None,
    table: str | PathLike[str] | None = None,
) -> Network:
    """Build and verify a network for formulas, a regular expression or a table.

    Exactly one of `logic`, `regex` and `table` is required.

    Parameters
    ----------
    logic : str, list of str or dict of str, optional
        A formula such as "a xor b", or a truth column such as "0110", with - for a don't-care. For
        several outputs, a dict of them by output name, or statements such as "sum = a xor b".
        A statement such as "let p = a xor b" names a subformula.
    style : {"weighted", "1943"}, default "weighted"
        "1943" uses only vetoes, and synapses of weight 1 and delay 1.
    inputs : list of str, optional
        The names and the order of the inputs. By default they are inferred.
    regex : str, optional
        A regular expression such as "(0|1)*100".
    table : path, optional
        A truth table, a transition table or a JFLAP file.

    Returns
    -------
    Network

    Examples
    --------
    >>> import neurosim as ns
    >>> network = ns.synthesize({"sum": "a xor b", "carry": "a and b"})
    >>> network.inputs, network.outputs
    (['a', 'b'], ['sum', 'carry'])
    """
    return run_synthesis(logic, style, inputs, regex=regex, table=table).network


def run_synthesis(
    logic: Logic | None = None,
    style: str | int = "weighted",
    inputs: Sequence[str] | None = None,
    on_progress: ProgressCallback | None = None,
    *,
    regex: str | None = None,
    table: str | PathLike[str] | None = None,
) -> Synthesis:
    """Like `synthesize`, but return the delay and the verdicts as well as the network."""
    with add_error_key("style"):
        only_vetoes = check_choice(str(style), STYLES) == "1943"
    source_count = sum(source is not None for source in (logic, regex, table))
    if source_count != 1:
        raise InvalidValueError(
            t"synthesis requires exactly one source, got {source_count}: "
            t'formulas such as "a xor b", a table file, or {Setting("regex")}'
        )
    names = None if inputs is None else list(map(str, to_name_list(inputs)))
    if logic is not None:
        return _synthesize_from_logic(logic, names, only_vetoes, on_progress)
    if regex is not None:
        return _synthesize_from_regex(regex, names, only_vetoes, on_progress)
    assert table is not None
    with add_error_path(Path(table)):
        return _synthesize_from_file(Path(table), names, only_vetoes, on_progress)


def _synthesize_from_regex(
    regex: str, inputs: list[str] | None, only_vetoes: bool, on_progress: ProgressCallback | None
) -> Synthesis:
    with add_error_key("regex"):
        automaton = compile_regex(regex, infer_regex_inputs(regex) if inputs is None else inputs)
        if not automaton.accepting.any():
            raise InvalidValueError(
                f"no word of {format_truncated_list(automaton.symbols)} matches it"
            )
    recognizer = Recognizer.from_automaton(automaton)
    return replace(_synthesize_recognizer(recognizer, regex, only_vetoes, on_progress), regex=regex)


def _synthesize_from_file(
    path: Path, inputs: list[str] | None, only_vetoes: bool, on_progress: ProgressCallback | None
) -> Synthesis:
    notes: list[str] = []
    content = read_synthesis_file(path, notes)
    if not isinstance(content, TruthColumns):
        recognizer = Recognizer.from_state_machine(content, inputs, notes)
        synthesis = _synthesize_recognizer(recognizer, path.name, only_vetoes, on_progress)
    elif inputs in (None, content.inputs):
        synthesis = _synthesize_from_logic(
            content.columns, content.inputs, only_vetoes, on_progress
        )
    else:
        raise InvalidValueError(
            t"the truth table names its inputs ({format_truncated_list(content.inputs)}); "
            t"omit {Setting('inputs')}"
        )
    synthesis.network.notes += notes
    return synthesis


def _synthesize_recognizer(
    recognizer: Recognizer, source: str, only_vetoes: bool, on_progress: ProgressCallback | None
) -> Synthesis:
    _check_network_size(len(recognizer.find_live_transitions()) + 2, 0)
    network = recognizer.build_network(only_vetoes)
    _check_network_size(len(network.neurons), len(network.synapses))
    verdicts = {
        name: verify_against_automaton(
            network.snapshot(), name, automaton, RECOGNIZER_LAG, on_progress=on_progress
        )
        for name, automaton in zip(network.outputs, recognizer.list_output_automata(), strict=True)
    }
    logic = dict.fromkeys(network.outputs, source)
    return Synthesis(network, logic, None, _require_verification_passed(verdicts), recognizer)


def _synthesize_from_logic(
    logic: Logic, inputs: list[str] | None, only_vetoes: bool, on_progress: ProgressCallback | None
) -> Synthesis:
    spec = parse_synthesis_spec(logic, inputs)
    circuit = Circuit(only_vetoes)
    gates = {}
    for name, claim in spec.claims.items():
        key = [name] if len(spec.claims) > 1 else []
        with add_error_key(*key):
            gates[name] = _build_output_gate(circuit, claim, spec)
        if on_progress:
            on_progress(len(gates), len(spec.claims), "outputs")
    if spec.is_temporal:
        delay = 0
    else:
        delay = max(1, *(-circuit.compute_gate_slack(gate) for gate in gates.values()))
    schedule = Schedule(circuit, gates, delay)
    _check_network_size(*schedule.compute_network_size())
    network = schedule.build_network(spec.inputs, spec.subformula_texts)
    verdicts = _require_verification_passed(_verify_synthesized_network(network, spec, on_progress))
    return Synthesis(
        network, spec.texts, delay or None, verdicts, subformulas=spec.subformula_texts
    )


def _build_output_gate(circuit: Circuit, claim: Formula | TruthColumn, spec: SynthesisSpec) -> Gate:
    required_slack = 0 if spec.is_temporal else None
    if isinstance(claim, Formula):
        variables = sorted(claim.variables, key=lambda variable: -circuit.get_delay_slack(variable))
        as_written = build_circuit_from_formula(circuit, claim)
        if len(variables) <= limits.MAX_TRUTH_TABLE_INPUTS:
            column = claim.compute_truth_column(variables)
            best = build_circuit_from_truth_column(
                circuit, column, variables, required_slack, [as_written]
            )
        else:
            best = as_written
    else:
        variables = list(map(Variable, spec.inputs))
        candidates = [
            build_circuit_from_truth_column(circuit, column, variables, required_slack)
            for column in list_truth_column_completions(claim)
        ]
        best = select_cheapest_circuit(circuit, list(filter(None, candidates)))
    if best is None:
        raise InvalidValueError(
            f"no network of up to {MAX_CUBES:,} neurons was found for this truth column; "
            "give a formula for it",
            id="network_too_large",
        )
    gate = circuit.convert_to_gate(best)
    slack = circuit.compute_gate_slack(gate)
    if spec.is_temporal and slack < 0:
        raise _make_insufficient_lag_error(circuit, variables, -slack)
    return gate


def _check_network_size(neuron_count: int, synapse_count: int) -> None:
    if neuron_count > MAX_NEURONS or synapse_count > MAX_SYNAPSES:
        size = format_count(neuron_count, "neuron")
        if synapse_count:
            size += f" and {format_count(synapse_count, 'synapse')}"
        raise InvalidValueError(
            f"the network would have {size}; synthesis is limited to {MAX_NEURONS:,} neurons "
            f"and {MAX_SYNAPSES:,} synapses",
            id="network_too_large",
            neuron_count=neuron_count,
        )


def _make_insufficient_lag_error(
    circuit: Circuit, variables: list[Variable], missing_ticks: int
) -> InvalidValueError:
    min_lag = min(map(circuit.get_delay_slack, variables))
    if len(variables) <= MAX_COMPLETE_INPUTS and min_lag == 1:
        names = format_truncated_list(f"{name}[t-1]" for name, lag in variables if lag == 1)
        neuron = "neuron of unit synapses and vetoes" if circuit.only_vetoes else "neuron"
        reason = (
            f"there is time for {names} to cross one synapse only, and no single {neuron} "
            "computes the required function of them"
        )
    else:
        reason = "no network was found that is shallow enough"
    return InvalidValueError(
        f"the formula needs more layers than its delays allow: {reason}; "
        f"look {format_count(missing_ticks, 'tick')} further back for every name",
        id="insufficient_lag",
        missing_ticks=missing_ticks,
    )


def _verify_synthesized_network(
    network: Network, spec: SynthesisSpec, on_progress: ProgressCallback | None
) -> dict[str, Verdict]:
    if not spec.is_temporal:
        claims = {name: LogicClaim(name, logic) for name, logic in spec.claims.items()}
        return verify_truth_table_rows(network, claims, on_progress=on_progress)
    return {
        name: verify_against_temporal_formula(
            network.snapshot(), name, claim, on_progress=on_progress
        )
        for name, claim in spec.claims.items()
        if isinstance(claim, Formula)
    }


def _require_verification_passed(verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
    for name, verdict in verdicts.items():
        if verdict.mismatch:
            raise StateError(
                f"the network synthesized for {name!r} failed verification; "
                "this is a bug in neurosim, so please report it with the specification",
                id="synthesis_failed_verification",
                name=name,
            )
    return verdicts
