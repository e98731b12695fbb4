"""Truth tables as Digital and Logisim-evolution export them, in training, synthesis and specs."""

import io
import itertools
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import neurosim as ns
from neurosim.data import DataSpec, load_data
from neurosim.data.tables import read_table
from neurosim.errors import NeurosimError

COUNTING_ORDER = [[0, 0], [0, 1], [1, 0], [1, 1]]
HALF_ADDER = "P,Q,,Sum,Carry\n0,0,,0,0\n0,1,,1,0\n1,0,,1,0\n1,1,,0,1\n"
CONDENSED_HALF_ADDER = "P,Q,,Sum,Carry\n0,1,,1,0\n1,0,,1,0\n1,1,,0,1\n"
LOGISIM_TEXT = (
    '# Adder\n# A remark, with "quotes; and | bars\n\n'
    "P Q | Sum Carry\n~~~~~~~~~~~~~~~~\n0 0 |  0    0\n0 1 |  1    0  # one\n"
    "1 0 |  1    0\n1 1 |  0    1\n"
)
LOGISIM_CSV = '"P","Q","|","Sum","Carry"\n' + HALF_ADDER.split("\n", 1)[1].replace(",,", ',"|",')
PARTLY_SPECIFIED = "P,Q,,F,G\n0,0,,0,0\n0,1,,X,1\n1,0,,1,0\n1,1,,X,X\n"


def load_text(text, **keys):
    content = text.encode() if isinstance(text, str) else text
    return load_data(DataSpec(file="table.csv", **keys), read_file=lambda _: content)


def format_columns(data):
    return ["".join(map(str, column)) for column in data.y.reshape(len(data.y), -1).T]


def make_workbook(text):
    workbook = openpyxl.Workbook()
    for line in text.splitlines():
        cells = line.split(",")
        workbook.active.append([int(cell) if cell.isdecimal() else cell or None for cell in cells])
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


HALF_ADDER_FILES = {
    "digital": HALF_ADDER,
    "digital_condensed": CONDENSED_HALF_ADDER,
    "logisim_text": LOGISIM_TEXT,
    "logisim_csv": LOGISIM_CSV,
    "text_with_tabs": re.sub(" +", "\t", LOGISIM_TEXT),
    "text_without_padding": "P Q|Sum Carry\n---+---\n0 0|0 0\n0 1|1 0\n1 0|1 0\n1 1|0 1\n",
    "semicolons": HALF_ADDER.replace(",", ";").replace("\n", "\r\n"),
    "tabs": CONDENSED_HALF_ADDER.replace(",", "\t"),
    "bars": HALF_ADDER.replace(",", "|"),
    "title_and_empty_rows": "Lab 3,,,,\n,,,,\n" + CONDENSED_HALF_ADDER + ",,,,\n",
    "booleans": HALF_ADDER.replace("0", "FALSE").replace("1", "TRUE"),
    "workbook": make_workbook(CONDENSED_HALF_ADDER),
}


@pytest.mark.parametrize("name", HALF_ADDER_FILES)
def test_load_data_any_dialect_gives_inputs_and_targets(name):
    data = load_text(HALF_ADDER_FILES[name])
    assert data.features == ["P", "Q"]
    assert data.targets == ["Sum", "Carry"]
    assert data.X.tolist() == COUNTING_ORDER
    assert format_columns(data) == ["0110", "0001"]


