"""Compiling regular expressions, against Python's `re`."""

import random
import re

import pytest
from automata_samples import generate_regex, list_words

import neurosim as ns
from neurosim.logic.regex import compile_regex


def is_accepted(automaton, word):
    state = 0
    for symbol in word:
        state = automaton.transitions[state, automaton.symbols.index(symbol)]
    return automaton.accepting[state]


def find_disagreements(text, python_regex, max_length):
    automaton = compile_regex(text, ["x"])
    return [
        word
        for word in list_words(max_length)
        if is_accepted(automaton, word) != bool(re.fullmatch(python_regex, word))
    ]


@pytest.mark.slow
def test_compile_regex_random_expression_matches_python():
    for seed in range(300):
        regex = generate_regex(random.Random(seed))
        assert find_disagreements(regex, regex, 5) == [], regex


@pytest.mark.parametrize(
    ("text", "python_regex"),
    [
        (" (0 | 1)* 1 0 0 ", "[01]*100"),
        (".*1.0", ".*1.0"),
        ("(0∪1)*·1", "[01]*1"),  # noqa: RUF001
        ("Σ*1(ε|0)", ".*10?"),
        ("(?:10)+", "(10)+"),
        ("(0|1)+1", "[01]+1"),
        ("[0-1]{2, 3}", "[01]{2,3}"),
    ],
)
def test_compile_regex_other_notation_matches_python_equivalent(text, python_regex):
    assert find_disagreements(text, python_regex, 6) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(0+1)*100", "'or' in textbooks"),
        ("(0|1)*.1.0.0", "'and then' in textbooks"),
        ("100$", "whole input"),
        ("0^3", "0{3}"),
        ("{0,1}*1", "follow what it repeats"),
        ("1+?", "one repeat follows another"),
        ("1{0}", "repeats nothing"),
        ("1{3,2}", "repeats nothing"),
        ("1{}", "cannot read"),
        ("0&1", "cannot read '&'"),
        (r"\d", "no escapes"),
        ("[0,1]", "a set is written"),
        ("(0|)", "each side"),
        ("(01", "not closed"),
        ("01)", "not opened"),
        ("012", "no symbol '2'"),
        ("[0-9]", "no symbol '2'"),
        (" ", "must be a regular expression"),
        (".*1.{30}", "too large"),
        ("((1{999}){999}){999}", "written out"),
    ],
)
def test_compile_regex_ambiguous_or_invalid_text_is_refused(text, message):
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        compile_regex(text, ["x"])


@pytest.mark.parametrize("text", ["(0U1)*", "(e|0)1", "(a or b)*", "0²"])
def test_infer_regex_inputs_stray_letters_are_refused(text):
    with pytest.raises(ns.NeurosimError, match="are all of") as caught:
        ns.synthesize(regex=text)
    assert [setting.name for setting in caught.value.full_message.settings] == ["inputs"]
