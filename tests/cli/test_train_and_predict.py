"""`train` and `predict`: from a table to a saved network, plots and predictions."""

import csv
import io
import json
from pathlib import Path

import pytest

FRUIT = "id,mass,skin,fruit\n" + "".join(
    f"{n + 1},{110 + n * 7 % 30 + 60 * (n % 2)},{'rough' if n % 2 else 'smooth'},"
    f"{'orange' if n % 2 else 'apple'}\n"
    for n in range(20)
)


@pytest.fixture
def trained(cli):
    Path("fruit.csv").write_text(FRUIT)
    return cli("train", "fruit.csv", "--categorical", "skin", "--save", "model.toml")


def test_train_report_describes_data(trained):
    report = " ".join(trained.stdout.split())
    assert trained.exit_code == 0
    for expected in [
        "20 rows; 3 features (mass, skin=rough, skin=smooth); target fruit",
        "classes apple (10), orange (10)",
        "accuracy 100% (always guessing the largest class: 50%)",
        "trained on z-scores",
        "(pocket)",
        "true \\ predicted │ apple orange",
        "'id'",
    ]:
        assert expected in report


def test_predict_reordered_columns_match_by_name(cli, trained):
    Path("new.csv").write_text("note;skin;mass\n=1+1;rough;185,5\nsmall;smooth;112\n")
    rows = list(csv.reader(io.StringIO(cli("predict", "model.toml", "new.csv").stdout)))
    assert rows == [
        ["note", "skin", "mass", "prediction"],
        ["'=1+1", "rough", "185,5", "orange"],
        ["small", "smooth", "112", "apple"],
    ]


def test_predict_table_with_targets_reports_agreement(cli, trained):
    result = cli("predict", "model.toml", "fruit.csv", "-o", "out.csv")
    assert "in 20 of 20 rows" in result.stderr
    assert Path("out.csv").read_text().splitlines()[1] == "1,110,smooth,apple,apple"


def test_predict_missing_cell_requires_drop_option(cli, trained):
    Path("new.csv").write_text("mass,skin\nNA,rough\n112,smooth\n")
    refused = cli("predict", "model.toml", "new.csv")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "line 2: column 'mass'" in refused.stderr
    lines = cli("predict", "model.toml", "new.csv", "--missing", "drop").stdout.splitlines()
    assert lines[1:] == ["NA,rough,", "112,smooth,apple"]


def test_output_same_as_input_is_refused(cli, trained):
    Path("s.toml").write_text(text := '[data]\nlogic = "a or b"\n')
    assert cli("predict", "model.toml", "fruit.csv", "-o", "fruit.csv").exit_code == 2
    assert cli("run", "s.toml", "--save", "s.toml").exit_code == 2
    assert (Path("fruit.csv").read_text(), Path("s.toml").read_text()) == (FRUIT, text)


def test_predict_encoding_option_decodes_table(cli, trained):
    Path("new.csv").write_text("note,mass,skin\njabłko,112,smooth\n", encoding="cp1250")
    result = cli("predict", "model.toml", "new.csv", "--encoding", "cp1250")
    assert result.stdout.splitlines()[1] == "jabłko,112,smooth,apple"


def test_train_saved_model_omits_data_directory(cli, trained, tmp_path):
    cli("train", tmp_path / "fruit.csv", "--ignore", "skin", "--save", "m.json")
    assert '"Training on fruit.csv"' in Path("m.json").read_text()
    assert tmp_path.name not in Path("m.json").read_text()


@pytest.mark.slow
def test_train_options_set_data_and_train_keys(cli):
    arguments = "iris --features 1,3 --classes setosa,virginica --test 0.2 --hidden 3,2 --epochs 2"
    training = json.loads(cli("train", *arguments.split(), "--json").stdout)["training"]
    assert (training["rows"], training["epochs"]) == (80, 2)
    assert list(training["neurons"]) == ["h1_1", "h1_2", "h1_3", "h2_1", "h2_2", "species"]
    assert list(training["neurons"]["h1_1"]["weights"]) == ["sepal_length", "petal_length"]


@pytest.mark.slow
def test_run_table_and_plot_options_write_output(cli):
    assert "w(a)" in cli("run", "--table", "learn-or").stdout
    csv_text = cli("run", "learn-or", "--table", "csv", "--plot", "out").stdout
    assert csv_text.startswith("epoch,row,")
    assert len(csv_text.splitlines()) == 18
    signatures = {path.name: path.read_bytes()[:4] for path in Path("out").iterdir()}
    names = "regions", "learning", "weights", "weight-space", "proof"
    assert signatures == {f"learn-or-{name}.png": b"\x89PNG" for name in names}
    assert cli("run", "xor", "--table").exit_code == 2


def test_train_unequal_scales_suggests_standardize(cli):
    assert "try --standardize" in " ".join(
        cli("train", "wine", "--no-standardize", "--epochs", 9).stdout.split()
    )
    assert "try --standardize" not in " ".join(cli("train", "wine", "--epochs", 9).stdout.split())


