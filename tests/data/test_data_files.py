"""Data files: selecting columns, reporting invalid cells, and matching a network's inputs."""

import re
import shlex
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurosim.data import DataSpec, load_data, read_input_matrix_from_table
from neurosim.data.tables import read_table
from neurosim.errors import NeurosimError
from neurosim.files import load_network

PETS = "mass,coat,kind\n4,short,cat\n30,long,dog\n5,long,cat\n25,bald,dog\n"
CLEAN = "a,b,y\n5,2,cat\n3,4,dog\n8,1,cat\n"


@pytest.fixture
def load_csv(tmp_path):
    def load_csv(text, test_text=None, **keys):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        if test_text:
            (tmp_path / "test.csv").write_text(test_text, encoding="utf-8")
            keys["test"] = {"file": "test.csv"}
        return load_data(DataSpec.model_validate({"file": "data.csv", **keys}), folder=tmp_path)

    return load_csv


@pytest.fixture
def read_input_rows(tmp_path):
    def read_input_rows(text, inputs):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        return read_input_matrix_from_table(read_table(tmp_path / "new.csv"), inputs)[0].tolist()

    return read_input_rows


def make_numbered_csv(header, rows, start=1):
    return header + "".join(f"{start + row},{row * 7 % 5},{row % 2}\n" for row in range(rows))


def test_load_data_clean_file_gives_named_columns_without_notes(load_csv):
    data = load_csv(CLEAN)
    assert (data.features, data.targets, data.has_feature_names, data.is_exercise) == (
        ["a", "b"],
        ["y"],
        True,
        False,
    )
    assert (data.X.tolist(), data.y.tolist()) == ([[5, 2], [3, 4], [8, 1]], ["cat", "dog", "cat"])
    assert (data.source, data.notes) == ("data.csv", [])


def test_load_data_unnamed_features_are_numbered_by_column(load_csv):
    data = load_csv("1,5,6\n0,7,8\n", target="1")
    assert (data.features, data.has_feature_names, data.targets) == (["x2", "x3"], False, [])
    assert data.target_description == "column 1"


def test_load_data_integer_spellings_give_one_label(load_csv):
    assert load_csv("a,y\n5,1\n3,1.0\n8,+1\n2,-1\n4,-0\n").y.tolist() == [1, 1, 1, -1, 0]
    assert load_csv("a;y\n5,5;1\n3,5;1.0\n").y.tolist() == [1, 1]
    assert "line 4, column 'y': among numbers, 'O'" in load_csv("a,y\n5,1\n3,0\n8,O\n").notes[0]


def test_load_data_categorical_column_is_one_hot_encoded_in_order(load_csv):
    data = load_csv(PETS, categorical="coat", features=["coat", "mass"])
    assert data.features == ["coat=bald", "coat=long", "coat=short", "mass"]
    assert data.X.tolist() == [[0, 0, 1, 4], [0, 1, 0, 30], [0, 1, 0, 5], [1, 0, 0, 25]]


@pytest.mark.parametrize(
    ("text", "expected_features", "note"),
    [
        (make_numbered_csv("age,a,y\n", 30, start=10), ["age", "a"], "column 'age' goes up by 1"),
        (
            make_numbered_csv("", 12, start=0),
            ["x2"],
            "left out column 1, which only numbers the rows",
        ),
        (
            make_numbered_csv("Id,a,y\n", 4),
            ["a"],
            "left out column 'Id', which only numbers the rows",
        ),
        (",a,y\nFiat,5,1\nVolvo,3,0\n", ["a"], "left out column 1, which holds row names"),
        ("a,,b,y\n5,,1,1\n3,,1,0\n", ["a", "b"], "left out column 2, which is empty"),
        (make_numbered_csv("hours,a,y\n", 8), ["hours", "a"], "column 'hours' goes up by 1"),
        ("userId,a,y\n71,5,1\n13,3,0\n", ["userId", "a"], "column 'userId' looks like an id"),
        ("0,0\n1,1\n", ["x1"], ""),
        ("0,1,0\n1,0,1\n", ["x1", "x2"], ""),
        ("acid,valid,y\n7,5,1\n3,3,0\n", ["acid", "valid"], ""),
    ],
)
def test_load_data_row_numbers_and_ids_get_note(load_csv, text, expected_features, note):
    data = load_csv(text)
    assert data.features == expected_features
    assert [line[: len(note)] for line in data.notes] == ([note] if note else [])


