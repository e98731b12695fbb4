"""Parse and validate a scenario's expectations and cases. The network is only read."""

from collections.abc import Iterable, Mapping
from typing import get_args

import numpy as np

from neurosim import limits
from neurosim.analysis.verification.rows import check_claim_fits_network
from neurosim.data import Dataset
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.logic.assumption import Assumption
from neurosim.logic.automaton import Automaton
from neurosim.logic.formula import Formula, TruthColumn, Variable
from neurosim.logic.parser import parse_formula_or_truth_column, parse_named_subformulas
from neurosim.logic.regex import compile_regex
from neurosim.model.activations import ACTIVATIONS
from neurosim.model.labels import is_regression
from neurosim.model.stimulus import Pattern, compute_common_period, parse_stimulus_pattern
from neurosim.network import Network
from neurosim.scenario.buses import expand_bus_patterns, select_buses_within
from neurosim.scenario.memory import parse_expected_recall, parse_initial_outputs
from neurosim.scenario.resolved import Case, ResolvedScenario
from neurosim.scenario.schema import CaseSpec, ExpectSpec, PatternSpec, ScenarioSpec
from neurosim.strict_model import Key
from neurosim.validation import check_choice, check_integer, to_name_list

_MAX_LAG = 100
_MAX_VALIDATED_PERIOD = 100_000  # ticks of repeating stimuli that are tested against an assumption


def parse_assumption(expect: ExpectSpec, network: Network) -> Assumption:
    """Parse `expect.assume`. Without that key, every row satisfies the result."""
    with add_error_key("expect", "assume"):
        return Assumption.from_text(expect.assume, network.inputs)


def parse_logic_expectations(
    expect: ExpectSpec, network: Network
) -> dict[str, Formula | TruthColumn]:
    """Parse each entry of `expect.logic` to a formula or a truth column."""
    node_names = list(network)
    with add_error_key("expect", "logic"):
        _require_known_names(expect.logic, "node", node_names)
    with add_error_key("expect", "let"):
        subformulas = parse_named_subformulas(expect.let, node_names)
    claims = {}
    for name, text in expect.logic.items():
        with add_error_key("expect", "logic", name):
            claim = parse_formula_or_truth_column(text, node_names, subformulas)
            check_claim_fits_network(network, claim)
            if isinstance(claim, Formula) and Variable(name, 0) in claim.variables:
                raise InvalidValueError(
                    f"the formula of {name}[t] refers to itself; use {name}[t-1] or older"
                )
        claims[name] = claim
    return claims


def compile_expected_regexes(
    expect: ExpectSpec, network: Network, assumption: Assumption
) -> dict[str, Automaton]:
    """Compile each regular expression of `expect.accepts`."""
    with add_error_key("expect", "accepts"):
        _require_known_names(expect.accepts, "neuron", network.neurons)
    automata = {}
    for name, regex in expect.accepts.items():
        with add_error_key("expect", "accepts", name):
            automata[name] = compile_regex(regex, network.inputs)
            automata[name].restrict_assumption_to_symbols(
                assumption
            )  # raises if it excludes every symbol
    return automata


def parse_allowed_lags(expect: ExpectSpec) -> range:
    """Return the lags that `expect.lag` allows. The default is 0 only."""
    bounds = expect.lag if isinstance(expect.lag, list) else [expect.lag or 0] * 2
    if len(bounds) != 2 or not bounds[0] <= bounds[1] <= _MAX_LAG:
        with add_error_key("expect", "lag"):
            raise InvalidValueError(
                f"must be a number or [minimum, maximum], such as [0, 3], up to {_MAX_LAG}; "
                f"got {expect.lag}"
            )
    return range(bounds[0], bounds[1] + 1)


