"""Transition tables and JFLAP files, against Python's `re` and a search over all paths."""

import gzip
import random
import re
from itertools import product
from pathlib import Path

import openpyxl
import pytest

import neurosim as ns
from neurosim.data.tables import read_table

ENDS_IN_1 = "[01]*1"


def synthesize_text(tmp_path, text, name="table.csv", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return ns.synthesize(table=tmp_path / name, **options)


def list_accepted_words(network, symbols="01", length=4):
    """Simulate every word of `length` symbols, and return the prefixes on which y fires."""
    accepted = set()
    for word in map("".join, product(symbols, repeat=length)):
        if network.inputs == ["x"]:
            stimulus = {"x": word}
        else:
            pairs = zip(network.inputs, symbols, strict=True)
            stimulus = {name: [int(read == symbol) for read in word] for name, symbol in pairs}
        output = ns.Simulation(network, stimulus, "events").run(length + 2)["y"][1:]
        accepted |= {word[:size] for size in range(length + 1) if output[size]}
    return accepted


def list_words(predicate, symbols="01", length=4):
    words = ("".join(word) for size in range(length + 1) for word in product(symbols, repeat=size))
    return set(filter(predicate, words))


def format_jflap(transitions, final=(1,), initial=(0,), structure_type="fa", state_count=2):
    """Lay the XML out as JFLAP 7.1 does on Windows."""
    lines = [f"<type>{structure_type}</type>", "<automaton>", "<!--The list of states.-->"]
    for state in range(state_count):
        lines += [f'<state id="{state}" name="q{state}">', "<x>60.0</x>", "<y>90.0</y>"]
        if state in initial:
            lines.append("<initial/>")
        if state in final:
            lines.append("<final/>")
        lines.append("</state>")
    for source, label, target in transitions:
        read = f"<read>{label}</read>" if label else "<read/>"
        lines.append(f"<transition><from>{source}</from><to>{target}</to>{read}</transition>")
    prolog = '<?xml version="1.0" encoding="UTF-8" standalone="no"?><!--Created with JFLAP 7.1.-->'
    return "&#13;\n\t".join([f"{prolog}<structure>", *lines, "</automaton>", "</structure>"])


JFLAP_ENDS_IN_1 = format_jflap([(0, "0", 0), (0, "1", 1), (1, "0", 0), (1, "1", 1)])

TABLES = {
    "markdown": "| state | 0 | 1 |\n|---|---|---|\n| no | no | yes |\n| *yes | no | yes |\n",
    "markdown without outer pipes": "state | 0 | 1\n:-- | :-: | --:\na | a | b\n\\*b | a | b\n",
    "markdown in prose": (
        "# Task 2\n\nAccept (0|1)*1.\n\n| | `0` | `1` |\n|-|-|-|\n| \\***b** | a | **b** |\n"
        "| &rarr; **a** | *a* | b |\n\nThat is (0|1)*1, again.\n"
    ),
    "markdown with math": (
        "| $\\delta$ | 0 | 1 |\n|--|--|--|\n| $*q_1$ | $\\emptyset$ | |\n"
        "| $\\rightarrow q_{0}$ | $\\{q_0\\}$ | $\\{q_0, q_1\\}$ |\n"
    ),
    "markdown with a blank line": "|state|0|1|\n|-|-|-|\n|*b|a|b|\n\n|->a|a|b|\n",
    "bold with a column": "state,0,1,Accepting?\n**a**,a,b,no\n**b**,a,b,yes\n",
    "bold with a star": "state,0,1\n**a**,a,b\n***b**,a,b\n",
    "quoted list": 'state,0,1\n->s,s,"s, t"\n*t,-,-\n',
    "unquoted sets": "state,0,1\n->s,{s},{s,t}\n*t,{},∅\n",
    "list between spaces": "state,0,1\ns,s,s t\n*t,,\n",
    "numbered states": 'state,0,1,accept\n0,0,"0,1",0\n1,,,1\n',
    "empty transitions": "state,0,1,ε\ns,s,s,m\nm,,n,s\nn,,,t\n*t,,,\n",
    "two start states": 'state,0,1\n->s,s,"s,m"\n->m,m,"m,t"\n*t,-,-\n',
    "sets as names": 'state,0,1\n{s},{s},"{t, s}"\n"*{s,t}",{s},"{s,t}"\n',
    "pairs as names": 'state,0,1\n"(a,b)","(a,b)","(b,a)"\n"*(b,a)","(a,b)","(b,a)"\n',
    "list with bars": "state,0,1\ns,s,s|t\n*t,-,-\n",
    "column of marks": ",,0,1\n*,b,a,b\n→,a,a,b\n",
    "start column": "state,0,1,start,final\nb,a,b,0,1\na,a,b,1,0\n",
    "aligned with spaces": "       0    1\n-----------------\n * t   -    -\n-> s   s    {s, t}\n",
    "horizontal rule": "state  0  1\n-----  -  -\na      a  b\n*b     a  b\n",
    "title and comment": "Ends in one,,\nstate,0,1\n#old,b,b\na,a,b\nb*,a,b\n",
    "title of several cells": "Exported,today,\nstate,0,1\na,a,b\n*b,a,b\n",
    "number sign as heading": "#,0,1\n1,1,2\n*2,1,2\n",
    "code fence": "```csv\nstate,0,1\na,a,b\n*b,a,b\n```\n",
    "floats of pandas": "state,0,1,accept\n0,0.0,1.0,0\n1,0.0,1.0,1\n2,,,0\n",
    "index of pandas": ",state,0,1,accept\n0,0,0,1,False\n1,1,0,1,True\n",
    "arff": (
        "@relation r\n@attribute state {a,b}\n@attribute 0 {a,b}\n@attribute 1 {a,b}\n"
        "@attribute accept numeric\n@data\na,a,b,0\nb,a,b,1\n"
    ),
    "jflap": JFLAP_ENDS_IN_1,
    "jflap 4": re.sub('</?automaton>| name="q."', "", JFLAP_ENDS_IN_1),
    "jflap range": format_jflap([(0, "[0-1]", 0), (0, "1", 1)]),
}


@pytest.mark.slow
@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_synthesize_each_notation_accepts_words_that_end_in_1(tmp_path, text):
    network = synthesize_text(tmp_path, text, "automaton.txt")
    assert list_accepted_words(network) == list_words(re.compile(ENDS_IN_1).fullmatch)


def test_synthesize_workbook_and_gzip_accept_words_that_end_in_1(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [None, 0, 1], ["s", "s", "s, t"], ["*t"]:
        workbook.active.append(row)
    workbook.save(tmp_path / "table.xlsx")
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(TABLES["quoted list"].encode()))
    for name in "table.xlsx", "table.csv.gz":
        network = ns.synthesize(table=tmp_path / name)
        assert list_accepted_words(network) == list_words(re.compile(ENDS_IN_1).fullmatch)


def test_synthesize_heading_with_two_symbols_shares_transitions(tmp_path):
    network = synthesize_text(tmp_path, 'state,"a, b",c\ns,s,t\n*t,-,-\n')
    assert list_accepted_words(network, "abc", 3) == {"c", "ac", "bc", "aac", "abc", "bac", "bbc"}


def test_synthesize_symbol_named_start_stays_a_symbol(tmp_path):
    network = synthesize_text(tmp_path, "state,start,stop\noff,on,off\n*on,on,off\n")
    assert network.inputs == ["start", "stop"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,0,1\n**a**,a,b\n**b**,a,b\n", "no state accepts"),
        (
            "state,0,1\na,a,a\n*b,a,b\n",
            "no accepting state can be reached from the start state 'a'",
        ),
        ("state,0,1\n*a,a,b\n*b*,a,b\n", "line 3: the stars of '*b*' may mean italics"),
        ('state,0,1\ns,s,"s, u"\n*t,-,-\n', "line 2: column '1': no state 'u'"),
        ("state,0,1\ns,s,s,t\n*t,-,-\n", "{s, t} for several"),
        ("state,0,1\n*a,a,a\nb (start),a,a\n", "line 3: no transition leads to 'b (start)'"),
        ("state,#REF!,1\n*a,a,a\n", "its cell 2 is #REF!"),
        ("0,1,2\n1,1,2\n*2,1,2\n", "first row must"),
        ("->a,b,-\n*b,b,b\n", "first row must"),
        ("state,0,1,final,output\n0,0,1,0,0\n1,0,1,1,1\n", "mean the same"),
        ("state,0,1,start\n*0,0,1,0\n1,0,1,1\n", "may mark the start state or be a symbol"),
        ("state,0,1\n", "no states follow"),
        ("|s|0|1|\n|-|-|-|\n|*a|a|a|\n\n|s|0|1|\n|-|-|-|\n|*b|b|b|\n", "second Markdown table"),
        (format_jflap([(0, "0,1", 1)]), "'0,1', each character of which JFLAP takes for a symbol"),
        (format_jflap([(0, "λ", 1)]), "leave the label empty"),
        (format_jflap([(0, "[1-0]", 1)]), "cannot read the range"),
        (format_jflap([(0, "1", 7)]), "<to> is '7', and no state has that id"),
        (format_jflap([(0, "1", 1)], initial=()), "0 initial states"),
        (format_jflap([(0, "1", 1)], final=()), "no state accepts"),
        (format_jflap([(1, "1", 0)]), "no accepting state can be reached"),
        (format_jflap([(0, "1" * 5000, 1)]), "too large"),
        (format_jflap([], structure_type="pda"), "a JFLAP pushdown automaton"),
        (format_jflap([], structure_type="turing"), "a JFLAP Turing machine"),
        (format_jflap([], structure_type="mealy"), "a JFLAP Mealy machine"),
        (format_jflap([], structure_type="grammar"), "a JFLAP grammar"),
        (JFLAP_ENDS_IN_1[:-5], "not valid XML"),
        ('<structure type="fsa"></structure>', "a JFLAP 8 file"),
    ],
    ids=lambda value: value[-30:],
)
def test_synthesize_bad_automaton_names_file_and_cause(tmp_path, text, message):
    with pytest.raises(ns.NeurosimError, match=rf"table\.csv: .*{re.escape(message)}"):
        synthesize_text(tmp_path, text)


