"""From each platform's export and zip to the filled gradebook, as that platform would import it.

The importers below model the rules in Moodle's `mod/assign/feedback/offline` (`importgradeslib.php`
and `locallib.php`) and `lib/csvlib.class.php`, and in Canvas's `lib/gradebook_importer.rb`.
Blackboard's source is closed, so its rules are those of its manual on working offline.
"""

import csv
import html
import re
from io import StringIO
from pathlib import Path

import pytest
from factories import build_zip

SPEC = 'inputs = ["a", "b"]\nexpect.logic.y = "a {} b"\npoints.logic.y = {}\n'
AND = 'inputs = ["a", "b"]\nneurons.y = { threshold = 2, from = ["a", "b"] }\n'
OR = AND.replace("2", "1")
ALL_CORRECT = build_zip({"q1-answer.toml": AND, "q2-answer.toml": OR})  # 3 of 3 points
ONE_CORRECT = build_zip({"q1-answer.toml": AND, "q2-answer.toml": AND})  # 1 of 3 points
FEEDBACK = (
    "Automatic check: q2: logic.y: row 2 (a = 0, b = 1): expected 1, got 0 "
    "[y: 1×0 (a) + 1×1 (b) = 1 < 2"
)

MOODLE_LANGUAGES = {
    "en": (
        "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,"
        "Last modified (submission),Online text,Last modified (grade),Feedback comments",
        "Participant ",
        "Monday, 2 March 2026, 9:15 AM",
        ".",
    ),
    "de": (
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung änderbar,"
        "Zuletzt geändert (Abgabe),Texteingabe,Zuletzt geändert (Bewertung),Feedback als Kommentar",
        "Teilnehmer/in",
        "Montag, 2. März 2026, 09:15",
        ",",
    ),
    "ja": (
        "識別子,氏名,メール,状態,評点,最大評点,変更可,"
        "最終更新 (提出),テキスト,最終更新 (評点),コメント",
        "参加者",
        "2026年 03月 2日(月曜日) 09:15",
        ".",
    ),
}


