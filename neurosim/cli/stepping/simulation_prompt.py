"""Step through a simulation, tick by tick."""

import re

from neurosim.cli.console import print_message, show_progress
from neurosim.cli.stepping.prompt import (
    Prompt,
    make_no_earlier_step_error,
    parse_count,
    parse_float,
)
from neurosim.engines.history import Signal
from neurosim.errors import InvalidValueError
from neurosim.logic.bus import group_bits_into_buses
from neurosim.reporting.blocks import Block, Paragraph, Section
from neurosim.reporting.formatting import (
    NumberFormatter,
    format_count,
    format_number,
    format_truncated_list,
)
from neurosim.scenario.report_blocks import select_timing_diagram_nodes
from neurosim.scenario.resolved import Case, ResolvedScenario, count_ticks_to_simulate
from neurosim.simulation.explanation import Explanation
from neurosim.simulation.trace import MAX_DIAGRAM_NODES, build_latest_ticks_diagram
from neurosim.simulation.weight_changes import build_weight_change_paragraphs

_MAX_EXPLAINED_NEURONS = 8
_MIN_TIMEOUT_TICKS = 1000  # of `until`


class SimulationPrompt(Prompt):
    """The prompt whose step is one tick of a simulation."""

    def __init__(self, setup: ResolvedScenario, case: Case, formatter: NumberFormatter) -> None:
        self.simulation = case.create_simulation(setup.network.copy())
        super().__init__(self.simulation.network, formatter)
        self._buses = setup.buses
        self._last_tick = count_ticks_to_simulate(case, setup) - 1
        self.simulation.step()

    def build_state_report(self) -> list[Block]:
        simulation = self.simulation
        names = self._select_diagram_nodes()
        trace = simulation.trace
        trace.buses = self._buses
        blocks = build_latest_ticks_diagram(trace, names, self.formatter)
        if simulation.tick > 0:
            for name in self._select_explained_neurons():
                arithmetic = self.explain_neuron(name, 0).format_arithmetic(self.formatter)
                blocks.append(Paragraph(f"{name}: {arithmetic}"))
        blocks += build_weight_change_paragraphs(simulation.weight_changes, self.formatter)
        signals = format_truncated_list(map(_format_in_flight_signal, simulation.in_flight))
        blocks.append(Paragraph(f"in flight: {signals or 'nothing'}"))
        return [Section(f"tick {simulation.tick:,}", blocks)]

    def _select_diagram_nodes(self) -> list[str]:
        """Return every node of a small network; of a larger one, inputs and outputs first."""
        preferred = select_timing_diagram_nodes(self.network, self._buses)
        names = group_bits_into_buses(list(self.network), self._buses.values())
        return list(dict.fromkeys(preferred + names))[:MAX_DIAGRAM_NODES]

    def _select_explained_neurons(self) -> list[str]:
        """Return every neuron of a small network; of a larger one, outputs and changed neurons."""
        neurons = self.network.neurons
        snapshot = self.network.snapshot()
        if (updated_node := snapshot.select_updated_node(self.simulation.tick)) is not None:
            return [snapshot.names[updated_node]]  # the others have nothing to compute
        if len(neurons) <= _MAX_EXPLAINED_NEURONS:
            return neurons
        values = self.simulation.trace.array
        changed_nodes = (values[-1] != values[-2]).nonzero()[0]
        names = self.network.outputs[: _MAX_EXPLAINED_NEURONS // 2]
        names += snapshot.get_node_names(changed_nodes)
        return [name for name in dict.fromkeys(names) if name in neurons][:_MAX_EXPLAINED_NEURONS]

    def explain_neuron(self, name: str, depth: int | None) -> Explanation:
        return self.simulation.explain(name, depth)

    def set_input(self, name: str, text: str) -> None:
        if re.fullmatch(r"[01]{2,}|[01]+\.\.\.", text):
            self.simulation.set_input(name, text)
            effect = f"emits the bits {text}"
            if text.isdigit():
                effect += " and then 0"
        else:
            value = parse_float(text)
            self.simulation.set_input(name, value)
            effect = f"is held at {format_number(value)}"
        print_message(f"from tick {self.simulation.tick + 1:,}, {name} {effect}")

    def _go_to_tick(self, tick: int) -> None:
        if tick > self.simulation.tick:
            with show_progress() as on_progress:
                self.simulation.run(tick - self.simulation.tick, on_progress)
        self.simulation.goto(tick)
        self.print_state()

    def do_next(self, text: str) -> None:
        """next [N]: one tick on, or N"""
        self._go_to_tick(self.simulation.tick + parse_count(text))

    def do_back(self, text: str) -> None:
        """back [N]: one tick back, or N"""
        if self.simulation.tick == 0:
            raise make_no_earlier_step_error()
        self._go_to_tick(max(self.simulation.tick - parse_count(text), 0))

    def do_goto(self, text: str) -> None:
        """goto TICK: straight to that tick"""
        if not text:
            raise InvalidValueError("goto requires a tick, as in goto 3")
        self._go_to_tick(parse_count(text))

    def do_until(self, text: str) -> None:
        """until NAME: on until that neuron fires"""
        names = self.split_arguments(text.removesuffix(" fires")) or self.network.outputs
        if len(names) != 1:
            raise InvalidValueError("until requires one neuron, as in until NAME")
        start_tick = self.simulation.tick
        timeout_ticks = max(_MIN_TIMEOUT_TICKS, self.simulation.count_ticks_to_settle())
        if self.simulation.until(names[0], timeout_ticks):
            self.print_state()
        else:
            self.simulation.goto(start_tick)
            print_message(
                f"{names[0]} does not fire in the next {format_count(timeout_ticks, 'tick')}; "
                f"still at tick {start_tick:,}"
            )

    def do_run(self, text: str) -> None:
        """run: on to the end of the scenario; from there, until the stimulus has passed"""
        if self.simulation.tick < self._last_tick:
            self._go_to_tick(self._last_tick)
        else:
            self._go_to_tick(self.simulation.tick + self.simulation.count_ticks_to_settle())

    def do_set(self, text: str) -> None:
        """set NAME 1, set FROM TO 2: an input (held, or bits like 101) or a threshold; a weight"""
        super().do_set(text)  # overridden for its help text


def _format_in_flight_signal(signal: Signal) -> str:
    value = "veto" if signal.veto else format_number(signal.term)
    return f"{signal.source} → {signal.target} ({value}, due at {signal.arrives})"