def test_load_data_row_numbers_listed_in_features_are_kept(load_csv):
    assert load_csv(make_numbered_csv("id,a,y\n", 20), features=["id", "a"]).features == ["id", "a"]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (CLEAN + "1,,dog\n", {}, r"line 5: column 'b': the cell is empty.*missing = \"drop\""),
        (CLEAN + "#DIV/0!,1,dog\n", {}, "line 5: column 'a': '#DIV/0!' is a missing value"),
        (CLEAN + "1,1,NA\n", {"classes": ["cat"]}, "line 5: column 'y': 'NA' is a missing"),
        (CLEAN + "1,2 cm,dog\n", {"missing": "drop"}, "line 5: column 'b': '2 cm' is not a number"),
        (CLEAN + "inf,2,dog\n", {}, "line 5: column 'a': 'inf' is not a number"),
        (CLEAN + '"1,234",2,dog\n', {}, "line 5: column 'a': '1,234' may have a decimal comma"),
        ("a;y\n1,5;0\n2,5;1\n3.5;1\n", {}, "line 4: column 'a': .* with a decimal comma"),
        (PETS, {}, r"line 2: column 'coat': .*categorical = \[\"coat\"\]"),
        (CLEAN + "1,2,Cat\n", {}, "line 5: column 'y': 'Cat' differs from 'cat' on line 2"),
        (CLEAN + "1,2,c at\n", {"classes": ["cat", "dog"]}, "line 5: .* only in case or spacing"),
        (PETS + "3,Long,cat\n", {"categorical": [2]}, "line 6: column 'coat': 'Long' differs"),
        (CLEAN + '1,2,"cat\n3,4,dog"\n', {}, "line 5: column 'y': .* several lines"),
        ("a,b,y\n1,,0\n3,,1\n", {"missing": "drop"}, "line 2: column 'b': .* other columns"),
        ("a,a,y\n5,2,0\n3,4,1\n", {}, "two columns are named 'a'"),
        ("y,a\n1.5,1\n2.5,2.5\n", {}, "the last column, 'a', .* target = \"y\""),
        (
            "a,price\n1,90\n5,200\n2,310\n9,450\n4,700\n8,999\n",
            {},
            "the last .* differ.*continuous = true",
        ),
        ("a\n5\n3\n", {}, "found only one column"),
        ("a,price\n1,1.5\n2,2\n1,3\n2,4\n", {}, "the last column, 'price', .* continuous"),
        ("a,price\n5,1.5\n3,2\n4,dear\n", {}, "line 4: column 'price': 'dear' is not a number"),
        ("label,p,q\n1,5,0\n0,3,0\n", {}, r"the last column, 'q', .*target = \"label\""),
        ("a,5,2007\nb,3,2008\n" * 2, {}, r"the last column, 3, .* years.*target = 1"),
    ],
)
def test_load_data_invalid_cell_error_names_location_and_fix(load_csv, text, keys, message):
    with pytest.raises(NeurosimError, match=rf"data\.csv: {message}"):
        load_csv(text, **keys)


def test_load_data_missing_drop_note_lists_lines(load_csv):
    data = load_csv(CLEAN + "?,1,dog\n7,7,dog\n1,1,\n", missing="drop")
    assert data.X[:, 0].tolist() == [5, 3, 8, 7]
    assert data.notes == ["left out 2 rows with missing cells: lines 5, 7"]


