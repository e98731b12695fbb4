"""Write a synthesized network as a scenario that checks it."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from neurosim.analysis.synthesis import Synthesis
from neurosim.analysis.synthesis.recognizer import RECOGNIZER_LAG
from neurosim.io.format_version import add_format_version
from neurosim.io.toml_writer import format_toml, serialize_network
from neurosim.logic.automaton import Automaton
from neurosim.logic.printer import quote_formula_identifier
from neurosim.reporting.blocks import Paragraph
from neurosim.reporting.formatting import format_count, format_truncated_list, truncate_text
from neurosim.reporting.plain_text import render_text

_MAX_TITLE_LENGTH = 80


def describe_synthesis(synthesis: Synthesis) -> str:
    """Describe the network's size and timing, and what it was verified on."""
    network = synthesis.network
    neurons = format_count(len(network.neurons), "neuron")
    text = f"{neurons} and {format_count(len(network.synapses), 'synapse')}"
    if synthesis.delay:
        text += f"; every path takes {format_count(synthesis.delay, 'tick')}"
    if synthesis.recognizer:
        lag = format_count(RECOGNIZER_LAG, "tick")
        subject = f"{network.outputs[0]} answers"
        if len(network.outputs) > 1:
            subject = "the outputs answer"
        text += f"; {subject} {lag} after each symbol"
    scopes = dict.fromkeys(verdict.scope for verdict in synthesis.verdicts.values())
    return f"{text}. Verified on {format_truncated_list(scopes)}."


def format_synthesis_scenario(synthesis: Synthesis) -> str:
    """Return the network as TOML, with its specification as the expectations."""
    verb = "accepts" if synthesis.recognizer else "="
    title = "; ".join(
        f"{name} {verb} {' '.join(text.split())}" for name, text in synthesis.logic.items()
    )
    if synthesis.recognizer and synthesis.recognizer.output_bits:
        title = f"The state machine of {next(iter(synthesis.logic.values()))}"
    table: dict[str, Any] = {"title": truncate_text(title, _MAX_TITLE_LENGTH)}
    table |= serialize_network(synthesis.network)
    comments = [describe_synthesis(synthesis)]
    if synthesis.recognizer:
        if synthesis.recognizer.buses:
            table["buses"] = synthesis.recognizer.buses
        automata = synthesis.recognizer.list_output_automata()
        table |= _build_recognizer_test_case(
            synthesis.recognizer.automaton,
            dict(zip(synthesis.logic, automata, strict=True)),
            synthesis.regex,
        )
        comments.append("The neuron S_then_A fires just after the symbol A was read in state S.")
    else:
        table["expect"] = {"logic": synthesis.logic}
        if synthesis.subformulas:
            table["expect"] = {"let": synthesis.subformulas} | table["expect"]
    lines = [line for text in comments for line in render_text(Paragraph(text)).splitlines()]
    return "".join(f"# {line}\n" for line in lines) + format_toml(add_format_version(table))


def _build_recognizer_test_case(
    automaton: Automaton, outputs: dict[str, Automaton], regex: str | None
) -> dict[str, Any]:
    """Return the keys `ticks`, `stimulus` and `expect`. The stimulus is accepted, if any is."""
    accepted_words = (
        [*word, symbol]
        for state, word in automaton.find_shortest_words().items()
        for symbol, target in enumerate(automaton.transitions[state])
        if automaton.accepting[target]
    )
    expect: dict[str, Any] = {}
    if len(automaton.inputs) > 1:
        expect["assume"] = _format_one_hot_formula(automaton.inputs)
    if regex:
        word = next(accepted_words, [0])
        expect |= {"lag": RECOGNIZER_LAG, "accepts": dict.fromkeys(outputs, regex)}
    else:
        word = max(accepted_words, key=len, default=[0])  # since only this trace can be checked
        states = list(
            accumulate(word, lambda state, symbol: automaton.transitions[state, symbol], initial=0)
        )
        expect["trace"] = {
            name: "0" * (RECOGNIZER_LAG - 1) + _format_bits(output.accepting[states])
            for name, output in outputs.items()
        }
    columns = automaton.input_rows_by_symbol[word].T
    stimulus = dict(zip(automaton.inputs, map(_format_bits, columns), strict=True))
    return {"ticks": len(word) + RECOGNIZER_LAG, "stimulus": stimulus, "expect": expect}


def _format_one_hot_formula(inputs: Sequence[str]) -> str:
    """Return a formula that is true if exactly one of `inputs` is."""
    names = list(map(quote_formula_identifier, inputs))
    if len(names) == 2:
        return " xor ".join(names)
    terms = (
        " and ".join(name if name == active else f"not {name}" for name in names)
        for active in names
    )
    return " or ".join(f"({term})" for term in terms)


def _format_bits(values: Iterable[object]) -> str:
    return "".join("1" if value else "0" for value in values)
