"""A condition that the inputs are assumed to satisfy at every tick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurosim.arrays import Array, Booleans
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.logic.formula import Formula, make_truth_table_inputs
from neurosim.logic.parser import parse_formula
from neurosim.reporting.formatting import truncate_text

MAX_ASSUMED_INPUTS = 20  # in one assumption, since all of their rows are enumerated


class AssumptionViolationError(InvalidValueError):
    """A row or a tick does not satisfy the assumption."""

    id = "assumption_violated"


@dataclass(frozen=True, eq=False)
class Assumption:
    """The allowed Boolean rows of `input_count` inputs. If `text` is empty, all are allowed."""

    text: str
    input_count: int
    columns: list[int]  # the inputs that it constrains
    allowed: Booleans  # rows x `columns`
    formula: Formula | None = None  # if it was parsed from `text`

    @classmethod
    def from_text(cls, text: str | None, inputs: Sequence[str]) -> Self:
        """Parse a formula such as `zero xor one`. None allows every row."""
        if text is None:
            return cls("", len(inputs), [], make_truth_table_inputs(0))
        if not isinstance(text, str):
            raise InvalidValueError(
                f'must be a formula such as "zero xor one", got {type(text).__name__}'
            )
        formula = parse_formula(text, inputs)
        if formula.is_temporal:
            raise InvalidValueError("an assumption holds at every tick, so it must have no [t]")
        variables = formula.variables
        for variable in variables:
            if variable.name not in inputs:
                raise make_unknown_name_error("input", variable.name, inputs)
        if len(variables) > MAX_ASSUMED_INPUTS:
            raise InvalidValueError(
                f"an assumption may name at most {MAX_ASSUMED_INPUTS} inputs, "
                f"got {len(variables):,}"
            )
        allowed = make_truth_table_inputs(len(variables))[formula.compute_truth_column(variables)]
        if not len(allowed):
            raise InvalidValueError(
                "no row of the inputs satisfies the assumption, so nothing would be checked",
                id="unsatisfiable_assumption",
            )
        columns = [inputs.index(variable.name) for variable in variables]
        return cls(" ".join(text.split()), len(inputs), columns, allowed, formula)

    @property
    def row_count(self) -> int:
        """The number of allowed rows of all the inputs."""
        return len(self.allowed) << (self.input_count - len(self.columns))

    @property
    def assumption_suffix_text(self) -> str:
        """Text such as " where a xor b", or "" if every row is allowed."""
        return f" where {truncate_text(self.text)}" if self.text else ""

    def make_violation_error(self, location: str) -> AssumptionViolationError:
        """Return the error for a `location`, such as "tick 3", whose row is not allowed."""
        return AssumptionViolationError(
            f"{location} breaks expect.assume, which is {self.text}",
            location=location,
            assumption=self.text,
        )

    def is_satisfied_by(self, rows: Array) -> Booleans:
        """Return a mask of the allowed rows. A value above 0 is true."""
        powers = 1 << np.arange(len(self.columns))
        return np.isin((rows[:, self.columns] > 0) @ powers, self.allowed @ powers)

    def list_allowed_rows(self) -> Booleans:
        """Return every allowed row, in the order of a truth table."""
        free_columns = np.setdiff1d(np.arange(self.input_count), self.columns).astype(int)
        rows = np.zeros((self.row_count, self.input_count), dtype=bool)
        rows[:, self.columns] = self.allowed.repeat(2 ** len(free_columns), axis=0)
        rows[:, free_columns] = np.tile(
            make_truth_table_inputs(len(free_columns)), (len(self.allowed), 1)
        )
        return rows[np.lexsort(rows.T[::-1])] if self.input_count else rows

    def resample_violating_rows(self, rows: Booleans, rng: np.random.Generator) -> Booleans:
        """Give each row that is not allowed random allowed values, in place. Return `rows`."""
        violations = np.flatnonzero(~self.is_satisfied_by(rows))
        rows[violations[:, np.newaxis], self.columns] = rng.choice(self.allowed, len(violations))
        return rows

    def complete_partial_row(self, values: Mapping[int, bool]) -> Booleans | None:
        """Return an allowed row that has `values`, by input index, or None if there is none."""
        candidates = self.allowed
        for index, column in enumerate(self.columns):
            if column in values:
                candidates = candidates[candidates[:, index] == values[column]]
        if not len(candidates):
            return None
        row = np.zeros(self.input_count, dtype=bool)
        row[self.columns] = candidates[0]
        row[list(values)] = list(values.values())
        return row
