"""A scenario that is ready to run, and its cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from neurosim.data import Dataset
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.logic.assumption import Assumption
from neurosim.logic.automaton import Automaton
from neurosim.logic.bus import Bus, format_grouped_values
from neurosim.logic.expression import Expression
from neurosim.logic.formula import Formula, TruthColumn
from neurosim.memory.recall import Recall, run_recall
from neurosim.model.stimulus import Pattern
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_truncated_list
from neurosim.scenario.buses import expand_bus_numbers, select_buses_within
from neurosim.scenario.memory import ExpectedRecall
from neurosim.scenario.schema import ExpectSpec, PatternSpec
from neurosim.simulation.simulation import Simulation
from neurosim.simulation.trace import MAX_DIAGRAM_TICKS, Trace
from neurosim.strict_model import Key
from neurosim.training.options import Options

if TYPE_CHECKING:
    from neurosim.training.training import Training

_MIN_FREE_RUN_TICKS = 16


@dataclass(frozen=True)
class Case:
    """One simulation: a stimulus, and the traces that are expected, by node."""

    title: str  # empty for the top-level stimulus
    stimulus: dict[str, PatternSpec]
    ticks: int | None
    expected: dict[str, Pattern]
    key: Key = ("expect",)  # the table that holds its `trace`
    initial: Mapping[str, float] = field(default_factory=dict)  # outputs at tick 0, by neuron
    recall: ExpectedRecall | None = None
    expected_buses: tuple[Bus, ...] = ()  # those whose numbers gave some of `expected`
    recorded_trace: Trace | None = None  # of a run that a user made; the page replays it

    def create_simulation(self, network: Network, engine: str = "auto") -> Simulation:
        """Return a simulation of `network` with this case's stimulus and initial outputs.

        If a run would change the network, the simulation has a copy.
        """
        return Simulation(network.copy_if_stateful(), self.stimulus, engine, self.initial or None)

    def count_expected_ticks(self, name: str) -> int | None:
        """Return the length of the expected trace of node `name`, or None if it has no end."""
        pattern = self.expected[name]
        return self.ticks if pattern.period else len(pattern.values)


class CaseRun(NamedTuple):
    """A case with its simulated trace."""

    case: Case
    trace: Trace


@dataclass(frozen=True, eq=False)
class ResolvedScenario:
    """A scenario whose network is built, data loaded and expectations parsed. Nothing has run."""

    title: str
    task: str
    network: Network  # before training
    is_built_from_data: bool  # False if the neurons were written or supplied
    data: Dataset | None  # its columns are the network's inputs
    options: Options | None  # None if there is no training
    expect: ExpectSpec
    assume: Assumption  # `expect.assume`
    claims: dict[str, Formula | TruthColumn]  # `expect.logic`: formulas and truth columns, by node
    lags: range  # `expect.lag`
    accepts: dict[str, Automaton]  # `expect.accepts`
    buses: dict[str, Bus]
    expressions: dict[str, Expression]  # `expect.value`, by bus or node
    cases: list[Case]

    @property
    def off_level(self) -> int:
        """The value of a false input: `expect.false`, else that of the data or the network."""
        if self.expect.false is not None:
            return self.expect.false
        minimum = self.data.X.min() if self.data and self.has_boolean_inputs else 1
        return int(minimum) if minimum < 1 else self.network.snapshot().off_level

    @property
    def runs_until_settled(self) -> bool:
        """Whether each case is a recall: it runs until it settles, and its end is reported."""
        network = self.network
        has_expected_recall = any(case.recall for case in self.cases)
        snapshot = network.snapshot()
        can_settle = (
            network.memory or snapshot.retained_output_reason
        ) and not snapshot.is_stateful
        return bool(has_expected_recall or can_settle)

    @property
    def has_boolean_inputs(self) -> bool:
        """Whether the data, if there is any, holds only true and false."""
        if self.data is None:
            return True
        rows = self.data.X
        return any(np.all((rows == 1) | (rows == off_level)) for off_level in (0, -1))

    @property
    def temporal_formulas(self) -> dict[str, Formula]:
        """The claims whose variables have ticks, such as `a[t-1]`."""
        return {
            name: claim
            for name, claim in self.claims.items()
            if isinstance(claim, Formula) and claim.is_temporal
        }

    @property
    def top_level_stimulus(self) -> dict[str, PatternSpec]:
        """The table `[stimulus]`, with a pattern for each bit of a bus."""
        return next((case.stimulus for case in self.cases if not case.title), {})

    @property
    def is_combinational(self) -> bool:
        """Whether behavior is expected in each row, and none is expected in time."""
        has_trace = any(case.expected for case in self.cases)
        is_timed = has_trace or self.temporal_formulas or self.accepts
        return bool(self.claims or self.expressions) and not is_timed

    def with_trained_network(self, network: Network) -> ResolvedScenario:
        """Return a copy that simulates `network`, with the same cases and no data or training."""
        expect = self.expect.model_copy(update={"false": self.off_level})
        return replace(self, network=network, data=None, options=None, expect=expect)

    def create_training(self, engine: str = "auto") -> Training:
        """Return a training of a copy of the network, before its first step."""
        from neurosim.training.training import Training  # a scenario with no data never needs it

        assert self.data and self.options
        data = self.data
        test = (data.test.X, data.test.y) if data.test else None
        return Training.from_validated(
            self.network.copy(), data.X, data.y, self.options, engine, test
        )


def list_simulation_cases(setup: ResolvedScenario) -> list[Case]:
    """Return the scenario's cases. With no inputs and no memory, there is always one."""
    network = setup.network
    if setup.cases or network.inputs or not network.neurons or network.memory:
        return setup.cases
    if setup.runs_until_settled:
        return [Case("", {}, None, {})]
    return [Case("", {}, count_free_run_ticks(network), {})]