PARITY_TABLE = "state,0,1,accept\neven,even,odd,0\nodd,odd,even,1\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("odd,even,1", "odd,evn,1", "line 3: column"),
        ("odd,even,1", "odd,even,0", "no state accepts"),
        ("odd,even,1", "odd,even,maybe", "must be 1 or 0"),
        ("\nodd,", "\neven,", "has a row already"),
        ("\neven,", "\n*even,", "says that it rejects"),
        ("state,0,1", "state,0,0", "different symbols"),
    ],
)
def test_synth_invalid_table_exits_with_cause(cli, old, new, message):
    Path("table.csv").write_text(PARITY_TABLE.replace(old, new))
    result = cli("synth", "table.csv")
    assert result.exit_code == 2
    assert message in result.stderr


def test_synthesize_invalid_cell_sets_error_line_and_column(tmp_path):
    with pytest.raises(ns.NeurosimError) as caught:
        synthesize_text(tmp_path, PARITY_TABLE.replace("odd,even,1", "odd,evn,1"))
    assert (caught.value.line, caught.value.fields) == (3, {"column": "1"})


def test_synth_empty_outer_columns_give_same_output(cli):
    Path("table.csv").write_text(PARITY_TABLE)
    expected = cli("synth", "table.csv")
    assert expected.exit_code == 0
    Path("table.csv").write_text("".join(f",{line},\n" for line in PARITY_TABLE.splitlines()))
    assert cli("synth", "table.csv").stdout == expected.stdout


