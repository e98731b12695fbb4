"""Buses on the page: their numbers in the truth table and at each tick.

Numbers are sent as text, since JavaScript would round those of more than 53 bits.
"""

from collections.abc import Mapping

import numpy as np

from neurosim.arrays import Booleans
from neurosim.editor.protocol.records import BusRecord, ExpectedValue, OutputCell
from neurosim.logic.bus import Bus
from neurosim.logic.formula import TruthColumn
from neurosim.reporting.formatting import truncate_name
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.simulation.trace import Trace

DONT_CARE: ExpectedValue = ("-", None)
_MAX_BUSES = 12


def serialize_bus_ticks(setup: ResolvedScenario, trace: Trace, tick_count: int) -> list[BusRecord]:
    """Return the number on each bus at the first `tick_count` ticks of `trace`."""
    trace.buses = setup.buses
    inputs = set(setup.network.inputs)
    return [
        {
            "name": name,
            "label": truncate_name(name),
            "isInput": inputs.issuperset(bus.bits),
            "numbers": list(map(str, trace.read_bus(name)[:tick_count])),
        }
        for name, bus in list(setup.buses.items())[:_MAX_BUSES]
    ]


def serialize_bus_column(
    bus: Bus, on_states: Mapping[str, Booleans], expected_states: Mapping[str, TruthColumn]
) -> list[OutputCell]:
    """Return a bus's cell in each row. It has a goal if each of its bits has one."""
    numbers = bus.decode_bit_rows(np.column_stack([on_states[bit] for bit in bus.bits]))
    cells: list[OutputCell] = [{"value": str(number), "on": False} for number in numbers]
    if all(bit in expected_states for bit in bus.bits):
        columns = [expected_states[bit] for bit in bus.bits]
        goals = bus.decode_bit_rows(np.column_stack([column.values for column in columns]))
        is_specified = np.all([column.is_specified for column in columns], axis=0)
        for row, cell in enumerate(cells):
            goal = (str(goals[row]), goals[row] == numbers[row])
            cell["expected"] = goal if is_specified[row] else DONT_CARE
    return cells