def count_free_run_ticks(network: Network) -> int:
    """Return the ticks of two passes around every loop, as far as a timing diagram shows them."""
    return min(max(2 * network.snapshot().max_latency + 1, _MIN_FREE_RUN_TICKS), MAX_DIAGRAM_TICKS)


def count_ticks_to_simulate(case: Case, setup: ResolvedScenario) -> int:
    """Return the ticks to simulate: until the stimulus has passed and all traces are checked."""
    if setup.runs_until_settled and not case.ticks:
        return run_case_as_recall(case, setup, setup.network.copy()).trace.ticks
    ticks = case.ticks or case.create_simulation(setup.network).count_ticks_to_settle()
    return max(ticks, count_expected_trace_ticks(case, setup))


def run_case_as_recall(
    case: Case,
    setup: ResolvedScenario,
    network: Network,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
) -> Recall:
    """Simulate `network` for the case's `ticks`, or else until it settles."""
    min_ticks = count_expected_trace_ticks(case, setup)
    ticks = case.ticks and max(case.ticks, min_ticks)
    return run_recall(case.create_simulation(network, engine), ticks, on_progress, min_ticks)


def count_expected_trace_ticks(case: Case, setup: ResolvedScenario) -> int:
    """Return the ticks that the expected traces cover at the largest lag."""
    lengths = (len(pattern.values) + setup.lags[-1] for pattern in case.expected.values())
    return max(lengths, default=0)


def make_constant_input_case(setup: ResolvedScenario, row: Mapping[str, float]) -> Case:
    """Return a case that holds `row` on the inputs. An input that `row` omits is false.

    `row` may give a number for a bus.
    """
    values = dict.fromkeys(setup.network.inputs, float(setup.off_level))
    if not isinstance(row, Mapping):
        raise InvalidValueError(
            'row must give the inputs by name, such as {"a": 1, "b": 0}, '
            f"got {type(row).__name__}"
        )
    buses = select_buses_within(setup.buses, values)
    for name in row:
        if name not in values and name not in buses:
            raise make_unknown_name_error("input", name, [*buses, *values])
    values |= expand_bus_numbers(row, buses, setup.off_level)
    # A bit that is neither true nor false is shown as it is.
    boolean_inputs = [name for name, value in values.items() if value in (1, setup.off_level)]
    shown_buses = select_buses_within(buses, boolean_inputs).values()
    title = format_truncated_list(format_grouped_values(values, shown_buses), 6)
    if not setup.assume.is_satisfied_by(np.array([list(values.values())])).all():
        raise setup.assume.make_violation_error(f"the row {title}")
    return Case(title, {name: [value, "..."] for name, value in values.items()}, None, {})
