"""A parsed formula, and the rows of a truth table on which to evaluate it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from neurosim.arrays import Booleans


class Bit(Protocol):
    """A truth value for many rows at once: a Boolean array, or a binary decision diagram."""

    def __and__(self, other: Any, /) -> Any: ...
    def __or__(self, other: Any, /) -> Any: ...
    def __xor__(self, other: Any, /) -> Any: ...
    def __invert__(self) -> Any: ...


_BINARY_OPERATORS: dict[str, Callable[[Bit, Bit], Any]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "implies": lambda a, b: ~a | b,
    "iff": lambda a, b: ~(a ^ b),
}


class Variable(NamedTuple):
    """A name in a formula. `a[t-2]` has a lag of 2, and `a` has a lag of None."""

    name: str
    lag: int | None = None


class Reuse(NamedTuple):
    """The result of an earlier instruction, for a named subformula that is used again."""

    instruction_index: int


type Instruction = Variable | Reuse | bool | str  # a str is the name of an operator


@dataclass(frozen=True)
class Formula:
    """A Boolean formula, as `parse_formula` reads it from `text`.

    It is stored in postfix order, so that deep nesting cannot exhaust Python's stack.
    """

    text: str
    postfix: tuple[Instruction, ...]

    @property
    def variables(self) -> list[Variable]:
        """Its distinct variables, in order of first appearance."""
        return list(dict.fromkeys(item for item in self.postfix if isinstance(item, Variable)))

    @property
    def is_temporal(self) -> bool:
        """Whether its variables have lags, as in `a[t-1]`."""
        return any(variable.lag is not None for variable in self.variables)

    @property
    def lookback(self) -> int:
        """The maximum lag of its variables."""
        return max((variable.lag or 0 for variable in self.variables), default=0)

    @property
    def reused_indices(self) -> set[int]:
        """The indices in `postfix` that a `Reuse` refers to."""
        return {item.instruction_index for item in self.postfix if isinstance(item, Reuse)}

    def evaluate(self, columns: Mapping[Variable, Booleans], row_count: int) -> Booleans:
        """Return the formula's value in each row, from a column of values for each variable."""
        return self.evaluate_bits(columns, np.zeros(row_count, dtype=bool))

    def evaluate_bits[B: Bit](self, bits: Mapping[Variable, B], false: B) -> B:
        """Return the formula's value, from that of each variable and of the constant 0."""
        stack: list[B] = []
        reused_results = dict.fromkeys(self.reused_indices, false)
        for index, instruction in enumerate(self.postfix):
            if isinstance(instruction, Variable):
                stack.append(bits[instruction])
            elif isinstance(instruction, Reuse):
                stack.append(reused_results[instruction.instruction_index])
            elif isinstance(instruction, bool):
                stack.append(~false if instruction else false)
            elif instruction == "not":
                stack.append(~stack.pop())
            else:
                right = stack.pop()
                stack.append(_BINARY_OPERATORS[instruction](stack.pop(), right))
            if index in reused_results:
                reused_results[index] = stack[-1]
        return stack.pop()

    def compute_truth_column(self, variables: Sequence[Variable]) -> Booleans:
        """Return the formula's column in the truth table of `variables`."""
        # With an array axis for each variable, a subformula's cost depends only on its variables.
        axes = [axis == 1 for axis in np.indices([2] * len(variables), sparse=True)]
        values = self.evaluate(dict(zip(variables, axes, strict=True)), 1)
        return np.broadcast_to(values, [2] * len(variables) or [1]).ravel()


@dataclass(frozen=True, eq=False)
class TruthColumn:
    """The required value in each row of a truth table. A don't-care is false in both arrays."""

    values: Booleans
    is_specified: Booleans

    def __len__(self) -> int:
        return len(self.values)

    @property
    def input_count(self) -> int:
        """The number of inputs of the truth table."""
        return len(self).bit_length() - 1

    @property
    def has_dont_cares(self) -> bool:
        """Whether some row allows either value."""
        return not self.is_specified.all()


def make_truth_table_inputs(width: int, start: int = 0, stop: int | None = None) -> Booleans:
    """Return rows `start` to `stop` of a truth table, whose first column is the highest bit."""
    indices = np.arange(start, 2**width if stop is None else stop, dtype=">u4")
    bits = np.unpackbits(indices.view(np.uint8).reshape(-1, 4), axis=1)
    return bits[:, 32 - width :].astype(bool)
