"""Attractors as report blocks, and as JSON."""

from typing import Any

import numpy as np

from neurosim.analysis.attractors.result import Attractor, Attractors
from neurosim.analysis.attractors.search import MAX_SAMPLE_SWEEPS, MAX_SAMPLE_TICKS
from neurosim.memory.states import format_state
from neurosim.network import Network
from neurosim.reporting.blocks import Block, Field, FieldList, Paragraph, Table
from neurosim.reporting.formatting import (
    format_count,
    format_number,
    format_percent,
    format_truncated_list,
    round_for_display,
    truncate_text,
)
from neurosim.reporting.messages import Message, MoreDetail
from neurosim.reporting.plain_text import get_display_width

_MAX_LISTED_TICKS = 16
_MAX_LISTED_NAMES = 30
_MAX_SERIALIZED_TICKS = 10_000
_MAX_NEURON_COLUMNS_WIDTH = 65  # characters; a wider network lists its active neurons instead


def build_attractor_report(attractors: Attractors, max_count: int) -> list[Block]:
    """Return a summary, and a table of the `max_count` attractors with the largest basins."""
    fixed_point_count = int((attractors.periods == 1).sum())
    fixed_points = format_count(fixed_point_count, "fixed point")
    cycles = format_count(len(attractors) - fixed_point_count, "cycle")
    fields = [Field("Attractors", f"{fixed_points} and {cycles}, from {attractors.scope}")]
    order = attractors.network.snapshot().update_order
    if order.is_random:
        caveat = "another seed gives other basins, and only fixed points are listed"
        fields.append(Field("Updates", f"{order.describe()}; {caveat}"))
    elif order.is_asynchronous:
        fields.append(Field("Updates", f"{order.describe()}; a step of a cycle updates them all"))
    if attractors.inputs:
        values = (f"{name} = {format_number(value)}" for name, value in attractors.inputs.items())
        fields.append(Field("Inputs held", format_truncated_list(values)))
    if not attractors.exhaustive:
        caveat = "the shares are estimates, and small basins may have been missed"
        fields.append(Field("Sampled", caveat))
    if attractors.unsettled:
        states = format_count(attractors.unsettled, "state" if attractors.exhaustive else "sample")
        goal = "reached a fixed point" if order.is_random else "closed a cycle"
        tick_count = MAX_SAMPLE_TICKS
        if order.is_asynchronous:
            tick_count = MAX_SAMPLE_SWEEPS * len(attractors.neurons)
        fields.append(Field("", f"{states} had not {goal} after {tick_count:,} ticks"))
    blocks: list[Block] = [FieldList(fields)]
    if listed := attractors[:max_count]:
        blocks.append(_build_attractor_table(listed, attractors.network))
    if omitted_count := len(attractors) - len(listed):
        share = _format_basin_percent(attractors.basins[len(listed) :].sum() / attractors.tried)
        note = t"… and {omitted_count:,} more, with {share} of the states{MoreDetail('top')}"
        blocks.append(Paragraph(Message(note)))
    return blocks


def serialize_attractors(attractors: Attractors, max_count: int) -> dict[str, Any]:
    """Return the first `max_count` as JSON data. Each state is a list in the order of `neurons`."""
    return {
        "inputs": attractors.inputs,
        "neurons": attractors.neurons,
        "update": attractors.network.update,
        "exhaustive": attractors.exhaustive,
        "tried": attractors.tried,
        "unsettled": attractors.unsettled,
        "count": len(attractors),
        "attractors": [
            {
                "period": attractor.period,
                "basin": attractor.basin,
                "share": round_for_display(attractor.share),
                "states": attractor.compute_outputs(_MAX_SERIALIZED_TICKS).tolist(),
            }
            | _serialize_energy_and_pattern(attractor)
            for attractor in attractors[:max_count]
        ],
    }


def _serialize_energy_and_pattern(attractor: Attractor) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if (energy := attractor.energy) is not None:
        fields["energy"] = round_for_display(energy)
    if nearest := attractor.nearest:
        overlap = round_for_display(nearest.overlap)
        fields |= {"outcome": nearest.kind, "nearest": nearest.name, "overlap": overlap}
    return fields


def _describe_attractor_kind(attractor: Attractor) -> str:
    """Return which stored pattern a fixed point is, or else `kind`."""
    if nearest := attractor.nearest:
        return "spurious" if nearest.kind == "spurious" else truncate_text(nearest.label, 40)
    return attractor.kind


def _build_attractor_table(attractors: list[Attractor], network: Network) -> Table:
    """Show a memory's states as patterns, and others with a column for each neuron if they fit."""
    neurons = network.neurons
    width = sum(get_display_width(name) + 2 for name in neurons)
    has_neuron_columns = width <= _MAX_NEURON_COLUMNS_WIDTH and not network.memory
    state_header = ["state" if network.memory else "neurons that are on"]
    energies = [attractor.energy for attractor in attractors]
    has_energy_column = any(energy is not None for energy in energies)
    summary_header = ["attractor", "basin", "share", *(["energy"] if has_energy_column else [])]
    header = [*summary_header, *(neurons if has_neuron_columns else state_header)]
    rows = []
    for attractor, energy in zip(attractors, energies, strict=True):
        if network.memory:
            patterns = np.where(attractor.compute_outputs(_MAX_LISTED_TICKS) > 0, 1, -1)
            states = [[truncate_text(format_state(network, row))] for row in patterns]
        elif has_neuron_columns:
            states = [list(map(str, row)) for row in attractor.compute_outputs(_MAX_LISTED_TICKS)]
        else:
            active = attractor.on(_MAX_LISTED_TICKS)
            states = [
                [format_truncated_list(names, _MAX_LISTED_NAMES) or "none"] for names in active
            ]
        share = _format_basin_percent(attractor.share)
        summary = [_describe_attractor_kind(attractor), f"{attractor.basin:,}", share]
        if has_energy_column:
            summary.append("" if energy is None else format_number(energy))
        rows.append([*summary, *states[0]])
        rows += [[*[""] * len(summary), *state] for state in states[1:]]
        if attractor.period > _MAX_LISTED_TICKS:
            rows.append(["…", *[""] * (len(header) - 1)])
    return Table(
        header,
        rows,
        dividers=[len(summary_header)],
        label_columns=1 if has_neuron_columns else len(header),
    )


def _format_basin_percent(share: float) -> str:
    return format_percent(share) if share >= 0.001 else "<0.1%"