@pytest.mark.parametrize(
    ("text", "expected_columns"),
    [
        ("P,Q,,Differ\n0,1,,1\n1,0,,1\n", ["0110"]),
        ("P,Q,R,,Out\n1,X,0,,1\nX,1,1,,1\n", ["00011011"]),
        ("P,Q,,Either,Both\n1,x,,1,0\nx,1,,1,0\n1,1,,0,1\n", ["0111", "0001"]),
        ("P,Q,,Same,Other\n1,X,,1,0\n0,X,,1,0\n1,1,,0,1\n", ["1111", "0001"]),
        ("P Q | Y\n- 0 | 0\n- 1 | 1\n", ["0101"]),
        ("x | y\n0 | 1\n1 | 0\n", ["10"]),
        (
            "A B[1..0] | D[1..0]\n0 0- | 01\n0 10 | 10\n0 11 | 11\n1 -- | 00\n",
            ["00110000", "11010000"],
        ),
        ('"B[1..0]",,"|","D[1..0]",\n0,-,"|",0,1\n1,0,"|",1,0\n1,1,"|",1,1\n', ["0011", "1101"]),
        ("A | D[4..0]\n0 | 1a\n1 | 05\n", ["10", "10", "01", "10", "01"]),
    ],
)
def test_load_data_compact_rows_are_expanded(text, expected_columns):
    data = load_text(text)
    combinations = itertools.product([0, 1], repeat=len(data.features))
    assert data.X.tolist() == list(map(list, combinations))
    assert format_columns(data) == expected_columns


@pytest.mark.parametrize("seed", range(20))
def test_load_data_random_product_terms_equal_their_disjunction(seed):
    random = np.random.default_rng(seed)
    terms = ["".join(term) for term in random.choice(list("01X"), (6, 5))]
    outputs = random.integers(2, size=6)
    rows = [
        f"{','.join(term)},,{1 - out},{out}\n" for term, out in zip(terms, outputs, strict=True)
    ]
    data = load_text("a,b,c,d,e,,f,g\n" + "".join(rows))
    for index, targets in enumerate(data.y.tolist()):
        matches = [re.fullmatch(term.replace("X", "."), f"{index:05b}") for term in terms]
        active = {output for output, match in zip(outputs, matches, strict=True) if match}
        assert targets == [0 in active, 1 in active]
    assert len(data.y) == 32


def test_load_data_bus_names_its_bits():
    data = load_text("B[1..0] | D\n0- | 0\n1- | 1\n")
    assert data.features == ["B_1", "B_0"]


def test_load_data_condensed_table_has_note():
    (note,) = load_text(CONDENSED_HALF_ADDER).notes
    assert "only true rows" in note
    assert "1 of the 4" in note


@pytest.mark.parametrize(
    "text", ["P,Q,,F,G\n1,0,,1,1\n0,1,,0,1\n", "P Q | F G\n1 0 | 1 0\n0 1 | 0 1\n"]
)
def test_load_data_incomplete_table_keeps_only_listed_rows(text):
    data = load_text(text)
    assert data.X.tolist() == [[1, 0], [0, 1]]
    assert data.notes == ["the truth table has no row for 2 of the 4 input combinations"]


@pytest.mark.parametrize(
    ("keys", "expected_rows", "expected_columns"),
    [
        ({"target": "F"}, [[0, 0], [1, 0]], ["01"]),
        ({"target": 5}, [[0, 0], [0, 1], [1, 0]], ["010"]),
        ({"missing": "drop"}, [[0, 0], [1, 0]], ["01", "00"]),
    ],
)
def test_load_data_dont_care_output_drops_row(keys, expected_rows, expected_columns):
    data = load_text(PARTLY_SPECIFIED, **keys)
    assert data.X.tolist() == expected_rows
    assert format_columns(data) == expected_columns
    assert "with a don't-care output" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PARTLY_SPECIFIED, "output 'F' is don't-care for the inputs 0 1, but another"),
        ("P Q | Y\n0 0 | -\n0 1 | -\n", "every row has a don't-care output"),
        ("P Q | Y\n1 - | 1\n- 1 | 0\n", "inputs 1 1, output 'Y' is 0 on line 3 but 1 on line 2"),
        ("P Q | Y\n0 0 | E\n0 1 | 1\n", "line 2: invalid truth table row.*'E' is not 0, 1 or X"),
        ("P Q | Y\n0 0 | 0\n0 | 1\n", "line 3: .* expected 2 input values, got 1"),
        ("P,Q,R,,Y\n2,X,0,,1\nX,1,1,,1\n", "line 2: .*'2' is not 0, 1 or X"),
        ("P,Q,|,Y\n0,0,|,0\n#REF!,1,|,1\n", "line 3: .*'#REF!' is not 0, 1 or X"),
        ("P,|,D[1..0],\n0,|,1,\n1,|,0,\n", "expected 2 output values, got 1"),
        ("P\t|\tD[1..0]\t\n0\t|\t1\t\n1\t|\t0\t1\n", "expected 2 output values, got 1"),
        ("P | D[1..0]\n0 | 00\n1 | 7\n", "'7' is not a binary or hexadecimal value of 2 bits"),
        ("P P | Y\n0 0 | 0\n", "two columns are named 'P'"),
        (f"B[20..0] | Y\n{'-' * 21} | 1\n", "may have 20 inputs, got 21"),
        ("B[19..0] | Y\n" + f"{'-' * 20} | 1\n" * 1000, "expand to more than"),
        ("P,Q,Y\n0,X,0\n1,1,1\n", "put an empty column between the inputs and the outputs"),
        (HALF_ADDER.replace(",,", ","), "columns 3-4 follow every combination"),
        (HALF_ADDER.replace("0", "-1"), "columns 4-5 follow an empty column"),
        (HALF_ADDER + "1,1,,1,1\n", "columns 4-5 follow an empty column"),
    ],
    ids=lambda value: value[:40],
)
def test_load_data_invalid_or_ambiguous_table_is_refused(text, message):
    with pytest.raises(NeurosimError, match=message):
        load_text(text)


