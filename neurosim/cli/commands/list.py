"""`neurosim list`."""

import click

from neurosim.cli.console import print_report
lazy from neurosim.reporting.blocks import Table
lazy from neurosim.scenario.bundled import list_bundled_scenarios, read_scenario_title


@click.command("list")
def list_scenarios_command() -> None:
    """Show the bundled scenarios."""
    rows = [[name, read_scenario_title(path)] for name, path in list_bundled_scenarios().items()]
    print_report(Table(None, rows, label_columns=2))
