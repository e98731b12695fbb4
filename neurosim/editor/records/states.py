"""The record of a state diagram, and of one run's path through it."""

import math

from neurosim.analysis.states.report import build_state_drawing
from neurosim.editor.protocol.replies import StateDiagramReply
from neurosim.errors import InvalidValueError
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_count
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.scenario.state_diagram import compute_state_diagram
from neurosim.simulation.trace import Trace
from neurosim.visualization.diagrams.placement import Point
from neurosim.visualization.diagrams.routing import compute_edge_bends

_MAX_STATES = 1000  # before minimization; a low limit makes the refusal quick


def compute_state_diagram_record(
    setup: ResolvedScenario, trace: Trace, minimal: bool, on_progress: ProgressCallback | None
) -> StateDiagramReply:
    """Return the diagram, and the path of `trace` through it."""
    diagram = compute_state_diagram(
        setup, setup.network, minimal, on_progress=on_progress, max_states=_MAX_STATES
    )
    try:
        shapes, arrows, caption, _ = build_state_drawing(diagram)
    except InvalidValueError as error:
        if error.id != "too_large_to_draw":
            raise
        states = format_count(error.fields["state_count"], "state")
        message = f"there are {states}, which with their arrows are too many to draw"
        if not minimal:
            message += "; the minimal diagram may be small enough"
        raise InvalidValueError(message, id=error.id, **error.fields) from None
    # The last shape and the last arrow only mark the start state.
    shapes = shapes[:-1]
    arrows = arrows[:-1]
    positions = _arrange_on_circle(len(shapes))
    bends = compute_edge_bends(positions, [(arrow.source, arrow.target) for arrow in arrows])
    return {
        "states": [
            {"lines": list(shape.lines), "accepts": shape.is_output, "position": position}
            for shape, position in zip(shapes, positions, strict=True)
        ],
        "transitions": [
            {"source": arrow.source, "target": arrow.target, "label": arrow.label, "bend": bend}
            for arrow, bend in zip(arrows, bends, strict=True)
        ],
        "caption": caption,
        "path": diagram.follow(trace),
    }


def _arrange_on_circle(count: int) -> list[Point]:
    """Return `count` positions that are one unit apart, clockwise from the left."""
    radius = 0.5 / math.sin(math.pi / max(count, 2))
    angles = [math.tau * index / count for index in range(count)]
    return [(-radius * math.cos(angle), -radius * math.sin(angle)) for angle in angles]