def test_load_data_invalid_cell_outside_selection_is_ignored(load_csv):
    assert len(load_csv(CLEAN + "?,x,eel\n", classes=["cat", "dog"]).X) == 3
    assert len(load_csv(CLEAN + "1,x,dog\n", ignore="b").X) == 4


def test_load_data_labels_differing_in_case_are_kept_if_declared(load_csv):
    assert load_csv("p,y\n5,a\n3,A\n", classes=["a", "A"]).y.tolist() == ["a", "A"]


def test_load_data_test_file_is_encoded_like_training_file(load_csv):
    test_text = "Kind,coat,mass\ndog,long,20\ncat,,3\n"
    data = load_csv(PETS, test_text, categorical="coat", missing="drop", positive="dog")
    assert (data.test.X.tolist(), data.test.y.tolist()) == ([[20, 0, 1, 0]], [1])
    assert data.notes == ["test data: left out 1 row with missing cells: line 3"]


@pytest.mark.parametrize(
    ("test_text", "message"),
    [
        ("mass,coat,kind\n2,curly,dog\n", r"test\.csv: line 2: column 'coat': the category"),
        ("mas,coat,kind\n2,long,dog\n", r"test\.csv: no column 'mass'"),
        ("mass,coat,kind\n2,long,Dog\n", "test: .* use one spelling"),
    ],
)
def test_load_data_mismatched_test_file_raises(load_csv, test_text, message):
    with pytest.raises(NeurosimError, match=message):
        load_csv(PETS, test_text, categorical="coat")


@pytest.mark.parametrize(
    ("text", "inputs", "expected"),
    [
        ("note,B,a\nhi,1,2\n", ["a", "b"], [[2, 1]]),
        ("coat,mass\nlong,3\n", ["mass", "coat=bald", "coat=long"], [[3, 0, 1]]),
        ("a=b,c\n1,<=5\n", ["a=b", "c=<=5", "c=>5"], [[1, 1, 0]]),
        ("n,m\n2.0,1\n", ["n=1", "n=2"], [[0, 1]]),
        ("7,8,9\n", ["x3", "x2"], [[9, 8]]),
        ("p,q,r\n7,8,9\n", ["x3", "x2"], [[9, 8]]),
        ("x2,x1\n7,8\n", ["x1", "x2"], [[8, 7]]),
        ("3,long\n", ["mass", "coat=bald", "coat=long"], [[3, 0, 1]]),
        ("3,4,cat\n", ["a", "b"], [[3, 4]]),
    ],
)
def test_read_input_matrix_matching_table_gives_inputs_in_order(
    read_input_rows, text, inputs, expected
):
    assert read_input_rows(text, inputs) == expected


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        ("mas,b\n1,2\n", ["mass"], "no column for the network's input 'mass'; did you mean 'mas'"),
        ("m,coat\n1,lnog\n", ["coat=long"], "line 2: column 'coat': .* did you mean 'long'"),
        (
            "a,b\n1,2\n3,\n",
            ["a", "b"],
            "line 3: column 'b': the cell is empty; .*missing = \"drop\"",
        ),
        ("7,8\n", ["x3"], "the network's input 'x3' is column 3"),
        ("1,2,3,4\n", ["a", "b"], "the table has 4 columns with no names"),
        ("1,5,5\n2,5,6\n3,7,7\n", ["a", "b"], "the table has 3 columns with no names"),
    ],
)
def test_read_input_matrix_mismatched_table_raises(read_input_rows, text, inputs, message):
    with pytest.raises(NeurosimError, match=rf"new\.csv: {message}"):
        read_input_rows(text, inputs)


CSV_FRAGMENTS = [
    *',,,;\t "\n\n\n\r\0#',
    "0",
    "1",
    "2.5",
    "1,234",
    "a",
    "A",
    "NA",
    "é",
    "id",
    "sep=",
    "1e999",
]
SPEC_KEY_STRATEGIES = {
    "header": st.booleans(),
    "missing": st.just("drop"),
    "target": st.sampled_from([1, [1, 2], "a"]),
    "categorical": st.sampled_from([1, 2]),
    "positive": st.sampled_from([1, "a"]),
    "test": st.sampled_from([0.5, {"file": "any.csv"}]),
}


