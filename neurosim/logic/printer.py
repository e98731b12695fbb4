"""Writing names, truth columns and short formulas in the notation that the parser reads."""

import re
from collections.abc import Sequence

from neurosim.arrays import Booleans
from neurosim.logic.boolean_function import BooleanFunction, Cube, find_sum_of_products
from neurosim.logic.formula import make_truth_table_inputs
from neurosim.logic.notation import KEYWORDS

_MAX_LITERALS = 36  # a longer formula is not readable


def quote_formula_identifier(name: str) -> str:
    """Return `name` in backticks, unless it is an identifier and not a keyword."""
    is_identifier = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in KEYWORDS
    return name if is_identifier else f"`{name}`"


def format_truth_column(column: Booleans) -> str:
    """Return the values as bits, such as "0110"."""
    return "".join("1" if value else "0" for value in column.tolist())


def derive_formula_from_truth_column(column: Booleans, names: Sequence[str]) -> str | None:
    """Return a parity or a sum of products with this truth column, or None if it is too long."""
    if column.all() or not column.any():
        return str(int(column[0]))
    function = BooleanFunction.from_column(column)
    support = function.find_relevant_inputs()
    is_odd = make_truth_table_inputs(len(names))[:, support].sum(axis=1) % 2 == 1
    if len(support) > 1 and (column ^ is_odd == column[0]).all():
        parity = " xor ".join(names[index] for index in support)
        return f"not ({parity})" if column[0] else parity
    # NAND, NOR and other decreasing functions are shortest with a single outer "not".
    complement = find_sum_of_products(~function, _MAX_LITERALS)
    is_negated = len(support) > 1 and complement and all(all(c.values()) for c in complement)
    cubes = complement if is_negated else find_sum_of_products(function, _MAX_LITERALS)
    if cubes is None or sum(map(len, cubes)) > _MAX_LITERALS:
        return None
    # For each variable, the cubes that have it come first, then those that negate it.
    cubes.sort(key=lambda cube: [-cube.get(index, -1) for index in support])
    text = _format_sum_of_products(cubes, names)
    return f"not ({text})" if is_negated else text


def _format_sum_of_products(cubes: list[Cube], names: Sequence[str]) -> str:
    products = []
    for cube in cubes:
        literals = [
            names[index] if value else f"not {names[index]}" for index, value in cube.items()
        ]
        product = " and ".join(literals)
        products.append(f"({product})" if len(literals) > 1 and len(cubes) > 1 else product)
    return " or ".join(products)