def parse_simulation_cases(spec: ScenarioSpec, setup: ResolvedScenario) -> list[Case]:
    """Return a case for the top-level stimulus, if there is one, and one for each `[[case]]`."""
    cases = []
    top_level = CaseSpec.model_construct(
        stimulus=spec.stimulus,
        ticks=spec.ticks,
        initial=spec.initial,
        trace=spec.expect.trace,
        recall=spec.expect.recall,
        min_overlap=spec.expect.min_overlap,
    )
    if vars(top_level) != vars(CaseSpec()):
        cases.append(_parse_simulation_case(top_level, "", (), setup))
    for number, case in enumerate(spec.case, start=1):
        title = case.title or f"case {number}"
        cases.append(_parse_simulation_case(case, title, ("case", str(number)), setup))
    return cases


def _parse_simulation_case(spec: CaseSpec, title: str, key: Key, setup: ResolvedScenario) -> Case:
    """`key` is empty for the top-level case, whose trace is under `[expect]`."""
    network = setup.network
    assumption = setup.assume
    trace_table = key or ("expect",)
    with add_error_key(*key, "stimulus"):
        input_buses = select_buses_within(setup.buses, network.inputs)
        _require_known_names(spec.stimulus, "input", [*input_buses, *network.inputs])
        off = setup.off_level if input_buses else 0
        stimulus_specs = expand_bus_patterns(spec.stimulus, input_buses, off)
        stimulus = _parse_signal_patterns(stimulus_specs)
    if spec.ticks is not None:
        with add_error_key(*key, "ticks"):
            check_integer(spec.ticks, 1, limits.MAX_TICKS)
    with add_error_key(*trace_table, "trace"):
        _require_known_names(spec.trace, "node", [*setup.buses, *network])
        expected = _parse_signal_patterns(expand_bus_patterns(spec.trace, setup.buses))
        for name in spec.trace:
            node = setup.buses[name].bits[0] if name in setup.buses else name
            with add_error_key(name):
                _validate_trace_length(len(expected[node].values), spec.ticks)
    if assumption.text:
        patterns = [stimulus.get(name, parse_stimulus_pattern("")) for name in network.inputs]
        with add_error_key(*key, "stimulus"):
            _validate_stimulus_meets_assumption(patterns, spec.ticks, assumption)
    with add_error_key(*key, "initial"):
        initial = parse_initial_outputs(spec.initial, network)
    with add_error_key(*trace_table):
        recall = parse_expected_recall(spec.recall, spec.min_overlap, network)
    buses = tuple(setup.buses[name] for name in spec.trace if name in setup.buses)
    return Case(title, stimulus_specs, spec.ticks, expected, trace_table, initial, recall, buses)


def _parse_signal_patterns(specs: Mapping[str, PatternSpec]) -> dict[str, Pattern]:
    patterns = {}
    for name, spec in specs.items():
        with add_error_key(name):
            patterns[name] = parse_stimulus_pattern(spec)
    return patterns


def _validate_trace_length(length: int, ticks: int | None) -> None:
    if length == 0:
        raise InvalidValueError("the trace is empty, so there is nothing to check")
    if ticks is not None and length > ticks:
        raise InvalidValueError(
            f"the trace has {length} ticks, but the run has only {ticks}; increase ticks"
        )


def _validate_stimulus_meets_assumption(
    patterns: list[Pattern], ticks: int | None, assumption: Assumption
) -> None:
    """Require `assumption` on the ticks that are written or held, and not on the zeros after."""
    tick_count = max((len(pattern.values) for pattern in patterns), default=0)
    if any(pattern.period for pattern in patterns):
        tick_count += min(compute_common_period(patterns), _MAX_VALIDATED_PERIOD)
    tick_count = min(tick_count, ticks or limits.MAX_TICKS)
    columns = np.array([pattern.get_values(0, tick_count) for pattern in patterns])
    is_allowed = assumption.is_satisfied_by(columns.reshape(len(patterns), tick_count).T)
    if not is_allowed.all():
        raise assumption.make_violation_error(f"tick {is_allowed.argmin():,}")


