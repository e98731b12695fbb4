"""Load the scenario that a command is about, and train its network if the scenario says so."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from neurosim.cli.advice import format_scenario_advice
from neurosim.cli.console import print_notes, show_progress
from neurosim.errors import NeurosimError
from neurosim.files import load
from neurosim.network import Network
from neurosim.reporting.formatting import format_count
from neurosim.reporting.messages import render_message
from neurosim.scenario.scenario import Scenario
lazy from neurosim.editor.protocol.replies import InitialTab


class PreparedNetwork(NamedTuple):
    """A scenario's network, and a caption that says which weights it has."""

    network: Network
    weights_caption: str  # such as "before training"; empty if the scenario does not train


def load_scenario(source: str, settings: dict[str, Any], *, show_notes: bool = True) -> Scenario:
    """Load a scenario, and print the notes on what was assumed to read its network.

    The notes go to standard error, as does the output of a .py scenario, so that neither gets
    into JSON or CSV.
    """
    try:
        with redirect_stdout(sys.stderr):
            scenario = load(source, settings)
    except NeurosimError as error:
        # A flag such as `predict --missing` applies to another table than the scenario's.
        error.message = render_message(error.message, format_scenario_advice)
        raise
    if show_notes:
        print_notes(render_message(note, format_scenario_advice) for note in scenario.network.notes)
    return scenario


def train_network_if_configured(
    scenario: Scenario, untrained: bool = False, engine: str = "auto"
) -> PreparedNetwork:
    """Return the network after the scenario's training, if it has one and `untrained` is false."""
    if scenario.setup.options is None:
        return PreparedNetwork(scenario.network, "")
    if untrained:
        return PreparedNetwork(scenario.network, "before training")
    with show_progress() as on_progress:
        report = scenario.run(engine, on_progress)
    assert report.training is not None
    outcome = report.training.outcome.replace("_", " ")
    duration = format_count(report.training.epochs, "epoch")
    return PreparedNetwork(report.network, f"after training ({outcome}, {duration})")


def print_editor_scenario_warnings(tabs: Iterable[InitialTab]) -> None:
    """Print the notes and the errors of each scenario that the editor opens with."""
    for tab in tabs:
        errors = [problem["message"] for problem in tab["problems"]]
        print_notes(f"{tab['name']}: {note}" for note in tab["notes"] + errors)
