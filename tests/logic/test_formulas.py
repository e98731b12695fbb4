"""Parsing, evaluating and printing formulas."""

import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neurosim as ns
from neurosim.logic.formula import Variable, make_truth_table_inputs
from neurosim.logic.parser import parse_formula
from neurosim.logic.printer import derive_formula_from_truth_column


def evaluate_all_rows(text, names):
    columns = dict(zip(map(Variable, names), make_truth_table_inputs(len(names)).T, strict=True))
    return parse_formula(text).evaluate(columns, 2 ** len(names)).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("a or b and not c", lambda a, b, c: a or (b and not c)),
        ("a | b ^ c", lambda a, b, c: a or b != c),
        ("a XOR b AND c", lambda a, b, c: a != (b and c)),
        ("a -> b -> c", lambda a, b, c: not a or not b or c),
        ("a <-> b -> c | 0", lambda a, b, c: a == (not b or c)),
        ("(a nand b) nor ~!c", lambda a, b, c: a and b and not c),
        ("`a` & 1 and (b)", lambda a, b, c: a and b),
        ("(" * 5000 + "not " * 5001 + "c" + ")" * 5000, lambda a, b, c: not c),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_parse_formula_mixed_operators_follow_precedence(text, reference):
    expected = [reference(*row) for row in product([False, True], repeat=3)]
    assert evaluate_all_rows(text, "abc") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a nand b nand c", "need brackets when chained"),
        ("a or b nor c", "need brackets when chained"),
        ("(a and b", "a bracket is not closed"),
        ("a and", "it ends where a name should follow"),
        ("a % b", "unexpected '%' at character 3"),
        ("a[t+1]", "looks back"),
        ("a[t-1] and b", "write b[t-1]"),
        ("1a or b", "backticks: `1a`"),
    ],
)
def test_parse_formula_invalid_syntax_names_cause(text, message):
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        parse_formula(text)


@pytest.mark.slow
@given(st.integers(1, 4).flatmap(lambda n: st.lists(st.booleans(), min_size=2**n, max_size=2**n)))
def test_derive_formula_any_column_evaluates_to_that_column(column):
    names = list("abcd")[: len(column).bit_length() - 1]
    assert (
        evaluate_all_rows(derive_formula_from_truth_column(np.array(column), names), names)
        == column
    )