def test_synth_table_without_header_is_refused(cli):
    Path("table.csv").write_text("A,B,C\nB,B,C\n*C,C,C\n")
    assert "first row must" in cli("synth", "table.csv").stderr


def test_synth_textbook_marks_select_start_and_accepting_states(cli):
    table = "\tcoin\tpush\n*open\topen\t-\n→ shut\topen\tshut\n"
    Path("table.tsv").write_text(table, encoding="utf-8")
    assert cli("synth", "table.tsv", "-o", "net.toml").exit_code == 0
    assert cli("run", "net.toml").exit_code == 0
    stimulus = {"coin": "0110", "push": "1001"}
    trace = ns.Simulation(ns.load("net.toml").network, stimulus).run(6)
    assert trace["y"].tolist() == [0, 0, 0, 1, 1, 0]
    assert trace["shut_then_coin"].tolist() == [0, 0, 1, 0, 0, 0]


def test_synthesize_exponential_subset_count_is_refused(tmp_path):
    rows = [f"{state},{state + 1},{state + 1}" for state in range(1, 30)]
    with pytest.raises(ns.NeurosimError, match="made deterministic"):
        synthesize_text(tmp_path, "\n".join(["state,0,1", "0,0,{0,1}", *rows, "*30,-,-"]))


def test_synthesize_regex_that_matches_nothing_is_refused():
    with pytest.raises(ns.NeurosimError, match="no word of 0, 1 matches"):
        ns.synthesize(regex="1[^01]")


