"""Worksheets: what students get, their variants, and marking the tables that come back."""

import csv
import json
import re
import shutil
import subprocess
from io import BytesIO
from pathlib import Path

import pytest
from factories import build_zip
from openpyxl import Workbook, load_workbook

import neurosim as ns
from neurosim.grading.cell_grading import (
    grade_simulation_tick_answers,
    grade_training_step_cells,
    parse_cell_number,
)
from neurosim.grading.students import Platform, Student
from neurosim.grading.worksheets.generation import Worksheets

SAVED = Path(__file__).parents[1] / "saved"
START = {"learning_rate": 0.5, "epochs": 1, "init": {"weights": [1, -1], "threshold": 0.5}}
OR = ns.Scenario(data={"logic": "a or b"}, train=START)
HEADER = "epoch,row,a,b,sum,output,target,error,w(a),w(b),threshold\n,start,,,,,,,1,-1,0.5\n"
# Worked out on paper.
CORRECT = HEADER + (
    "1,1,0,0,0,0,0,0,1,-1,0.5\n"
    "1,2,0,1,-1,0,1,1,1,-0.5,0\n"
    "1,3,1,0,1,1,1,0,1,-0.5,0\n"
    "1,4,1,1,0.5,1,1,0,1,-0.5,0\n"
)
# w(b) moves the wrong way in row 2, and all the rest follows from that.
ONE_ERROR = HEADER + (
    "1,1,0,0,0,0,0,0,1,-1,0.5\n"
    "1,2,0,1,-1,0,1,1,1,-1.5,0\n"
    "1,3,1,0,1,1,1,0,1,-1.5,0\n"
    "1,4,1,1,-0.5,0,1,1,1.5,-1,-0.5\n"
)
NAMES = ["Ann Lee", "Zoë Müller-Łęcka", "李雷", "=1+1 <b>&$_#%\\input{x}", "Wolfe" * 30]


@pytest.fixture
def mark_table(tmp_path):
    def mark_table(content, scenario=OR):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return ns.mark(ns.worksheets(scenario), tmp_path / "t.csv")[0]

    return mark_table


def list_keys(homework):
    files = homework.files()
    return [text for name, text in files.items() if name.endswith("-key.csv")]


def encode_xlsx(text):
    book = Workbook()
    data = BytesIO()
    for row in [["Homework 2"], [], *csv.reader(text.splitlines())]:
        book.active.append([None, *(float(c) if re.fullmatch(r"[-\d.]+", c) else c for c in row)])
    book.save(data)
    return data.getvalue()


def test_files_answers_appear_in_key_only():
    files = ns.worksheets(OR).files()
    assert files["key/worksheet-key.csv"].endswith(CORRECT)
    blank = "1,1,0,0,,,0,,,,\n1,2,0,1,,,1,,,,\n1,3,1,0,,,1,,,,\n1,4,1,1,,,1,,,,\n"
    assert files["students/worksheet.csv"].endswith(HEADER + blank)
    for suffix, answer in ("html", "\N{MINUS SIGN}0.5"), ("tex", "$-$0.5"):
        assert answer in files[f"key/key.{suffix}"]
        assert answer not in files[f"students/worksheet.{suffix}"]


def test_check_one_error_costs_one_line(mark_table):
    grade = mark_table(ONE_ERROR)
    assert (grade.points, grade.out_of) == (3, 4)
    assert grade.problem == "epoch 1, row 2: w(b) should be -0.5, not -1.5"
    assert grade.explanation == "w(b) = -1 + 0.5×1×1 = -0.5"
    assert grade.notes == ["credit for 2 lines that followed correctly from an earlier error"]
    assert mark_table(ONE_ERROR.replace("1,1,-0.5,0,1,1", "1,1,-2,0,1,1")).points == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace("-", "\N{MINUS SIGN}").replace("0.5", "1/2"),
        lambda text: "Homework 2\nAnn\n\n" + text.upper() + "\nThat was fun\n",
        lambda text: text.replace("0,1,-1,0.5\n", "0,,,\n"),
        lambda text: re.sub(r"(?m)^1,([234])", r",\1", text),
        lambda text: re.sub(r"(?m)^,start.*\n", "", text),
        lambda text: re.sub(r"(?m)^([^,]*),(.*)$", r"\2,remark,\1", text),
        encode_xlsx,
    ],
)
def test_check_table_in_other_formats_gets_same_points(mark_table, save):
    assert [mark_table(save(text)).points for text in (CORRECT, ONE_ERROR)] == [4, 3]


