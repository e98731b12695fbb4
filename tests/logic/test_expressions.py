"""Integer expressions on bits, compared with Python's own integers."""

import random
import re
from itertools import product

import numpy as np
import pytest
from circuits import list_bit_names

import neurosim as ns
from neurosim.logic.bus import Bus
from neurosim.logic.expression import parse_expression
from neurosim.logic.formula import Variable


def make_bus(name, width, is_signed=False):
    return Bus(name, tuple(list_bit_names(name, width)), is_signed)


OPERANDS = {"a": make_bus("a", 3), "b": make_bus("b", 3, is_signed=True), "c": make_bus("c", 1)}
TARGET = make_bus("y", 4)


def generate_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "c", "a", "b", "0x0", "0x1", "0x5", "0b1000"])
    template = rng.choice(
        [
            *(
                f"X {operator} Y"
                for operator in [
                    "+",
                    "-",
                    "*",
                    "&",
                    "|",
                    "^",
                    "+",
                    "-",
                    "<",
                    "<=",
                    ">",
                    ">=",
                    "==",
                    "!=",
                ]
            ),
            *("-X", "~X", "abs(X)", "min(X, Y)", "max(X, Y)", "X ** 2", "X + 2 ** a"),
            *("X // 3", "X % 4", "X // max(Y, 1)", "X % (abs(Y) + 1)"),
            *("X << a", "X >> a", "X << 2", "X >> (Y & 3)"),
            *("X if c else Y", "X if X < Y and not c or Y == 1 else Y"),
        ]
    )
    return re.sub("[XY]", lambda _: f"({generate_expression(rng, rng.randrange(depth))})", template)


@pytest.mark.slow
def test_expression_seeded_random_texts_equal_python_in_every_row():
    rng = random.Random(0)
    rows = list(product(range(8), range(-4, 4), range(2)))
    columns = {
        Variable(bit): np.array([bool(row[column] >> position & 1) for row in rows])
        for column, bus in enumerate(OPERANDS.values())
        for position, bit in enumerate(reversed(bus.bits))
    }
    for _ in range(400):
        text = generate_expression(rng, 4)
        expression = parse_expression(text, TARGET, OPERANDS)
        code = compile(text, "expression", "eval")
        expected = [eval(code, dict(zip("abc", row, strict=True))) for row in rows]
        result = expression.evaluate_bits(columns, np.zeros(len(rows), dtype=bool))
        result_bus = make_bus("result", len(result.bits), is_signed=True)
        assert result_bus.decode_bit_rows(np.column_stack(result.bits[::-1])) == expected, text
        assert result.low <= min(expected) <= max(expected) <= result.high, text
        index = rng.randrange(len(rows))
        is_on = {variable.name: column[index] for variable, column in columns.items()}
        assert expression.compute_row_value(is_on) == expected[index], text


@pytest.mark.parametrize(
    "text",
    [
        "a + b * 2 - -c",
        "a - b - c",
        "a + b << 1 | c & a ^ b",
        "-a ** 2 // 3 % 5",
        "1 if a < b else 2 if not c or a == 5 and b < 0 else 3",
    ],
)
def test_expression_without_brackets_has_python_precedence(text):
    expression = parse_expression(text, TARGET, OPERANDS)
    for row in product([0, 5], [-3, 2], [0, 1]):
        values = dict(zip("abc", row, strict=True))
        is_on = {}
        for name, value in values.items():
            is_on |= OPERANDS[name].encode_number(value)
        assert expression.compute_row_value(is_on) == eval(text, values)


def test_expression_80_bit_operands_stay_exact():
    operands = {name: make_bus(name, 80) for name in "ab"}
    a, b = 2**79 + 2**53 + 1, 2**64 + 3
    is_on = operands["a"].encode_number(a) | operands["b"].encode_number(b)
    expression = parse_expression("a * b + 1", TARGET, operands)
    assert expression.compute_row_value(is_on) == a * b + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a / 2", "Write // if so"),
        ("a ^ 2", "a power or an exclusive or?"),
        ("2^a", "a power or an exclusive or?"),
        ("a & b == 0", "(a & b) == 0"),
        ("a < b < c", "(a < b) and (b < c)"),
        ("a and b", "bit by bit, or as a condition?"),
        ("y = a", "write == to compare"),
        ("a // b", "may be -4"),
        ("a << b", "must not be negative"),
        ("wrap(a + b) == 0", "to how many bits"),
        ("a[t-1]", "no ticks"),
        ("2a", "write 2 * a"),
        ("010", "not an integer such as"),
        ("1.5", "not an integer such as"),
        ("min(a)", "write min(a, b)"),
        ("sqrt(a)", "no function 'sqrt'"),
        ("a + d", "no input or earlier value 'd'"),
        ("a if c", "an else"),
        ("a << 10 ** 9", "more than 2,048 bits"),
        ("a ** 2000", "more than 200,000 operations"),
    ],
)
def test_parse_expression_invalid_or_ambiguous_text_names_cause(text, message):
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        parse_expression(text, TARGET, OPERANDS)