@pytest.mark.parametrize(
    ("arguments", "rows", "min_accuracy"),
    [
        ("iris.data", 150, 0.9),
        ("sonar.all-data", 208, 0.85),
        ("seeds_dataset.txt", 210, 0.9),
        ("winequality-red.csv", 1599, 0.45),
        ("breast-cancer-wisconsin.data --missing drop --ignore 1", 683, 0.95),
        ("penguins.csv --target species --features 3,4,5,6 --missing drop", 342, 0.98),
    ],
)
@pytest.mark.slow
def test_train_public_tables_reach_accuracy(cli, public_data, arguments, rows, min_accuracy):
    name, *options = arguments.split()
    report = json.loads(cli("train", public_data / "tables" / name, *options, "--json").stdout)
    assert report["training"]["rows"] == rows
    assert report["training"]["accuracy"] >= max(min_accuracy, report["score"]["baseline"])


def test_train_ambiguous_target_suggests_option(cli, public_data):
    result = cli("train", public_data / "tables" / "penguins.csv")
    assert result.exit_code == 2
    assert "--target" in result.stderr


def test_train_dropped_rows_proof_keeps_file_row_numbers(cli):
    Path("d.csv").write_text("a,b,y\nNA,0,0\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    report = " ".join(cli("train", "d.csv", "--missing", "drop", "--epochs", 3).stdout.split())
    assert "rows 3 and 4 have the same average as rows 2 and 5" in report


def test_predict_headerless_shifted_columns_are_refused(cli):
    rows = [f"{n}.5,{n % 3}.25" for n in range(8)]
    Path("d.csv").write_text("".join(f"{row},{'007' if row < '4' else '010'}\n" for row in rows))
    Path("ids.csv").write_text("".join(f"{n},{row}\n" for n, row in enumerate(rows)))
    cli("train", "d.csv", "--save", "m.json")
    assert cli("predict", "m.json", "d.csv").stdout.splitlines()[1] == "0.5,0.25,007,007"
    assert "column 1 only numbers the rows" in cli("predict", "m.json", "ids.csv").stderr


@pytest.mark.parametrize("misspelling", ["apple.", "\N{FULLWIDTH LATIN SMALL LETTER A}pple"])
def test_train_misspelled_label_is_refused(cli, misspelling):
    Path("fruit.csv").write_text(FRUIT.replace("apple", misspelling, 1), encoding="utf-8")
    result = cli("train", "fruit.csv", "--ignore", "skin")
    assert result.exit_code == 2
    assert "line 2: column 'fruit'" in result.stderr


@pytest.mark.parametrize("path", ["-", "out.csv"])
def test_predict_long_table_writes_every_row(cli, trained, path):
    Path("new.csv").write_text("mass,skin\n" + "185,rough\n112,smooth\n" * 1001)
    printed = cli("predict", "model.toml", "new.csv", "-o", path).stdout
    lines = (printed if path == "-" else Path(path).read_text()).splitlines()
    assert lines == ["mass,skin,prediction", *["185,rough,orange", "112,smooth,apple"] * 1001]


@pytest.mark.slow
def test_train_few_numeric_targets_suggests_continuous(cli):
    Path("scores.csv").write_text("hours,score\n1.5,52\n2,55\n4,61\n5,70\n7,74\n")
    refused = cli("train", "scores.csv")
    assert refused.exit_code == 2 and "--continuous" in refused.stderr
    assert "for a class" in " ".join(cli("train", "scores.csv", "--target", "score").stdout.split())
    Path("digits.csv").write_text("width,digit\n1.5,1\n2,0\n4,3\n5,2\n7,5\n")
    accepted = cli("train", "digits.csv")
    assert accepted.exit_code == 0 and "amounts" not in accepted.stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("train shares.csv", "without '%'"),
        ("train prices.csv", "without '€'"),
        ("train half.toml", "give it to `neurosim run`"),
        ("run shares.csv", "give it to `neurosim train`"),
        ("run half.toml", "write 1/2 as a decimal"),
        ("run gate.toml", "did you mean 'gate.toml.txt'?"),
        ("train iris --learning-rate 0,5", "with a decimal point"),
        ("train iris --rule ADALINE", "is called 'delta' here"),
        ("train iris --set train.threshold=0.5", "init = { threshold = 0.5 }"),
    ],
)
def test_commands_common_mistake_gives_advice(cli, arguments, advice):
    Path("shares.csv").write_text("share,kind\n50%,a\n20%,b\n")
    Path("prices.csv").write_text("price,kind\n€5.00,a\n€2.50,b\n", encoding="utf-8")
    Path("half.toml").write_text("[neurons.y]\nthreshold = 1/2\n")
    Path("gate.toml.txt").write_text("")
    result = cli(*arguments.split())
    assert result.exit_code == 2 and advice in " ".join(result.stderr.split())


def test_train_test_option_percentage_equals_fraction(cli):
    results = [
        cli("train", "iris", "--epochs", 1, "--test", fraction) for fraction in ("25%", "0.25")
    ]
    assert results[0].exit_code == 0 and results[0].stdout == results[1].stdout