def validate_expectations(spec: ScenarioSpec, resolved: ResolvedScenario) -> None:
    """Raise an error for an expectation that could not be checked, or would have no effect."""
    with add_error_key("expect"):
        _validate_expectation_prerequisites(spec, resolved)
        _validate_names_in_expectations(spec.expect, resolved.network)
        _require_traces_extend_to_start_tick(resolved)
    if spec.initial is not None and (resolved.temporal_formulas or resolved.accepts):
        with add_error_key("initial"):
            raise InvalidValueError(
                "it starts one run, but accepts and formulas such as a[t-1] are checked from each "
                "neuron's own initial; set initial on the neurons, or move it into a [[case]]",
                id="ambiguous_initial_state",
            )
    data = resolved.data
    if data and resolved.assume.text:
        with add_error_key("data"):
            _validate_dataset_meets_assumption(data, resolved.assume)
        if data.test:
            with add_error_key("data", "test"):
                _validate_dataset_meets_assumption(data.test, resolved.assume)


def _validate_expectation_prerequisites(spec: ScenarioSpec, resolved: ResolvedScenario) -> None:
    data = resolved.data
    has_classes = data and not is_regression(resolved.network.labels)
    has_trace = any(case.expected for case in resolved.cases)
    # For each key: whether the scenario has what the key requires, and a description of that.
    requirements = {
        "outcome": (resolved.options, "[data] and [train]"),
        "epochs": (resolved.options, "[data] and [train]"),
        "updates": (resolved.options, "[data] and [train]"),
        "loss": (data, "[data]"),
        "accuracy": (has_classes, "[data] of classes"),
        "separable": (has_classes, "[data] of classes"),
        "test_accuracy": (
            has_classes and data and data.test,
            "held-out rows of classes, such as data.test = 0.25",
        ),
        "lag": (
            has_trace or resolved.claims or resolved.expressions or resolved.accepts,
            "[expect.logic], value, accepts or a trace",
        ),
        "from_tick": (
            has_trace or resolved.temporal_formulas or resolved.accepts,
            "a trace, accepts or a formula such as a[t-1]",
        ),
        "let": (resolved.claims, "[expect.logic]"),
        "false": (
            spec.uses_false_input_value,
            "[expect.logic], value, accepts, data.logic or data.pictures",
        ),
    }
    for key, (is_met, requirement) in requirements.items():
        if getattr(spec.expect, key) not in (None, {}) and not is_met:
            with add_error_key(key):
                raise InvalidValueError(
                    f"there is nothing to check: it requires {requirement}",
                    id="unused_expectation",
                )


def _validate_names_in_expectations(expect: ExpectSpec, network: Network) -> None:
    """Validate the outcome, and the names of activations, outputs and synapses."""
    if expect.outcome is not None:
        from neurosim.training.state import Outcome

        with add_error_key("outcome"):
            check_choice(expect.outcome, get_args(Outcome))
    with add_error_key("activations"):
        for name in to_name_list(expect.activations or []):
            check_choice(name, ACTIVATIONS)
    if isinstance(expect.separable, dict):
        with add_error_key("separable"):
            _require_known_names(expect.separable, "output", network.outputs)
    with add_error_key("weights"):
        _require_known_names(expect.weights, "neuron", network.neurons)
        for name, weights in expect.weights.items():
            sources = [synapse.source for synapse in network.incoming(name)]
            with add_error_key(name):
                _require_known_names(weights, "synapse from", [*sources, "threshold", "bias"])


def _require_known_names(names: Iterable[str], kind: str, known_names: list[str]) -> None:
    known = set(known_names)
    for name in names:
        if name not in known:
            raise make_unknown_name_error(kind, name, known_names)


def _require_traces_extend_to_start_tick(resolved: ResolvedScenario) -> None:
    from_tick = resolved.expect.from_tick or 0
    for case in resolved.cases:
        for name in case.expected:
            tick_count = case.count_expected_ticks(name)
            if tick_count is not None and tick_count <= from_tick:
                with add_error_key("from_tick"):
                    raise InvalidValueError(
                        f"a trace ends at tick {tick_count - 1}, before tick {from_tick}, "
                        "so none of it is checked"
                    )


def _validate_dataset_meets_assumption(data: Dataset, assumption: Assumption) -> None:
    is_allowed = assumption.is_satisfied_by(data.X)
    if not is_allowed.all():
        row = data.get_source_row(int(is_allowed.argmin()))
        raise assumption.make_violation_error(f"row {row + 1:,}")