@pytest.mark.parametrize(
    ("text", "expected_features", "row_count"),
    [
        ("a,b,,y\n0,1,,0\n0,1,,1\n1,1,,1\n", ["a", "b"], 3),
        ("a,b,,y\n0,1,,1\n5,1,,0\n", ["a", "b"], 2),
        ("a,b,,y\n0,1,,cat\n1,1,,dog\n", ["a", "b"], 2),
        ("has fur|is cat\n1|1\n0|0\n1|0\n", ["has fur"], 3),
        ("a,b,bias,y\n0,0,1,0\n0,1,1,1\n1,0,1,1\n1,1,1,1\n", ["a", "b", "bias"], 4),
    ],
)
def test_load_data_samples_are_not_read_as_truth_table(text, expected_features, row_count):
    data = load_text(text)
    assert data.features == expected_features
    assert len(data.X) == row_count
    assert not data.is_exercise


def test_read_table_without_header_does_not_expand_rows():
    assert len(read_table("table.csv", content=b"0,1,,1\n1,0,,1\n", header=False)) == 2


@pytest.mark.slow
def test_train_command_condensed_xor_is_learned_and_predicted(cli):
    Path("xor.csv").write_text("P,Q,,Differ\n0,1,,1\n1,0,,1\n")
    report = cli("train", "xor.csv", "--hidden", 4, "--save", "model.toml", "--json").stdout
    assert json.loads(report)["score"]["accuracy"] == 1
    predictions = cli("predict", "model.toml", "xor.csv").stdout.splitlines()[1:]
    assert [line[-1] for line in predictions] == list("0110")


@pytest.mark.parametrize(
    ("formulas", "exit_code"),
    [
        (["Sum = P xor Q", "Carry = P and Q"], 0),
        (["Sum = P or Q", "Carry = P and Q"], 1),
        (["Sum = not (P and Q)", "Carry = P and Q"], 1),  # wrong only on the unlisted row
    ],
)
def test_check_command_truth_table_spec_checks_every_row(cli, formulas, exit_code):
    Path("adder.csv").write_text(CONDENSED_HALF_ADDER)
    Path("spec.toml").write_text('[data]\nfile = "adder.csv"\n')
    cli("synth", *formulas, "-o", "answer.toml")
    assert cli("check", "spec.toml", "answer.toml").exit_code == exit_code


def synthesize_columns(tmp_path, content, **options):
    path = tmp_path / "table.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    network = ns.synthesize(table=path, **options)
    outputs = network.evaluate(list(itertools.product([0, 1], repeat=len(network.inputs))))
    columns = ["".join(str(int(value)) for value in column) for column in np.transpose(outputs)]
    return network, dict(zip(network.outputs, columns, strict=True))