def has_accepting_path(transitions, final, word):
    """Search the pairs of a state and the unread input, as JFLAP's simulator does."""
    configurations = [(0, word)]
    for state, unread in configurations:
        for source, label, target in transitions:
            successor = target, unread.removeprefix(label)
            if source == state and unread.startswith(label) and successor not in configurations:
                configurations.append(successor)
    return any((state, "") in configurations for state in final)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_synthesize_random_nfa_matches_path_search(tmp_path, seed):
    rng = random.Random(seed)
    labels = ["", "a", "a", "b", "b", "ab", "aa", "bab"]
    transitions = [(0, "a", 1), (1, "b", 3)]
    transitions += [(rng.randrange(4), rng.choice(labels), rng.randrange(4)) for _ in range(5)]
    text = format_jflap(transitions, final=[3], state_count=4)
    network = synthesize_text(tmp_path, text, "nfa.jff", style=rng.choice(["weighted", "1943"]))
    expected = list_words(lambda word: has_accepting_path(transitions, [3], word), "ab", 5)
    assert list_accepted_words(network, "ab", 5) == expected


def test_synthesize_inputs_add_a_symbol_or_are_refused(tmp_path):
    text = format_jflap([(0, "a", 1), (1, "a", 0)])
    network = synthesize_text(tmp_path, text, "odd.jff", inputs=["a", "b"])
    assert list_accepted_words(network, "ab") == {"a", "aaa"}
    with pytest.raises(ns.NeurosimError, match="no input stands for 'a'"):
        synthesize_text(tmp_path, text, "odd.jff", inputs=["b", "c"])


@pytest.mark.parametrize(
    "text", [TABLES["quoted list"], format_jflap([(0, "+", 0), (0, ".", 1), (0, "7", 1)])]
)
def test_synth_file_without_extension_writes_a_scenario_that_passes(cli, text):
    Path("automaton").write_text(text, encoding="utf-8")
    assert "after each symbol" in cli("synth", "automaton", "-o", "net.toml").stdout
    assert "1 check passed" in cli("run", "net.toml").stdout


def test_synth_unreachable_state_prints_a_note(cli):
    Path("table.csv").write_text("state,0,1\n*a,a,a\nb,a,b\n")
    assert "no input leads from the start state 'a' to 'b'" in cli("synth", "table.csv").stderr


def test_read_table_markdown_gives_header_and_rows(tmp_path):
    text = "Data\n\n| **a\\|b** | my_x_2 |\n|--:|--:|\n| -1 | 2.5 |\n| `3` | *4* |\n"
    (tmp_path / "data.md").write_text(text)
    table = read_table(tmp_path / "data.md")
    assert table.names == ["a|b", "my_x_2"]
    assert table.read_numbers([0, 1]).tolist() == [[-1, 2.5], [3, 4]]


def test_read_table_bar_separated_row_of_dashes_is_data(tmp_path):
    (tmp_path / "data.txt").write_text("a|b\n1|2\n-|-\n3|4\n")
    table = read_table(tmp_path / "data.txt")
    assert (table.names, len(table)) == (["a", "b"], 3)
