"""The response of a scenario's network to one row that is held on its inputs."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from neurosim.logic.bus import Bus, format_grouped_values
from neurosim.model.labels import (
    Label,
    format_class_label,
    is_regression,
)
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.blocks import Block, Field, FieldList, Paragraph, Section
from neurosim.reporting.formatting import NumberFormatter, round_for_display
from neurosim.scenario.buses import select_buses_within
from neurosim.scenario.resolved import Case
from neurosim.simulation.simulation import Simulation

_MAX_EXPLAINED_NEURONS = 24  # of a larger network, only the outputs are listed


@dataclass(frozen=True, eq=False)
class HeldRowResponse:
    """A simulation of a constant row, at the tick at which it has reached every neuron."""

    title: str  # such as "a = 1, b = 0"
    simulation: Simulation
    predicted_labels: list[Label]  # one for each target column, if the network has classes
    buses: dict[str, Bus]

    @classmethod
    def from_case(
        cls,
        network: Network,
        case: Case,
        buses: dict[str, Bus],
        engine: str,
        on_progress: ProgressCallback | None = None,
    ) -> Self:
        """Simulate a case from `make_constant_input_case`. The network must have steady outputs."""
        simulation = Simulation(network.copy_if_stateful(), case.stimulus, engine)
        simulation.run(simulation.count_ticks_to_settle(), on_progress)
        labels = []
        if network.labels and not is_regression(network.labels):
            row = [simulation.values[name] for name in network.inputs]
            labels = np.ravel(network.copy_if_stateful().predict([row], engine)).tolist()
        return cls(case.title, simulation, labels, buses)

    def build_report_section(self, formatter: NumberFormatter) -> Section:
        """Return each neuron's arithmetic, then the outputs and any predicted class."""
        network = self.simulation.network
        blocks: list[Block] = []
        if len(network.neurons) <= _MAX_EXPLAINED_NEURONS:
            snapshot = network.snapshot()
            for name in snapshot.get_node_names(snapshot.topological_order):
                explanation = replace(self.simulation.explain(name), tick=None)
                blocks.append(Paragraph(explanation.format_with_causes(formatter)))
        values = self.simulation.values
        output_values = {name: values[name] for name in network.outputs}
        is_on = self._get_node_on_states()
        outputs = format_grouped_values(output_values, self.buses.values(), formatter, is_on)
        fields = [Field("Output", ", ".join(outputs))]
        if self.predicted_labels:
            fields.append(Field("Class", ", ".join(map(format_class_label, self.predicted_labels))))
        return Section(f"Response to {self.title}", [*blocks, FieldList(fields)])

    def serialize_values(self) -> dict[str, Any]:
        """Return the inputs, the outputs and any predicted class, for the JSON report."""
        network = self.simulation.network
        values = self.simulation.values
        fields: dict[str, Any] = {
            "inputs": {name: values[name] for name in network.inputs},
            "outputs": {name: round_for_display(values[name]) for name in network.outputs},
        }
        is_on = self._get_node_on_states()
        for key in "inputs", "outputs":
            for name, bus in select_buses_within(self.buses, fields[key]).items():
                fields[key][name] = bus.serialize_number(bus.decode_node_states(is_on))
        if self.predicted_labels:
            fields["classes"] = self.predicted_labels
        return fields

    def _get_node_on_states(self) -> dict[str, bool]:
        network = self.simulation.network
        values = self.simulation.values
        return {
            name: network[name].is_on(values[name]) for name in network.inputs + network.outputs
        }
