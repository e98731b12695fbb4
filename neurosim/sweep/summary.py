"""A sweep's results: statistics for each point of the grid, as blocks, JSON and CSV."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from neurosim.reporting.blocks import Block, Paragraph, Section, Table
from neurosim.reporting.csv_text import render_csv
from neurosim.reporting.formatting import (
    format_count,
    format_number,
    format_percent,
    format_significant_digits,
    round_for_display,
)

# Measures that are true or false in each run, and those that are numbers.
_BOOLEAN_MEASURES = ("converged", "separable", "passed")
_NUMERIC_MEASURES = (
    *("updates", "epochs", "accuracy", "test_accuracy"),
    *("loss", "test_loss", "margin", "bound", "overlap"),
)
_CSV_MEASURES = (
    *("outcome", "converged", "epochs", "updates", "wrong", "accuracy", "test_accuracy"),
    *("loss", "test_loss", "separable", "margin", "bound", "overlap", "passed"),
)
_MAX_DISPLAYED_ERRORS = 5


class Spread(NamedTuple):
    """The range, the quartiles and the mean of a measure. The field names are its JSON keys."""

    least: float
    lower_quartile: float
    median: float
    upper_quartile: float
    most: float
    mean: float


@dataclass(frozen=True)
class PointSummary:
    """The statistics of the runs at one point of a sweep's grid.

    Attributes
    ----------
    point : dict
        The value of each key of the grid.
    runs : int
        The number of finished runs, including those that ended in an error.
    errors : Counter
        The number of runs that ended in each error message. They count in no measure.
    shares : dict
        The fraction of the runs that were "converged", "separable" or "passed".
    values : dict
        Each run's "updates", "epochs", "accuracy" and so on.
    theory : dict
        The scenario's prediction for a share or a median.
    """

    point: dict[str, Any]
    runs: int
    errors: Counter[str]
    shares: dict[str, float]
    values: dict[str, list[float]]
    theory: dict[str, float]

    @property
    def spreads(self) -> dict[str, Spread]:
        """The spread of each measure in `values`."""
        quartiles = [0, 0.25, 0.5, 0.75, 1]
        return {
            key: Spread._make([*np.quantile(values, quartiles).tolist(), float(np.mean(values))])
            for key, values in self.values.items()
        }


def summarize_grid_point(
    point: dict[str, Any], rows: list[dict[str, Any]], theory: Mapping[str, float]
) -> PointSummary:
    """Return the statistics of `rows`, which are the runs at `point`."""
    columns = {
        key: [row[key] for row in rows if key in row]
        for key in (*_BOOLEAN_MEASURES, *_NUMERIC_MEASURES, "error")
    }
    shares = {key: fmean(columns[key]) for key in _BOOLEAN_MEASURES if columns[key]}
    values = {key: columns[key] for key in _NUMERIC_MEASURES if columns[key]}
    return PointSummary(point, len(rows), Counter(columns["error"]), shares, values, dict(theory))


def format_grid_value(value: object) -> str:
    """Return a value of the grid, or a measure, as text. Strings have no quotes."""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return format_number(value) if isinstance(value, float) else str(value)


def format_sweep_runs_csv(grid_keys: list[str], rows: list[dict[str, Any]]) -> str:
    """Return CSV with a column for each key of the grid, and for each measure that any run has."""
    measures = [key for key in _CSV_MEASURES if any(key in row for row in rows)]
    columns = [*grid_keys, "seed", *measures, "error"]
    cells = ([format_grid_value(row.get(key, "")) for key in columns] for row in rows)
    return render_csv([columns, *cells])


def format_grid_point_summary_as_json(summary: PointSummary) -> str:
    """Return one point's summary as a line of JSON."""
    fields: dict[str, object] = {
        "point": summary.point,
        "runs": summary.runs,
        "failed": summary.errors.total(),
    }
    for key, share in summary.shares.items():
        fields[key] = round_for_display(share)
    for key, spread in summary.spreads.items():
        fields[key] = {name: round_for_display(value) for name, value in spread._asdict().items()}
    if summary.theory:
        fields["theory"] = summary.theory
    text = json.dumps(fields, default=str)
    return json.dumps(json.loads(text, parse_constant=str))  # JSON has no NaN, so quote a grid's