@pytest.mark.parametrize(
    ("text", "points", "problem"),
    [
        (CORRECT.replace("1,1,0.5,1", "1,1,,1"), 3, "row 4: sum should be 0.5, but is blank"),
        (CORRECT.replace("1,1,0.5,1", "1,1,02-Jan,1"), 3, "made it the date"),
        (CORRECT.replace("1,1,0.5,1", "1,1,half,1"), 3, "'half' is not a number"),
        (CORRECT.replace("1,1,0,0,0,0,0,0,1,-1,0.5\n", ""), 3, "row 1: sum should be 0, but is"),
        (CORRECT.replace("a,b", "b,a"), 0, "another exercise"),
        (CORRECT.replace("error", "e"), 0, "no column 'error'"),
        (HEADER + "1,1,0,0,,,0,,,,\n", 0, "nothing is filled in"),
        (HEADER + "1,,0,0,0,0,0,0,1,-1,0.5\n", 0, "no line has the epoch and row"),
        ("inputs = []", 0, "no row with the headings"),
    ],
)
def test_check_invalid_table_names_the_problem(mark_table, text, points, problem):
    grade = mark_table(text)
    assert grade.points == points and problem in grade.problem


def test_parse_cell_other_notations_give_number_or_nan():
    assert list(map(parse_cell_number, ["½", "- 3/4", "0,125", "'+2", "\uff11"])) == [
        0.5,
        -0.75,
        0.125,
        2,
        1,
    ]
    assert {str(parse_cell_number(text)) for text in ["1/0", "1½", "1 1/2", "inf", ""]} == {"nan"}


def test_check_wrong_tick_is_followed_through(mark_table):
    neurons = {"p": {"threshold": 1, "from": ["x"]}, "y": {"threshold": 2, "from": ["x", "p"]}}
    scenario = ns.Scenario(inputs=["x"], neurons=neurons, stimulus={"x": "1101"}, ticks=5)
    table = "tick,x,p,y\n0,1,0,0\n1,1,1,0\n2,0,1,1\n3,1,{},0\n4,0,1,{}\n"
    assert list_keys(ns.worksheets(scenario))[0].endswith(table.format(0, 0))
    assert [mark_table(table.format(*cells), scenario).points for cells in ("00", "11", "01")] == [
        4,
        3,
        3,
    ]
    grade = mark_table(table.format(1, 1), scenario)
    assert grade.problem == "tick 3: p should be 0, not 1"
    assert grade.explanation == "p at tick 3: 1×0 (x) = 0 < 1: silent"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("learn-xor", {}),
        ("learn-and", {"train.init": {"weights": [1, 0], "bias": 1}, "train.activation": "sign"}),
        ("learn-or", {"train.rule": "margin", "train.margin": 0.2, "train.order": "shuffle"}),
        ("learn-and", {"train.learn_threshold": False, "train.epochs": 3}),
        ("hebb", {}),
        ("adaline", {"train.epochs": 2, "train.batch_size": 1}),
        ("backprop-xor", {"train.epochs": 2}),
        ("sigmoid-gates", {"train.epochs": 2}),
    ],
)
def test_mark_step_true_cells_reproduce_the_training(name, settings, mark_table):
    scenario = ns.load(name, settings)
    homework = ns.worksheets(scenario)
    result = scenario.run().training
    assert list_keys(homework)[0].endswith(result.table("csv", digits=4))
    assert mark_table(result.table("csv", digits=3), scenario).passed
    rows = list(csv.DictReader(result.table("csv").splitlines()))[1:]
    exercise = homework.sheets[0].exercise
    headings = exercise.select_answer_cells(exercise.lines[1])
    for step, row in zip(result.steps(), rows, strict=True):
        for cell in grade_training_step_cells(
            step, {heading: row[heading] for heading in headings}
        ):
            assert cell.expected.value == pytest.approx(float(row[cell.heading]), abs=1e-8)