@pytest.mark.parametrize("name", HALF_ADDER_FILES)
def test_synthesize_any_dialect_computes_the_table(tmp_path, name):
    network, columns = synthesize_columns(tmp_path, HALF_ADDER_FILES[name])
    assert network.inputs == ["P", "Q"]
    assert columns == {"Sum": "0110", "Carry": "0001"}


@pytest.mark.parametrize(
    ("text", "expected_columns"),
    [
        ("a,b,s,c\n1,1,0,1\n0,0,0,0\n1,0,1,0\n0,1,1,0\n", {"s": "0110", "c": "0001"}),
        (
            "|a|b|y|\n|---|---|---|\n|0|0|0|\n|1|0|1|\n|0|1|0|\n|1|1|0|\n",
            {"y": "0010"},
        ),
        ("| a | b | | y |\n|---|---|---|---|\n| 1 | 0 | | **1** |\n\nSome prose.\n", {"y": "0010"}),
        ("A,B,,Output\n0,1,,1\n1,0,,1\n", {"Output": "0110"}),
        ("state,in,,next\n0,0,,0\n0,1,,1\n1,0,,1\n1,1,,0\n", {"next": "0110"}),
    ],
)
def test_synthesize_other_layouts_compute_the_table(tmp_path, text, expected_columns):
    assert synthesize_columns(tmp_path, text)[1] == expected_columns


def test_synthesize_dont_care_outputs_give_copies_of_inputs(tmp_path):
    network, columns = synthesize_columns(tmp_path, PARTLY_SPECIFIED)
    assert columns == {"F": "0011", "G": "0101"}
    assert len(network.synapses) == 2


def test_synthesize_omitted_rows_are_false_with_note(tmp_path):
    network, columns = synthesize_columns(tmp_path, "P Q | F G\n0 1 | 1 1\n1 0 | 1 1\n")
    assert columns == {"F": "0110", "G": "0110"}
    assert "no row for 2 of the 4" in network.notes[0]


def test_synthesize_transition_table_of_bits_is_an_automaton(tmp_path):
    (path := tmp_path / "table.txt").write_text("state,a,b,,output\n0,0,1,,0\n1,0,1,,1\n")
    assert ns.synthesize(table=path).inputs == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("P Q | Y\n0 0 | 0\n0 1 | E\n", {}, "line 3: invalid truth table row"),
        ("p,q,r\nT,T,T\nT,F,F\nF,T,T\nF,F,T\n", {}, "0, 1 or X in every other cell"),
        ("a,b,y\n0,0,0\n0,1,1\n1,X,1\n", {}, "a truth table needs a header, an empty column"),
        ("a,b,c,,output\n0,1,0,,1\n1,0,1,,1\n", {}, "may be a truth table or a transition table"),
        ("a,b,c,y\n0,0,1,1\n0,1,0,1\n1,0,0,1\n1,1,1,1\n", {}, "a truth table needs a header"),
        ("state,a,b,,accept\n0,0,1,,0\n1,1,0,,0\n", {}, "no state accepts"),
        ("state | a b\n0 | 0 1\n1 | 2 1\n2 | 0 1\n", {}, "must name the state column"),
        (HALF_ADDER, {"inputs": ["Q", "P"]}, r"names its inputs \(P, Q\)"),
    ],
)
def test_synthesize_invalid_or_ambiguous_table_is_refused(tmp_path, text, options, message):
    with pytest.raises(NeurosimError, match=message):
        synthesize_columns(tmp_path, text, **options)


def test_synth_command_result_passes_spec_of_same_file(cli):
    Path("table.txt").write_text("A B[1..0] | D[1..0]\n0 0- | 01\n0 1- | 10\n1 -- | --\n")
    Path("spec.toml").write_text('[data]\nfile = "table.txt"\n')
    assert cli("synth", "table.txt", "-o", "answer.toml").exit_code == 0
    assert cli("run", "answer.toml").exit_code == 0
    assert cli("check", "spec.toml", "answer.toml").exit_code == 0