@pytest.mark.slow
@given(
    st.lists(st.sampled_from(CSV_FRAGMENTS), max_size=40),
    st.fixed_dictionaries({}, optional=SPEC_KEY_STRATEGIES),
)
def test_load_data_arbitrary_file_gives_finite_rows_or_error(tmp_path_factory, fragments, keys):
    directory = tmp_path_factory.getbasetemp()
    (directory / "any.csv").write_bytes("".join(fragments).encode())
    try:
        data = load_data(DataSpec.model_validate({"file": "any.csv", **keys}), folder=directory)
    except NeurosimError as error:
        assert error.file or error.key
    else:
        assert data.X.shape == (len(data.y), len(data.features))
        assert data.X.size and np.isfinite(data.X).all()


def get_first_suggestion(error):
    """Return the settings of the first fix that `error` suggests, as keys of a `DataSpec`."""
    first, *others = error.full_message.settings
    is_combined = others and f"{first} together with {others[0]}" in str(error)
    return {setting.name: setting.value for setting in [first, *others][: 2 if is_combined else 1]}


ONE_HOT = "0.1,0.1,1,0,0\n0.9,0.9,1,0,0\n0.1,0.9,0,1,0\n0.5,0.2,0,1,0\n0.9,0.1,0,0,1\n"
PANDAS = "0,1,2\n" + "".join(f"{row}.5,-{row % 7}.25,{row % 2}\n" for row in range(40))
VOTES = "p,q,r,kind\ny,n,y,A\nn,?,y,B\ny,y,n,A\nn,n,n,B\n"
PEOPLE = 'name,"sex, stated",age,y\n' + "".join(
    f"P{row},{'fm'[row % 2]},{row % 7},{row % 3 % 2}\n" for row in range(30)
)
WIDE = "5,a,a,a,a,x\n3,b,b,b,b,z\n8,a,b,a,b,x\n"
ADVICE_CASES = [
    (ONE_HOT, {}, (5, 2), "column 3, column 4, column 5"),
    (ONE_HOT.replace(",0,", ",-1,").replace(",0,", ",-1,"), {}, (5, 2), "column 3, col"),
    (ONE_HOT, {"categorical": 1}, (5, 4), "column 3, column 4, column 5"),
    (PANDAS, {}, (40, 2), "2"),
    ("kind,1,2\nA,0,1\nA,1,3\nB,5,0\nB,6,1\n", {"target": "1"}, (4, 2), "kind"),
    ("A,2,0\nA,1,1\nB,7,0\nB,8,1\n", {}, (4, 2), "column 1"),
    (VOTES, {}, (4, 7), "kind"),
    (VOTES, {"categorical": "p"}, (4, 7), "kind"),
    (PEOPLE, {}, (30, 3), "y"),
    (PEOPLE, {"features": [1, 3]}, (30, 1), "y"),
    (PEOPLE, {"ignore": 2}, (30, 1), "y"),
    (WIDE, {}, (3, 9), "column 6"),
    (CLEAN + "1,,dog\n", {}, (3, 2), "y"),
]


@pytest.mark.parametrize(("text", "keys", "shape", "target"), ADVICE_CASES)
def test_load_data_suggested_settings_give_expected_data(load_csv, text, keys, shape, target):
    with pytest.raises(NeurosimError) as raised:
        load_csv(text, **keys)
    data = load_csv(text, **keys | get_first_suggestion(raised.value))
    assert data.X.shape == shape
    assert data.target_description.startswith(target)