def test_mark_step_wrong_sum_is_followed_through():
    step = OR.run().training.step_at(2)
    total, *later_cells = grade_training_step_cells(step, {"w(b)": "-1", "output": "1", "sum": "1"})
    assert total.describe_mismatch() == "sum should be -1, not 1"
    assert total.working == "sum = 1×0 (a) - 1×1 (b) = -1"
    assert [cell.is_follow_through for cell in later_cells] == [True, True]
    with pytest.raises(ns.NeurosimError, match="no cell 'summ'"):
        grade_training_step_cells(step, {"summ": "1"})


def test_mark_tick_wrong_output_is_described():
    simulation = ns.Simulation(ns.load("and").network, {"a": "1", "b": "0"})
    simulation.goto(1)
    total, output = grade_simulation_tick_answers(simulation, {"y": "1", "y sum": "1"})
    assert (total.is_correct, output.is_correct) == (True, False)
    assert output.describe_mismatch() == "y should be 0, not 1"


@pytest.mark.slow
def test_variants_large_class_are_distinct_and_equally_difficult():
    homework = ns.worksheets("learn-and", [f"student {index}" for index in range(120)], seed=0)
    assert not homework.find_identical_sheets()
    for sheet in homework.sheets:
        *weights, threshold = map(int, sheet.exercise.lines[0][-3:])
        updates = [0, 0, 0]
        for line in sheet.exercise.lines[1:]:
            epoch, _, a, b, _, _, target, _, *after = map(int, line)
            error = target - (weights[0] * a + weights[1] * b >= threshold)
            weights = [weights[0] + error * a, weights[1] + error * b]
            threshold -= error
            updates[epoch - 1] += abs(error)
            assert after == [*weights, threshold]
        assert (sum(updates), updates[1] > 0, updates[2]) == (4, True, 0)


def test_variants_depend_on_student_seed_and_exercise_only():
    def draw_variant(scenario, students, seed):
        return ns.worksheets(scenario, students, seed=seed).sheets[-1].definition

    variant = draw_variant("learn-and", ["Ann"], 1)
    assert draw_variant("learn-and", ["Bo", "Ann"], 1) == variant
    assert draw_variant("learn-and", ["Bo"], 1) != variant
    assert draw_variant("learn-and", ["Ann"], 2) != variant
    assert draw_variant("learn-or", ["Ann"], 1) != variant


@pytest.mark.slow
def test_worksheet_without_seed_stores_a_secret_seed_and_reuses_it(cli):
    def write_key(directory, roster):
        Path("class.txt").write_text(roster)
        result = cli("worksheet", "learn-and", "-o", directory, "--students", "class.txt")
        assert result.exit_code == 0
        return json.loads(Path(directory, "key/key.json").read_text())

    key = write_key("a", "Ann\nBo\n")
    assert write_key("b", "Ann\nBo\n")["seed"] != key["seed"] > 2**32
    assert write_key("a", "Ann\nBo\nCy\n")["sheets"][:2] == key["sheets"]
    public_paths = [*Path("a/students").iterdir(), *Path("a").glob("print.*")]
    assert not any(str(key["seed"]) in path.read_text("utf-8") for path in public_paths)


def test_worksheet_namesake_joins_keeps_existing_variant(cli):
    for roster in "Ann Lee,s1\nBo Ek,s2\n", "Ann Lee,s1\nBo Ek,s2\nAnn Lee,s3\n":
        Path("class.csv").write_text(f"Name,Username\n{roster}")
        assert cli("worksheet", "learn-and", "-o", "hw", "--students", "class.csv").exit_code == 0
    assert len(list(Path("hw/students").glob("*.csv"))) == 3


