"""Formulas as courses write them, named subformulas, and truth columns with don't-cares."""

import re
from itertools import product

import pytest

import neurosim as ns
from neurosim.logic.formula import Formula, TruthColumn, Variable
from neurosim.logic.parser import (
    parse_formula,
    parse_formula_or_truth_column,
    parse_named_subformulas,
)


def compute_column(formula, names):
    return formula.compute_truth_column(list(map(Variable, names))).tolist()


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("P'Q + R", lambda p, q, r: (not p and q) or r),
        ("P\N{RIGHT SINGLE QUOTATION MARK}Q+R", lambda p, q, r: (not p and q) or r),
        ("PQ' + (QR)'P'", lambda p, q, r: (p and not q) or (not (q and r) and not p)),
        ("P.Q + P·R*1", lambda p, q, r: p and (q or r)),
        ("(P + Q)(P' + R)", lambda p, q, r: (p or q) and (not p or r)),
        ("¬P ∧ Q \N{LOGICAL OR} R", lambda p, q, r: (not p and q) or r),
        ("~P Q ~R''", lambda p, q, r: not p and q and not r),
        ("P ⊕ QR", lambda p, q, r: p != (q and r)),
        ("P XNOR Q and R", lambda p, q, r: p == (q and r)),
        ("(P ⊙ Q) + R", lambda p, q, r: p == q or r),
        ("P → Q ↔ R", lambda p, q, r: (not p or q) == r),
        ("(P ↑ Q) ↓ R", lambda p, q, r: p and q and not r),
        ("P && Q || !R", lambda p, q, r: (p and q) or not r),
        ("P or Q xor R", lambda p, q, r: p or q != r),
    ],
)
def test_parse_formula_course_notation_matches_python(text, reference):
    expected = [reference(*row) for row in product([False, True], repeat=3)]
    assert compute_column(parse_formula(text, ["P", "Q", "R"]), "PQR") == expected


@pytest.mark.parametrize(
    ("text", "names", "question"),
    [
        ("a + b ⊕ c", None, "mean (a + b) ⊕ c or a + (b ⊕ c)?"),
        ("a xnor b or c", None, "Write the brackets"),
        ("a xnor b xnor c", None, "two gates"),
        ("not ab", ["a", "b"], "(not A) B or not (A B)"),
        ("AB + C", None, "is AB one name, or A and B?"),
        ("x1x2' + x3", None, "x1 and x2"),
        ("a adn b", None, "is adn one name"),
        ("p v q", None, "does it mean or?"),
        ("abc", ["a", "ab", "bc", "c"], "a.bc or ab.c"),
        ("x1x0", ["x1", "x0"], "a product of names, or a truth column"),
    ],
)
def test_parse_formula_two_readings_asks_question(text, names, question):
    with pytest.raises(ns.NeurosimError, match=re.escape(question)) as error:
        parse_formula_or_truth_column(text, names)
    assert error.value.id == "ambiguous_formula"


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("AB or C", None, ["AB", "C"]),
        ("AB + A", ["A", "B", "AB"], ["AB", "A"]),
        ("rain.cold + snow", None, ["rain", "cold", "snow"]),
        ("xnor and not xnor", None, ["xnor"]),
        ("xnor xnor b", None, ["xnor", "b"]),
        ("x1", None, ["x1"]),
        ("x1", ["x1"], ["x1"]),
        ("aa", ["a"], ["aa"]),
    ],
)
def test_parse_formula_long_name_stays_one_variable(text, names, expected):
    formula = parse_formula_or_truth_column(text, names)
    assert [variable.name for variable in formula.variables] == expected


def test_parse_formula_overbar_is_refused_with_advice():
    with pytest.raises(ns.NeurosimError, match="write A'B' or"):
        parse_formula("A\N{COMBINING OVERLINE}B\N{COMBINING OVERLINE}")


@pytest.mark.parametrize("text", ["x1-0", "X1 X0", "-1x0"])
def test_parse_truth_column_dont_cares_are_unspecified(text):
    column = parse_formula_or_truth_column(text, ["a", "b"])
    assert isinstance(column, TruthColumn)
    assert column.values.tolist() == [False, True, False, False]
    assert column.is_specified.tolist() == [False, True, False, True]


def test_expect_logic_dont_care_row_allows_either_value():
    assert ns.load("and", {"expect.logic.y": "0--1"}).run().passed
    assert ns.load("or", {"expect.logic.y": "0--1"}).run().passed
    assert not ns.load("or", {"expect.logic.y": "0-01"}).run().passed


def test_subformulas_carry_chain_has_linear_length():
    names = [f"{operand}{bit}" for operand in "ab" for bit in range(40)]
    texts = {f"c{bit + 1}": f"a{bit} b{bit} + a{bit} c{bit} + b{bit} c{bit}" for bit in range(40)}
    subformulas = parse_named_subformulas(texts | {"c0": "0"}, names)
    assert len(parse_formula("c40", names, subformulas).postfix) < 500
    column = compute_column(parse_formula("c2", names, subformulas), ["a1", "a0", "b1", "b0"])
    assert column == [a + b >= 4 for a, b in product(range(4), repeat=2)]


def test_subformulas_lag_shifts_their_variables():
    subformulas = parse_named_subformulas({"rise": "x[t-1] and not x[t-2]"}, ["x"])
    formula = parse_formula("rise or rise[t-3]", ["x"], subformulas)
    assert isinstance(formula, Formula)
    assert [variable.lag for variable in formula.variables] == [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("subformulas", "message"),
    [
        ({"p": "q or a", "q": "not p"}, "cannot use itself"),
        ({"p": "a", "b": "a"}, "expect.let.b: 'b' is a node"),
        ({"p": "a and z"}, "expect.let.p: no name 'z'"),
    ],
)
def test_expect_let_invalid_definition_names_key(subformulas, message):
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        ns.load("and", {"expect.let": subformulas, "expect.logic.y": "p"}).run()