@pytest.mark.slow
@pytest.mark.parametrize(("text", "keys", "shape", "target"), ADVICE_CASES)
def test_train_command_suggested_flags_give_expected_data(cli, text, keys, shape, target):
    Path("data.csv").write_text(text, encoding="utf-8")
    flags = {f"--{key}": ",".join(map(str, np.atleast_1d(value))) for key, value in keys.items()}
    command = ["train", "data.csv", "--epochs", 1, "--engine", "events"]
    message = cli(*command, *chain(*flags.items())).stderr
    flag_pattern = r"--(?:no-)?header|--\w+ (?:'[^']*'|[^\s;]*[^\s,;])"
    match = re.search(rf"({flag_pattern})(?: together with ({flag_pattern}))?", message)
    suggested = shlex.split(" ".join(filter(None, match.groups())))
    kept = [(flag, value) for flag, value in flags.items() if flag not in suggested]
    report = " ".join(cli(*command, *chain(*kept), *suggested).stdout.split())
    assert f"{shape[0]} rows; {shape[1]} feature" in report
    assert f"target {target}" in report


@pytest.mark.parametrize("column", range(16))
def test_load_data_two_input_truth_table_is_not_read_as_one_hot(load_csv, column):
    text = "".join(f"{row // 2},{row % 2},{column >> row & 1}\n" for row in range(4))
    if column == 0b0101:  # y is not b, which is just what two class columns look like
        assert load_csv(text, target=3).X.shape == (4, 2)
    else:
        assert load_csv(text).X.shape == (4, 2)


def test_load_data_number_that_names_another_column_is_ambiguous(load_csv):
    with pytest.raises(NeurosimError, match="write x3 for the column named '2'"):
        load_csv(PANDAS, header=True, target="2")
    assert load_csv(PANDAS, header=True, target="x3").features == ["0", "1"]
    assert load_csv(PANDAS, header=True, ignore="0").features == ["1"]


def test_load_data_missing_category_is_encoded_unless_dropped(load_csv, read_input_rows):
    data = load_csv(VOTES, categorical="1-3")
    assert data.features[2:5] == ["q=?", "q=n", "q=y"]
    assert read_input_rows("p,q,r\nn,,y\n", data.features) == [data.X[1].tolist()]
    assert len(load_csv(VOTES, categorical="all", missing="drop").X) == 3


def test_load_data_single_quoted_labels_are_integers(load_csv):
    assert load_csv("0.1,0.9,'1'\n0.8,0.2,'-1'\n").y.tolist() == [1, -1]


ARFF = """% The weather
@RELATION weather

@attribute 'the sky' {sunny, 'light rain'}
@attribute wärme real
@attribute play {sí, R&D}

@data
sunny,30.5,sí
% a comment
'light rain', 12, R&D
sunny,?,R&D
"""


def test_load_data_arff_nominal_attributes_are_categorical(load_csv):
    data = load_csv(ARFF, missing="drop")
    assert data.features == ["the sky=light rain", "the sky=sunny", "wärme"]
    assert (data.X.tolist(), data.y.tolist()) == ([[0, 1, 30.5], [1, 0, 12]], ["sí", "R&D"])
    assert data.notes == ["left out 1 row with missing cells: row 3"]


def test_load_data_libsvm_omitted_features_are_zero(load_csv, read_input_rows):
    data = load_csv("+1 1:0.5 3:1\n-1 2:1\n-1\n", "+1 1:2\n")
    assert (data.X.tolist(), data.y.tolist()) == ([[0.5, 0, 1], [0, 1, 0], [0, 0, 0]], [1, -1, -1])
    assert data.test.X.tolist() == read_input_rows("+1 1:2\n", data.features) == [[2, 0, 0]]
    assert load_csv("1 0:4 1:5\n0 1:2\n").X.tolist() == [[4, 5], [0, 2]]


def test_load_data_read_file_callback_supplies_both_files():
    files = {"a/train.csv": CLEAN.encode(), "test.csv": b"a,b,y\n1,2,dog\n"}
    spec = DataSpec(file="a/train.csv", test=DataSpec(file="test.csv"))
    data = load_data(spec, read_file=files.__getitem__)
    assert (data.source, len(data.X), data.test.X.tolist()) == ("train.csv", 3, [[1, 2]])