def test_key_written_by_first_release_still_marks(tmp_path):
    # Student One's sheet starts from w = (1, 0) and a threshold of -1.
    training = HEADER.splitlines()[0] + "\n1,1,3,2,3,1,0,-1,-2,-2,0\n1,2,1,-2,2,1,1,0,-2,-2,0\n"
    files = {f"Student {name}.csv": training for name in ("One", "Two")}
    one, two = mark_zip(tmp_path, SAVED / "worksheet-key-training.json", files)
    assert (one.points, one.out_of, two.points) == (2, 12, 0)
    # The pulses are at ticks 0 and 1, and reach `ones` two ticks later.
    ticks = "tick,pulse,carry,fourth,ones,twos\n1,1,0,0,0,0\n2,0,0,0,1,0\n3,0,0,0,1,0\n"
    (grade,) = mark_zip(tmp_path, SAVED / "worksheet-key-ticks.json", {"a.csv": ticks})
    assert (grade.points, grade.out_of) == (3, 23)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["counter", "mp1943-e", "xor", "hebb", "strict-and"])
def test_check_key_of_variant_gets_full_marks(name, tmp_path):
    homework = ns.worksheets(name, variants=3, seed=0)
    (tmp_path / "all.zip").write_bytes(
        build_zip({f"{n}.csv": t for n, t in enumerate(list_keys(homework))})
    )
    assert [mark.passed for mark in ns.mark(homework, tmp_path / "all.zip")] == [True] * 3
    assert not homework.find_identical_sheets()


@pytest.mark.slow
def test_check_class_zip_matches_students_to_sheets(cli):
    names = ["Lee, Ann", "Bo Ek 1", "Bo Ek 2", "Zoë Müller", "Cy Dahl", "Di Roy"]
    Path("class.txt").write_text("\r\n".join(names), "utf-8-sig")
    assert cli("worksheet", "learn-and", "-o", "hw", "--students", "class.txt").exit_code == 0
    ann, bo1, bo2, zoe, _, _ = list_keys(Worksheets.read(Path("hw")))
    files = {
        "Ann Lee_1_assignsubmission_file/a.csv": ann[ann.index("epoch,row") :],
        "Bo Ek_2_assignsubmission_file/a.xlsx": encode_xlsx(bo2),
        "Bo Ek_3_assignsubmission_file/a.csv": bo1,
        "Cy Dahl_4_assignsubmission_file/a.csv": ann,
        "Muller Zoe_5_assignsubmission_file/a.csv": zoe[zoe.index("epoch,row") :],
    }
    Path("class.zip").write_bytes(build_zip(files))
    rows = list(csv.DictReader(cli("check", "hw", "class.zip", "-o", "-").stdout.splitlines()))
    assert [(row["student"], row["points"], row["problem"][:28]) for row in rows] == [
        ("Ann Lee", "12", ""),
        ("Bo Ek", "12", ""),
        ("Bo Ek", "12", ""),
        ("Cy Dahl", "0", "it is the sheet of Lee, Ann,"),
        ("Muller Zoe", "12", ""),
        ("Di Roy", "0", "no table was found for this "),
    ]


def mark_zip(tmp_path, homework, files, layout=None):
    (tmp_path / "class.zip").write_bytes(build_zip(files))
    return ns.mark(homework, tmp_path / "class.zip", layout=layout)


def test_check_sheet_from_two_students_is_flagged(tmp_path):
    homework = ns.worksheets("learn-and", ["Ann Lee", "Bob Ek"])
    ann, bob = list_keys(homework)
    tables = {"Ann Lee_1": ann, "Cy New_2": ann, "Di New_3": bob, "Robert Ek_4": bob}
    marks = mark_zip(
        tmp_path, homework, {f"{k}_assignsubmission_file/a.csv": tables[k] for k in tables}
    )
    assert [mark.points for mark in marks] == [12, 0, 12, 12]
    assert marks[1].problem == "it is the sheet of Ann Lee, and not the student's own"
    assert "the same sheet came from Di New" in marks[3].notes


def test_check_student_number_selects_sheet(tmp_path):
    homework = ns.worksheets("learn-and", ["s1001", "s1002"])
    first, _ = list_keys(homework)
    files = {"s1001.csv": first[first.index("epoch,row") :], "s1002.csv": first}
    assert [mark.points for mark in mark_zip(tmp_path, homework, files)] == [12, 0]