def format_csv(rows, delimiter=","):
    csv.writer(buffer := StringIO(), delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def parse_csv(text, delimiter=","):
    return list(csv.reader(StringIO(text), delimiter=delimiter, strict=True))


def get_changed_cells(before, after):
    return {
        (row_index, column_index)
        for row_index, rows in enumerate(zip(before, after, strict=True))
        for column_index, (old, new) in enumerate(zip(*rows, strict=True))
        if old != new
    }


def import_into_moodle(content, language, maximum):
    """Return the accepted grade and the feedback of each participant, with the default options."""
    headings, prefix, _, decimal_mark = MOODLE_LANGUAGES[language]
    names = headings.split(",")
    text = content.decode("utf-8").removeprefix("\ufeff")
    assert '\\"' not in text  # fgetcsv would take it for an escape
    header, *rows = parse_csv(text.strip())
    assert {len(row) for row in rows} == {len(header)}
    id_index, grade_index, _, feedback_index = (header.index(names[i]) for i in (0, 4, 9, 10))
    records = {}
    for row in rows:
        cell = row[grade_index].replace(decimal_mark, ".")
        grade = float(cell) if cell and 0 <= float(cell) <= maximum else None
        records[int(row[id_index][len(prefix) :])] = (grade, row[feedback_index])
    return records


def import_into_canvas(content):
    """Return each cell by user id and assignment id, with numbers normalized as Canvas does."""
    header, *rows = parse_csv(content.decode("utf-8"))
    id_index = 2 if header[:2] == ["LastName", "FirstName"] else 1
    assert id_index == 2 or "Student" in header[0]
    assert header[id_index : id_index + 4] == ["ID", "SIS User ID", "SIS Login ID", "Section"]
    records = {}
    for row in rows:
        is_policy_row = all(re.fullmatch(r"\s*(Muted|Manual Posting.*)?\s*", cell) for cell in row)
        if is_policy_row or "Points Possible" in row[0]:
            continue
        for heading, cell in zip(header, row, strict=True):
            if (match := re.fullmatch(r".* \((\d+)\)", heading)) and cell:
                is_number = re.fullmatch(r"-?[0-9.,]+", cell)
                value = float(cell.replace(",", ".")) if is_number else cell
                records[int(row[id_index]), int(match[1])] = value
    return records


@pytest.fixture
def fill_gradebook(cli):
    Path("set").mkdir()
    Path("set/q1.toml").write_text(SPEC.format("and", 1))
    Path("set/q2.toml").write_text(SPEC.format("or", 2))

    def fill_gradebook(export, files, *options):
        Path("export.csv").write_bytes(export.encode() if isinstance(export, str) else export)
        Path("class.zip").write_bytes(build_zip(files))
        return cli(
            "check", "set", "class.zip", "--gradebook", "export.csv", "-o", "out.csv", *options
        )

    return fill_gradebook


def make_moodle_rows(language, students, maximum="10.00"):
    headings, prefix, time, decimal_mark = MOODLE_LANGUAGES[language]
    maximum = maximum.replace(".", decimal_mark)
    return [headings.split(",")] + [
        [
            f"{prefix}{number}",
            name,
            f"s{number}@example.org",
            "S",
            "",
            maximum,
            "Y",
            time,
            "",
            "-",
            "",
        ]
        for number, name in students.items()
    ]


@pytest.mark.parametrize("language", MOODLE_LANGUAGES)
def test_gradebook_moodle_worksheet_imports(fill_gradebook, language):
    rows = make_moodle_rows(language, {11: "Aa One", 12: "Aa One", 13: "=Bb Twö", 14: "Cc Three"})
    rows[2][10] = 'Good, "mostly".\n# But see row 2'
    rows[3][8] = "=1+1"
    files = {
        "Aa One_11_assignsubmission_file/set.zip": ALL_CORRECT,
        "Aa One_12_assignsubmission_file/set.zip": ONE_CORRECT,
        "=Bb Twö_13_assignsubmission_file/set.docx": "",
        "Dd New_15_assignsubmission_file/set.zip": ALL_CORRECT,
    }
    result = fill_gradebook("\ufeff" + format_csv(rows), files)
    content = Path("out.csv").read_bytes()
    records = import_into_moodle(content, language, 10)
    assert {number: grade for number, (grade, _) in records.items()} == {
        11: 10,
        12: 3.33,
        13: 0,
        14: None,
    }
    assert html.unescape(records[12][1]).startswith(f"{rows[2][10]}<br>\n{FEEDBACK}")
    assert "a Word document" in records[13][1]
    changed_cells = get_changed_cells(rows, parse_csv(content.decode("utf-8-sig")))
    assert changed_cells == {(1, 4), (2, 4), (2, 10), (3, 4), (3, 10)}
    assert result.exit_code == 1
    assert "could not be matched to a row: Dd New (15)" in result.stderr
    assert "no matched submission: Cc Three (14)" in result.stderr


def test_gradebook_second_run_replaces_only_its_own_feedback(fill_gradebook):
    rows = make_moodle_rows("en", {11: "Aa One"})
    rows[1][10] = "See me."
    name = "Aa One_11_assignsubmission_file/set.zip"
    fill_gradebook(format_csv(rows), {name: ONE_CORRECT})
    result = fill_gradebook(Path("out.csv").read_bytes(), {name: ALL_CORRECT})
    assert import_into_moodle(Path("out.csv").read_bytes(), "en", 10) == {11: (10, "See me.")}
    assert "Aa One (11): 3.33 to 10.00" in result.stderr
    assert result.exit_code == 0


def test_gradebook_moodle_group_id_is_no_participant_number(fill_gradebook):
    rows = make_moodle_rows("en", {1: "Aa One", 2: "Bb Two", 3: "Cc Three"})
    for row, group in zip(rows, ["Group", "Red", "Red", "Blue"], strict=True):
        row.insert(4, group)
    files = {
        "Blue_1_assignsubmission_file/set.zip": ONE_CORRECT,
        "Red_3_assignsubmission_file/set.zip": ALL_CORRECT,
    }
    fill_gradebook(format_csv(rows), files)
    records = import_into_moodle(Path("out.csv").read_bytes(), "en", 10)
    assert [grade for grade, _ in records.values()] == [10, 10, 3.33]


def test_gradebook_moodle_anonymous_worksheet_matches_by_number(fill_gradebook):
    rows = [row[:1] + row[3:] for row in make_moodle_rows("de", {11: "", 12: ""})]
    fill_gradebook(format_csv(rows), {"Teilnehmerin_12_assignsubmission_file/set.zip": ALL_CORRECT})
    records = import_into_moodle(Path("out.csv").read_bytes(), "de", 10)
    assert records == {11: (None, ""), 12: (10, "")}


def test_gradebook_moodle_other_assignments_worksheet_is_not_filled(fill_gradebook):
    rows = make_moodle_rows("en", {11: "Aa One", 12: "Bb Two"})
    fill_gradebook(format_csv(rows), {"Bb Two_11_assignsubmission_file/set.zip": ALL_CORRECT})
    assert parse_csv(Path("out.csv").read_text("utf-8-sig")) == rows


def test_gradebook_students_text_stays_text(fill_gradebook):
    rows = make_moodle_rows("en", {11: "Aa One"})
    answer = AND.replace('"b"', "'<script>\\\"'")
    fill_gradebook(format_csv(rows), {"Aa One_11_assignsubmission_file/q1.toml": answer})
    _, feedback = import_into_moodle(Path("out.csv").read_bytes(), "en", 10)[11]
    assert "&lt;script&gt;" in feedback
    assert "<" not in feedback


CANVAS_ROWS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "W1 (7)", "W2 (8)", "Final Score"],
    ["", "", "", "", "", "", "Manual Posting", ""],
    ["    Points Possible", "", "", "", "", "2.00", "5.00", "(read only)"],
    ["Öne, Aa", "21", "007", "s1", "A", "1.50", "", "75.00"],
    ["Öne, Aa", "22", "008", "s2", "A", "", "", ""],
    ["Three, Cc", "23", "009", "s3", "A", "", "EX", ""],
    ["Four, Dd", "24", "010", "s4", "A", "", "4.00", ""],
    ["Student, Test", "99", "", "5e" * 20, "A", "", "", ""],
]
CANVAS_FILES = {
    "öneaa_21_1_set.zip": ALL_CORRECT,
    "öneaa_LATE_22_2_set.zip": ONE_CORRECT,
    "threecc_23_3_set.zip": ONE_CORRECT,
}