PENGUINS = {"target": "species", "features": [3, 4, 5, 6], "missing": "drop"}


# The class counts are those in each data set's own description.
@pytest.mark.parametrize(
    ("file", "keys", "width", "counts"),
    [
        ("iris.data", {}, 4, [50, 50, 50]),
        ("sonar.all-data", {}, 60, [97, 111]),
        ("seeds_dataset.txt", {}, 7, [70, 70, 70]),
        ("winequality-red.csv", {}, 11, [10, 18, 53, 199, 638, 681]),
        ("breast-cancer-wisconsin.data", {"missing": "drop", "ignore": 1}, 9, [239, 444]),
        ("penguins.csv", PENGUINS, 4, [68, 123, 151]),
    ],
)
def test_load_data_public_table_has_documented_class_counts(public_data, file, keys, width, counts):
    data = load_data(DataSpec(file=file, **keys), folder=public_data / "tables")
    assert data.X.shape == (sum(counts), width)
    assert sorted(Counter(data.y.tolist()).values()) == counts


def test_load_data_public_table_reports_year_target_and_id_column(public_data):
    directory = public_data / "tables"
    with pytest.raises(NeurosimError, match=r"'year', is a doubtful target.*target = \"species\""):
        load_data(DataSpec(file="penguins.csv"), folder=directory)
    data = load_data(
        DataSpec(file="breast-cancer-wisconsin.data", missing="drop"), folder=directory
    )
    assert data.notes[0].startswith("column 1 looks like an id")


def test_load_data_fraction_in_dropped_row_keeps_class_target(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n1.5,2,0\n?,3,0.5\n4.5,1,1\n2.5,7,1\n")
    data = load_data(DataSpec(file="t.csv", missing="drop"), folder=tmp_path)
    assert (data.y.tolist(), data.has_continuous_targets) == ([0, 1, 1], False)


ARFF_HEADER = (
    "@relation r\n@attribute 'a b' real % note\n@attribute c {'it\\'s',\"5%, up\"}\n@data\n"
)


@pytest.mark.parametrize(
    "rows",
    [
        "0,'it\\'s'\n2.5,'5%, up'\n",
        '0,"it\'s" % a comment, isn\'t it\n% another\n2.5, "5%, up"% and one more\n',
        "0 'it\\'s'\n2.5\t'5%, up'\n",
        "{}\n{0 2.5, 1 '5%, up'}\n",
    ],
)
def test_arff_quotes_comments_and_sparse_rows_give_same_data(load_csv, rows):
    data = load_csv(ARFF_HEADER + rows, target="c")
    assert data.features == ["a b"]
    assert data.X.tolist() == [[0], [2.5]]
    assert data.y.tolist() == ["it's", "5%, up"]


def test_arff_string_and_date_attributes_are_text_columns(load_csv):
    text = (
        "@RELATION r\n@ATTRIBUTE who STRING\n@ATTRIBUTE day DATE 'yyyy-MM-dd'\n"
        "@ATTRIBUTE n INTEGER\n@ATTRIBUTE class{x,y}\n@DATA\nab,2020-01-02,4,x\ncd,?,7,y\n"
    )
    assert load_csv(text, ignore=["who", "day"]).X.tolist() == [[4], [7]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,'it\\'s',{5}", "instance weights such as '{5}'"),
        ("1,'its", "a quote is not closed"),
        ("1,its", "'its' is not a declared category of 'c'"),
        ("one,?", "attribute 'a b' is numeric, got 'one'"),
        ("1", "the row has fewer cells"),
        ("{2 1}", "expected an index from 0 to 1"),
    ],
)
def test_arff_invalid_row_error_names_line_and_construct(load_csv, row, message):
    with pytest.raises(NeurosimError, match=re.escape(f"line 5: invalid ARFF: {message}")):
        load_csv(ARFF_HEADER + row)