def test_check_blank_sheets_and_duplicates_are_skipped(tmp_path):
    homework = ns.worksheets(OR)
    blank = {f"ann/{name}": text for name, text in homework.files().items() if "students/" in name}
    files = blank | {
        "ann/a.csv": ONE_ERROR,
        "ann/b.xlsx": encode_xlsx(ONE_ERROR.replace("-1.5", "-3/2")),
    }
    files |= {"bo/a.csv": ONE_ERROR, "bo/b.csv": CORRECT}
    ann, bo = mark_zip(tmp_path, homework, files, "directories")
    assert (ann.points, bo.points) == (3, 0) and "2 tables" in bo.problem


def test_check_blank_sheet_gets_one_row(tmp_path):
    homework = ns.worksheets("learn-and", ["Ann", "Bo"])
    files = {name: text for name, text in homework.files().items() if "students/Ann" in name}
    ann, bo = mark_zip(tmp_path, homework, files)
    assert "nothing is filled in" in ann.problem and bo.student == "Bo"


def test_check_table_on_later_tab_is_marked(mark_table):
    book = load_workbook(BytesIO(encode_xlsx(ONE_ERROR)))
    book.create_sheet("Export Summary", 0).append(["Sheet", "Table"])
    book.create_sheet("Empty", 1)
    book.save(data := BytesIO())
    assert mark_table(data.getvalue()).points == 3


@pytest.mark.slow
def test_worksheet_other_sheets_replace_key_only_with_force(cli):
    def write_variants(*options):
        return cli("worksheet", "learn-and", "-o", "hw", "--variants", *options)

    assert (write_variants(2).exit_code, write_variants(3).exit_code) == (0, 0)
    key = Path("hw/key/key.json").read_text()
    for options in [2], [3, "--seed", 1]:
        assert "other inputs" in write_variants(*options).stderr
    Path("hw/print.tex").write_text("edited")
    assert "print.tex: it has been changed" in write_variants(4).stderr
    assert Path("hw/key/key.json").read_text() == key
    assert write_variants(1, "--seed", 1, "--force").exit_code == 0
    assert sorted(path.name for path in Path("hw").iterdir()) == ["key", "students"]
    assert len(list(Path("hw").glob("*/*.csv"))) == 2


def test_worksheet_nearly_constant_key_gets_a_note(cli):
    assert "tell a guess from a miscalculation" in cli("worksheet", "mp1943-e", "-o", "a").stderr
    assert not cli("worksheet", "counter", "-o", "b").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "owners",
    [
        ("Student One_11_assignsubmission_file/a", "Student Two_12_assignsubmission_file/a"),
        ("onestudent_4_900_a", "twostudent_5_901_a"),
        ("s1", "s2"),
    ],
)
def test_check_copied_sheet_with_username_roster_gets_zero(cli, owners):
    Path("class.csv").write_text(
        "First name,Last name,Username,Email address\n"
        "Student,One,s1,s1@example.org\nStudent,Two,s2,s2@example.org\n"
    )
    cli("worksheet", "learn-and", "-o", "hw", "--students", "class.csv")
    (key,) = Path("hw/key").glob("*One*.csv")
    Path("class.zip").write_bytes(build_zip({f"{name}.csv": key.read_bytes() for name in owners}))
    author, copier = ns.mark("hw", "class.zip")
    assert (author.points, copier.points) == (12, 0)
    assert "not the student's own" in copier.problem


def test_check_moodle_ids_of_another_assignment_match_by_name(tmp_path):
    students = [Student("Ann Lee", "11", Platform.MOODLE), Student("Bo Ek", "12", Platform.MOODLE)]
    homework = ns.worksheets("learn-and", students, seed=0)
    (tmp_path / "key.json").write_text(homework.files()["key/key.json"])
    ann, _ = list_keys(homework)
    files = {f"{owner}_assignsubmission_file/a.csv": ann for owner in ("Ann Lee_12", "Bo Ek_31")}
    assert [mark.points for mark in mark_zip(tmp_path, tmp_path / "key.json", files)] == [12, 0]


