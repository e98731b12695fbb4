"""A picture of every state of a network, with an arrow to each state that can follow it."""

import numpy as np

from neurosim.analysis.attractors.state_space import StateSpace
from neurosim.analysis.states.report import lay_out_state_drawing
from neurosim.arrays import Booleans
from neurosim.errors import InvalidValueError
from neurosim.io.file_types import PICTURE_SUFFIXES
from neurosim.reporting.formatting import format_truncated_list, truncate_name
from neurosim.validation import check_choice
from neurosim.visualization.diagrams.diagram import Arrow, Diagram, Shape, format_label_number
from neurosim.visualization.diagrams.pictures import needs_fallback_layout, render_diagram

_MAX_DRAWN_STATES = 256
_MAX_DRAWN_STATES_IN_RANDOM_ORDER = 64  # each has an arrow for every neuron that would change


def check_drawable_state_count(space: StateSpace) -> None:
    """Raise an error if there are too many states for a transition graph."""
    is_random = space.update_order.is_random
    max_states = _MAX_DRAWN_STATES_IN_RANDOM_ORDER if is_random else _MAX_DRAWN_STATES
    if space.state_count > max_states:
        raise InvalidValueError(
            f'a transition graph may have {max_states} states with update = "'
            f'{space.update_order.name}", and this network has {space.format_state_count()}',
            id="too_large_to_draw",
            state_count=space.state_count,
        )


def render_transition_graph(
    space: StateSpace, attractor_states: Booleans, suffix: str
) -> str | bytes:
    """Return the picture in the format of `suffix`. `attractor_states` get a double outline."""
    suffix = check_choice(suffix, PICTURE_SUFFIXES)
    states = space.decode_states(np.arange(space.state_count))
    attractor_indices = set(space.encode_states(attractor_states).tolist())
    energies = space.compute_energies(states)
    shapes = []
    for index, state in enumerate(states):
        lines = [space.format_state_bits(state).replace("-", "−")]  # hyphens would run together
        if energies is not None:
            lines.append(f"E = {format_label_number(energies[index])}")
        shapes.append(Shape(tuple(lines), "group", is_output=index in attractor_indices))
    if space.update_order.is_random:
        arrows = _list_single_update_arrows(space, states)
        step = "the update of one neuron"
    else:
        successors = space.encode_states(space.advance_states(states)).tolist()
        arrows = [Arrow(source, target, "") for source, target in enumerate(successors)]
        step = (
            "one update of each neuron in turn"
            if space.update_order.is_asynchronous
            else "one tick"
        )
    names = format_truncated_list(map(truncate_name, space.neuron_names), 8)
    diagram = Diagram(shapes, arrows, f"states of {names}; an arrow is {step}")
    if needs_fallback_layout(suffix):
        diagram = lay_out_state_drawing(diagram)
    return render_diagram(diagram, suffix)


def _list_single_update_arrows(space: StateSpace, states: Booleans) -> list[Arrow]:
    """Return an arrow for each update that changes a state, labelled with the updated neurons."""
    names_by_edge: dict[tuple[int, int], list[str]] = {}
    for neuron_index, name in enumerate(space.neuron_names):
        successors = space.encode_states(space.update_neurons_in_turn(states, [neuron_index]))
        for source, target in enumerate(successors.tolist()):
            if source != target:
                names_by_edge.setdefault((source, target), []).append(truncate_name(name))
    return [Arrow(*edge, format_truncated_list(names, 3)) for edge, names in names_by_edge.items()]