def test_libsvm_query_ids_are_left_out_with_note(load_csv):
    data = load_csv("1 qid:1 1:0.5 2:1\n-1 qid:1 1:1\n")
    assert data.X.tolist() == [[0.5, 1], [1, 0]]
    assert data.y.tolist() == [1, -1]
    assert "qid" in data.notes[0]


def test_libsvm_several_labels_are_refused(load_csv):
    with pytest.raises(NeurosimError, match="line 2: this LIBSVM row has several labels"):
        load_csv("3 1:1\n1,2 1:0.5 2:1\n")


@pytest.mark.parametrize("header", ["a b y\n", "# a b y\n"])
def test_load_data_comments_around_table_are_skipped(load_csv, header):
    comments = '# one, "two; three\n' + "# four five six seven\n#\n" * 5
    data = load_csv(f"{comments}{header}0.5 2 0\n1.5 3 1\n# end of data\n")
    assert data.features == ["a", "b"]
    assert data.X.tolist() == [[0.5, 2], [1.5, 3]]


SAMPLES = "1,2,a\n2,3,b\n5,1,a\n3,4,b\n9,5,a\n4,8,b\n"  # the sums are 24 and 23


@pytest.mark.parametrize(
    "rows",
    [
        SAMPLES + "24,23,Total\n",
        SAMPLES + "24,23,Yhteensä\n",
        SAMPLES + "24,23,\n",
        SAMPLES + "TOTAL:,23,\n",
        SAMPLES + "4,3.8,Average\n",
        SAMPLES + "24,23,Sum\n4,3.83,Mean\n1,1,Min\n9,8,Max\n",
        "24,23,Total\n" + SAMPLES,
        SAMPLES.replace("5,1,a", "3,5,Subtotal\n5,1,a") + "21,18,Subtotal\n24,23,Grand Total\n",
    ],
)
def test_load_data_summary_rows_are_left_out_with_note(load_csv, rows):
    data = load_csv("x,z,k\n" + rows)
    assert data.X.tolist() == [[1, 2], [2, 3], [5, 1], [3, 4], [9, 5], [4, 8]]
    assert data.y.tolist() == list("ababab")
    assert "with totals or other statistics" in data.notes[0]


def test_load_data_total_of_numeric_target_is_left_out(load_csv):
    data = load_csv("x,y\n1,0.5\n2,1.5\n4,2.5\n3,2\n7,4\n17,10.5\n")
    assert data.y.tolist() == [0.5, 1.5, 2.5, 2, 4]


@pytest.mark.parametrize(
    "rows", ["7,7,Average\n", "24,23,a\n", "7,7,Total\n8,1,Total\n", "7,7,Total\n8,1,a\n"]
)
def test_load_data_sample_that_resembles_summary_is_kept(load_csv, rows):
    assert len(load_csv("x,z,k\n" + SAMPLES + rows).X) == 6 + rows.count("\n")


def test_load_data_total_with_wrong_sums_is_refused(load_csv):
    with pytest.raises(
        NeurosimError, match="line 8: the row is labelled 'Total', but does not hold"
    ):
        load_csv("x,z,k\n" + SAMPLES + "20,23,Total\n")


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-4, 1e5])
def test_train_command_continuous_target_of_any_scale_reaches_least_squares(cli, scale):
    rng = np.random.default_rng(0)
    X = rng.uniform(20, 200, (100, 2))
    y = scale * (X @ [0.02, -0.01] + 3 + rng.normal(0, 0.1, 100))
    np.savetxt("rows.csv", np.column_stack([X, y]), delimiter=",")
    options = ["--engine", "events", "--epochs", 30, "--save", "model.toml"]
    assert cli("train", "rows.csv", *options).exit_code == 0
    _, (residual,), *_ = np.linalg.lstsq(np.column_stack([X, np.ones(100)]), y)
    predicted = load_network("model.toml").predict(X, "events")
    assert np.sum((predicted - y) ** 2) < 1.2 * residual
    assert cli("train", "rows.csv", "--activation", "step").exit_code == 2