def format_html_table(text):
    rows = (row.replace(",", "</p></td>\n<td><p>&nbsp;") for row in text.splitlines())
    return "<table>" + "".join(f"<tr><td><p>{row}</p></td></tr>" for row in rows) + "</table>"


@pytest.mark.parametrize(
    "format_html",
    [
        lambda text: "".join(f'<p dir="ltr">{line}</p>' for line in text.splitlines()),
        lambda text: "<p>" + text.replace("\n", "<br>\n").replace("-", "&minus;") + "</p>",
        lambda text: "<p>" + text.replace(",", "&nbsp; ").replace("\n", "<br>") + "</p>",
        lambda text: f"<pre>{text}</pre>".replace(",", "\t"),
        format_html_table,
    ],
)
def test_check_online_text_is_marked(tmp_path, format_html):
    page = f"<!DOCTYPE html><html><body><p>My answer</p>{format_html(ONE_ERROR)}</body></html>"
    files = {"Ann Lee_1_assignsubmission_onlinetext/onlinetext.html": page}
    assert mark_zip(tmp_path, ns.worksheets(OR), files)[0].points == 3


def test_check_html_table_in_several_blocks_is_marked(tmp_path):
    homework = ns.worksheets(ns.load("backprop-xor", {"train.epochs": 1}))
    page = homework.files()["key/key.html"]
    assert page.count("<table") > 1
    assert mark_zip(tmp_path, homework, {"a.html": page})[0].points == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("backprop-xor", "train.epochs=2"),
        ("backprop-xor --variants 2", "one plain neuron"),
        ("adaline", "train.batch_size"),
        ("random-line", "train.order"),
        ("and", "no [train] and no [stimulus]"),
        ("learn-and --seed 3", "requires students or variants"),
        ("learn-and --students twice.txt", "'Ann' is there twice"),
        ("learn-and --variants 0", "variants"),
    ],
)
def test_worksheet_invalid_request_is_refused(cli, line, message):
    Path("twice.txt").write_text("Ann\nAnn \n")
    result = cli("worksheet", *line.split(), "-o", "hw")
    assert (result.exit_code, message in result.stderr, Path("hw").exists()) == (2, True, False)


@pytest.mark.slow
def test_files_markup_in_names_is_escaped(tmp_path):
    files = ns.worksheets("learn-and", [*NAMES, "../../x"]).files()
    assert all(re.fullmatch(r"(\w+/)?[\w-]{1,70}\.\w+", name) for name in files)
    assert "=1+1 &lt;b&gt;&amp;" in files["print.html"]
    assert any("\n'=1+1" in text for text in files.values())
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (tmp_path / "print.tex").write_text(files["print.tex"], "utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "print.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


def print_pages(tmp_path, homework, extension):
    """Return the text of each page of the first sheet, printed on US Letter if it is HTML."""
    for program in "pdftotext", "chromium" if extension == "html" else "pdflatex":
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    name = next(name for name in homework.files() if re.match(f"students/.*{extension}", name))
    (tmp_path / f"a.{extension}").write_text(homework.files()[name], "utf-8")
    if extension == "html":
        options = "--headless --no-sandbox --no-pdf-header-footer --print-to-pdf=a.pdf"
        command = [
            "chromium",
            *options.split(),
            f"--user-data-dir={tmp_path / 'profile'}",
            "a.html",
        ]
    else:
        command = ["pdflatex", "-halt-on-error", "a.tex"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=120)
    text = subprocess.check_output(["pdftotext", "a.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    return text.split("\f")[:-1]


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["html", "tex"])
def test_print_24_ticks_fit_one_page(tmp_path, extension):
    assert len(print_pages(tmp_path, ns.worksheets("counter", ["Ann Lee"], seed=0), extension)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["html", "tex"])
def test_print_long_sheet_has_name_on_every_page(tmp_path, extension):
    homework = ns.worksheets(ns.load("counter", {"ticks": 100}), ["Ann Lee"], seed=0)
    pages = print_pages(tmp_path, homework, extension)
    assert len(pages) > 1
    assert [page.count("Ann Lee") for page in pages] == [1] * len(pages)