@pytest.mark.parametrize("form", ["commas", "semicolons", "decimal commas", "two name columns"])
def test_gradebook_canvas_export_imports(fill_gradebook, form):
    rows = [list(row) for row in CANVAS_ROWS]
    if form in ("semicolons", "decimal commas"):
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if form == "two name columns":
        rows = [[*row[0].partition(", ")[::2], *row[1:]] for row in rows]
        rows[0][:2] = ["LastName", "FirstName"]
    export = format_csv(rows, ";" if form == "semicolons" else ",")
    result = fill_gradebook(export, CANVAS_FILES, "--gradebook-column", "w2")
    content = Path("out.csv").read_bytes()
    assert import_into_canvas(content) == {
        (21, 7): 1.5,
        (21, 8): 5,
        (22, 8): 1.67,
        (23, 8): "EX",
        (24, 8): 4,
    }
    column_index = rows[0].index("W2 (8)")
    changed_cells = get_changed_cells(rows, parse_csv(content.decode()))
    assert changed_cells == {(3, column_index), (4, column_index)}
    assert "Student, Test" not in result.output


def test_gradebook_blackboard_download_imports(fill_gradebook):
    rows = [
        [
            *("Last Name", "First Name", "Username", "W2 [Total Pts: 6 Score] |409"),
            *("Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"),
        ],
        ["One", "Aa", "s1", "Needs Grading", "", "", "", ""],
        ["Two", "Bb", "s2", "Needs Grading", "private", "HTML", "", ""],
    ]
    files = {
        "W2_s1_attempt_2026-03-02-09-15-00_set.zip": ALL_CORRECT,
        "W2_s2_attempt_2026-03-02-09-15-00_set.zip": ONE_CORRECT,
    }
    fill_gradebook(format_csv(rows, "\t").encode("utf-16"), files)
    text = Path("out.csv").read_text("utf-8-sig")
    assert re.fullmatch(r'(?:"[^"]*"[,\n])+', text)  # comma-separated cells must be quoted
    header, first, second = parse_csv(text)
    assert header == rows[0]  # the column's id selects the assignment
    assert first == ["One", "Aa", "s1", "6.00", "", "", "", ""]
    assert second[:6] == ["Two", "Bb", "s2", "2.00", "private", "HTML"]
    assert html.unescape(second[6]).startswith(FEEDBACK)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (CANVAS_ROWS, [], "--gradebook-column 'W2 (8)': out of 5.00"),
        (CANVAS_ROWS, ["--gradebook-column", "W3"], "no assignment 'W3'"),
        (CANVAS_ROWS, ["--roster", "export.csv"], "leave out --roster"),
        (CANVAS_ROWS, ["--gradebook-column", "W2", "-o", "export.csv"], "a file that was read"),
        ([["Name", "Grade"], ["Aa One", ""]], [], "not Moodle's grading worksheet"),
        (make_moodle_rows("en", {1: "Aa One"}, "Fail\nPass"), [], "graded in points"),
        (make_moodle_rows("en", {1: "Aa One"}, "0.00"), [], "graded in points"),
    ],
    ids=range(7),
)
def test_gradebook_unusable_input_writes_nothing(fill_gradebook, rows, options, message):
    result = fill_gradebook(format_csv(rows), CANVAS_FILES, *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("out.csv").exists()


def test_gradebook_ungradable_submission_keeps_existing_grade(fill_gradebook):
    rows = make_moodle_rows("en", {11: "Aa One", 12: "Bb Two", 13: "Cc Three"})
    rows[1][4] = "5.50"
    rows[3][4] = "0.00"
    files = {
        "Aa One_11_assignsubmission_file/essay.pdf": "%PDF-1.4",
        "Bb Two_12_assignsubmission_file/essay.pdf": "%PDF-1.4",
        "Cc Three_13_assignsubmission_file/set.zip": ALL_CORRECT,
    }
    fill_gradebook(format_csv(rows), files)
    records = import_into_moodle(Path("out.csv").read_bytes(), "en", 10)
    assert [grade for grade, _ in records.values()] == [5.5, 0, 10]


def test_gradebook_comment_that_quotes_feedback_prefix_is_kept(fill_gradebook):
    rows = make_moodle_rows("en", {11: "Aa One"})
    rows[1][10] = comment = "Ignore Automatic check: your drawing is right."
    fill_gradebook(format_csv(rows), {"Aa One_11_assignsubmission_file/set.zip": ALL_CORRECT})
    assert import_into_moodle(Path("out.csv").read_bytes(), "en", 10)[11] == (10, comment)


@pytest.mark.slow
def test_gradebook_on_standard_output_names_student_with_sampled_pass(cli):
    inputs = f"inputs = {[f'x{index}' for index in range(25)]}\n"
    Path("spec.toml").write_text(inputs + 'expect.logic.y = "x0"')
    Path("class").mkdir()
    for student, activation in ("ann", "sigmoid"), ("bo", "step"):
        neuron = f'neurons.y = {{ threshold = 0.5, activation = "{activation}", from = ["x0"] }}'
        Path(f"class/{student}.toml").write_text(inputs + neuron)
    Path("export.csv").write_text(
        "Student,ID,SIS User ID,SIS Login ID,Section,Homework (12)\n"
        "    Points Possible,,,,,1\nann,1,,ann,A,\nbo,2,,bo,A,\n"
    )
    result = cli("check", "spec.toml", "class", "--gradebook", "export.csv", "-o", "-")
    assert [row[-1] for row in parse_csv(result.stdout)[2:]] == ["1.00", "1.00"]
    assert "tried on a sample only, for 1 student: ann" in result.stderr