def build_sweep_report(
    title: str, summaries: list[PointSummary], seed_count: int, run_count: int
) -> list[Block]:
    """Return the plan, a table with a row for each point, and the most frequent errors."""
    plan = f"{format_count(run_count, 'run')}: {format_count(seed_count, 'seed')}"
    if run_count > seed_count:
        plan += f" at each of {run_count // seed_count:,} points"
    finished_count = sum(summary.runs for summary in summaries)
    if finished_count < run_count:
        plan += f"; {finished_count:,} finished"
    blocks: list[Block] = [Section(title, [Paragraph(plan)])]
    if summaries:
        blocks.append(_build_sweep_summary_table(summaries))
    errors = sum((summary.errors for summary in summaries), Counter[str]())
    if errors:
        blocks.append(_build_error_section(errors))
    return blocks


def _build_error_section(errors: Counter[str]) -> Section:
    lines = [
        f"{format_count(count, 'run')} failed: {message}"
        for message, count in errors.most_common(_MAX_DISPLAYED_ERRORS)
    ]
    if len(errors) > len(lines):
        omitted = format_count(len(errors) - len(lines), "more error")
        lines.append(f"… and {omitted}, which the CSV has")
    return Section("Errors", [Paragraph(line) for line in lines])


def _build_sweep_summary_table(summaries: list[PointSummary]) -> Table:
    rows = [dict(_iter_sweep_summary_cells(summary)) for summary in summaries]
    longest_first = sorted(rows, key=len, reverse=True)
    header = list(dict.fromkeys(column for row in longest_first for column in row))
    if all(row.get("accuracy") == row.get("converged") == "100%" for row in rows):
        header.remove("accuracy")  # it is redundant
    cells = [[row.get(column, "") for column in header] for row in rows]
    key_count = len(summaries[0].point)
    return Table(header, cells, dividers=[key_count], label_columns=key_count)


def _iter_sweep_summary_cells(summary: PointSummary) -> Iterator[tuple[str, str]]:
    """Yield the column name and the text of each cell in the row of one point."""
    for key, value in summary.point.items():
        yield key, format_grid_value(value)
    yield "runs", f"{summary.runs:,}"
    if summary.errors:
        yield "failed", f"{summary.errors.total():,}"
    for key, share in summary.shares.items():
        yield key, format_percent(share)
    for key, value in summary.theory.items():
        formatter = format_percent if key in _BOOLEAN_MEASURES else format_significant_digits
        yield f"{key} in theory", formatter(value)

    spreads = summary.spreads
    if "loss" in spreads:  # the loss says more than the updates do
        if "epochs" in spreads:
            yield "median epochs", format_number(spreads["epochs"].median)
    elif "updates" in spreads:
        minimum, lower, median, upper, maximum, mean = map(
            _format_update_count_statistic, spreads["updates"]
        )
        yield "median updates", median
        yield "mean updates", mean
        yield "quartiles", f"{lower} to {upper}"
        if not summary.theory:
            yield "range", f"{minimum} to {maximum}"
    if summary.theory:  # the predicted measures are the relevant ones
        return
    if "bound" in spreads:
        yield "bound", f"{spreads['bound'].median:,.1f}"
    for key in "loss", "test_loss", "accuracy", "test_accuracy", "overlap":
        if key in spreads:
            formatter = format_percent if "accuracy" in key else format_significant_digits
            median = formatter(spreads[key].median)
            mean = formatter(spreads[key].mean)
            yield key.replace("_", " "), median if mean == median else f"{median} (mean {mean})"


def _format_update_count_statistic(count: float) -> str:
    """Format a statistic of update counts, with two decimals if it is below 100."""
    return f"{round(count, 2 if count < 100 else 0):,.15g}"
