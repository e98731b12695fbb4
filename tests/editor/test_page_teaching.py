"""Assignments, practice, the loss, weight space and state diagrams, on the page."""

import zipfile

import numpy as np
import pytest
from browsing import (
    PRESS_DELAY_MS,
    browser,  # noqa: F401
    download_text,
    drag,
    get_center,
    get_handle_center,
    get_node_center,
    get_working_lines,
    press_keys,
    select_node,
    serve,  # noqa: F401
    submit_field,
    tab,  # noqa: F401
    wait_until_idle,
    window,  # noqa: F401
)
from playwright.sync_api import expect

import neurosim as ns
from neurosim.cli.options import parse_set_option
from neurosim.editor.records.serialization import encode_json
from neurosim.editor.session import EditorSession
from neurosim.editor.sources import ScenarioSource
from neurosim.files import find_scenario_file
from neurosim.grading.cell_grading import grade_training_step_cells
from neurosim.reporting.latex import escape_portable_latex
from neurosim.scenario.resolved import make_constant_input_case
from neurosim.training.by_hand import ByHandTable

# ruff: noqa: F811  (fixtures are imported by name)

SESSION = EditorSession()
SPEC = """\
task = "Fire when <both> inputs do."
inputs = ["a", "b"]
[expect]
logic.y = "a and b"
max_neurons = 1
[points]
logic.y = 6
max_neurons = 4
"""
ONE_HOT = """\
inputs = ["zero", "one"]
neurons.y = { threshold = 1, from = ["one"] }
expect.assume = "zero xor one"
"""


def read_scenario_text(name):
    return find_scenario_file(name).read_text(encoding="utf-8")


def send_request(action, text, **fields):
    reply = SESSION.handle_request({"action": action, "text": text, **fields})
    encode_json(reply)  # which rejects NaN and infinity
    return reply


def select_view(tab, choice):
    tab.get_by_label("View", exact=True).select_option(label=choice)
    wait_until_idle(tab)


# Assignments


@pytest.mark.browser
@pytest.mark.slow
def test_assignment_solved_on_the_page_is_handed_in_and_graded(tab, window, serve, tmp_path):
    spec = tmp_path / "both.toml"
    spec.write_text(SPEC)
    tab.goto(serve(spec).url)
    expect(tab.locator("#task p")).to_have_text("Fire when <both> inputs do.")
    for name in "a", "b":
        drag(tab, get_handle_center(tab, name), get_node_center(tab, "y"))
        wait_until_idle(tab)
    expect(tab.locator(".checks .panel-toolbar")).to_have_text("0 of 10 points")
    expect(tab.locator(".checks input, .check button.square")).to_have_count(0)
    tab.get_by_role("button", name="Show me").click(delay=PRESS_DELAY_MS)
    assert get_working_lines(tab)[0] == "y at tick 1: 1×0 (a) + 1×1 (b) = 1 ≥ 1: fires"
    wrong = download_text(tab, "#hand-in")
    expect(tab.locator("#message")).to_contain_text("Some checks still fail.")

    tab.reload()
    wait_until_idle(tab)
    select_node(tab, "y")
    submit_field(tab, "threshold", "2")
    expect(tab.locator(".checks .panel-toolbar")).to_have_text("10 of 10 points")
    right = download_text(tab, "#hand-in")

    class_zip = tmp_path / "class.zip"
    with zipfile.ZipFile(class_zip, "w") as archive:
        for index, (name, text) in enumerate({"Ann": right, "Bo": wrong, "Cy": right[:20]}.items()):
            archive.writestr(f"{name}_{index + 11}_assignsubmission_file/both.toml", text)
    grades = [(grade.student, grade.result, grade.points) for grade in ns.mark(spec, [class_zip])]
    assert grades == [("Ann", "pass", 10), ("Bo", "fail", 0), ("Cy", "error", 0)]

    tab.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject() }")
    tab.click("#link", delay=PRESS_DELAY_MS)
    link = tab.input_value("#address").partition("#")[2]
    other = window()
    other.goto(f"{serve().url}#{link}")
    expect(other.locator(".checks .panel-toolbar")).to_have_text("10 of 10 points")


@pytest.mark.browser
@pytest.mark.slow
def test_dropped_spec_without_data_asks_for_it_and_then_opens(tab, serve, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('task = "Fit it."\ndata.file = "rows.csv"\n')
    rows = tmp_path / "rows.csv"
    rows.write_text("p,q,y\n0,0,0\n0,1,1\n1,0,0\n1,1,1\n")
    tab.goto(serve().url)
    tab.set_input_files("#file", spec)
    expect(tab.locator(".problem")).to_contain_text("does not have rows.csv")
    tab.set_input_files("#file", rows)
    expect(tab.locator(".checks .panel-toolbar")).to_have_text("0 of 1 pass")
    drag(tab, get_handle_center(tab, "q"), get_node_center(tab, "y"))
    expect(tab.locator(".checks .panel-toolbar")).to_have_text("1 of 1 pass")
    assert (
        ScenarioSource(spec).build_initial_tab_record(EditorSession())["record"]["grade"]["error"]
        == ""
    )


@pytest.mark.parametrize(
    ("text", "is_spec"),
    [
        (SPEC, True),
        ('inputs = ["x"]\nexpect.accepts.y = "1*"', True),
        ('task = "Do it."\ndata.logic = "a or b"', True),
        ('data.logic = "a or b"', False),
        ('task = "Watch."\ndata.logic = "a or b"\n[train]', False),
        ('inputs = ["a"]\n[[case]]\nticks = 3', False),
    ],
)
def test_show_returns_a_starter_only_for_an_assignment(text, is_spec):
    reply = send_request("show", text)
    assert (bool(reply["starterText"]), reply["problems"]) == (is_spec, [])


def test_spec_reads_no_file_and_its_errors_have_lines(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("p,y\n0,0\n1,1\n")
    reply = send_request("show", "", spec=f'task = "Fit it."\ndata.file = "{rows.as_posix()}"')
    assert "the page does not have" in reply["problems"][0]["message"]
    (problem,) = send_request("show", SPEC.replace("a and b", "a and c"))["problems"]
    assert problem["line"] == 4


def test_answer_with_other_names_and_checks_is_graded_by_the_spec():
    spec = 'inputs = ["x"]\n[[case]]\nstimulus.x = "01"\ntrace.y = "001"'
    answer = 'inputs = ["i"]\nneurons.o = { threshold = 2, from = ["i"] }\nexpect.logic.o = "0"'
    record = send_request("show", answer, spec=spec)["record"]
    (check,) = record["checks"]
    assert (check["passed"], check["witness"]["node"], check["witness"]["step"]) == (False, "o", 2)


def test_continuous_targets_are_neither_right_nor_wrong():
    spec = 'task = "Fit it."\ndata.rows = [[1, 0.5], [2, 1.25]]\nexpect.loss = 0.01'
    spec += '\nexpect.activations = "linear"'
    (stage,) = send_request("show", send_request("show", spec)["starterText"], spec=spec)["record"][
        "stages"
    ]
    goals = [row["outputs"][0]["expected"] for row in stage["table"]["rows"]]
    assert goals == [("0.5", None), ("1.25", None)]


def test_data_error_advice_names_no_flag():
    content = b"p,q,y\n0,,0\n0,1,1\n"
    files = {"t.csv": SESSION.store_data_file(content)}
    (problem,) = send_request("show", 'data.file = "t.csv"', files=files)["problems"]
    assert "“incomplete rows: drop”" in problem["message"]
    assert "--" not in problem["message"]


# Practice, and learning


@pytest.mark.browser
@pytest.mark.slow
def test_practice_beside_weight_space_grades_a_row(tab, serve):
    tab.goto(serve("learn-and").url)
    select_view(tab, "Weight space")
    start = get_center(tab.locator("#current-weights"))
    press_keys(tab, *["ArrowRight"] * 3, "p", "ArrowRight")  # a = b = 1, and the threshold is 0.1
    tab.get_by_label("sum", exact=True).click(delay=PRESS_DELAY_MS)
    for typed in "0", "0", "1", "0,1", "1":
        tab.keyboard.type(typed, delay=20)
        press_keys(tab, "Tab")
    expect(tab.locator(".practice [role=status]")).to_have_text(
        "✗ w(b) should be 0.1, not 1. w(b) = 0 + 0.1×1×1 = 0.1"
    )
    expect(tab.locator(".answer.success")).to_have_count(4)
    assert get_center(tab.locator("#current-weights")) == start  # Predict hides the update
    tab.click("#forward", delay=PRESS_DELAY_MS)
    wait_until_idle(tab)
    x, y = get_center(tab.locator("#current-weights"))
    assert x > start[0] and y < start[1]
    tab.get_by_label("up", exact=True).select_option("threshold")
    expect(tab.locator("#weights .title")).to_have_text(["w(a)", "threshold"])
    select_view(tab, "Convergence proof")
    expect(tab.locator("p.caption")).to_contain_text("meet at 51 updates")  # 3 × 17


def test_cell_grades_with_momentum_follow_through_an_error():
    options = {"activation": "linear", "learning_rate": 0.1, "momentum": 0.5, "order": "given"}
    step = ns.train([[1], [2]], [0.5, 1.5], epochs=1, **options).step_at(2)
    # Row 1 leaves w = 0.05 and threshold = -0.05, so row 2 has an error of 1.35.
    weight = ByHandTable.from_steps([step]).header[-2]
    cells = grade_training_step_cells(step, {"delta": "1", weight: "0.275", "threshold": "-0.175"})
    assert [(cell.is_correct, cell.is_follow_through) for cell in cells] == [
        (False, False),
        *[(True, True)] * 2,
    ]


def test_weight_space_has_the_solutions_left_of_each_constraint():
    space = send_request("get_weight_space", read_scenario_text("learn-and"), position=10**6)
    low, high = np.array(space["bounds"]).T
    corners = low + np.reshape(space["solutions"], (-1, 2)) / 1000 * (high - low)
    # With a threshold of 0.3, each weight is below that and their sum is not.
    assert set(map(tuple, corners.round(2).tolist())) == {(0, 0.3), (0.3, 0), (0.3, 0.3)}
    inside = np.reshape(space["solutions"], (-1, 2)).mean(axis=0)
    for constraint in space["constraints"]:
        (x1, y1), (x2, y2) = np.reshape(constraint["line"], (2, 2)) - inside
        assert x1 * y2 - x2 * y1 > 0  # it is on the left


def test_regression_plot_has_the_fitted_line_and_loss():
    (stage,) = send_request("show", read_scenario_text("fit-line"))["record"]["stages"]
    low, high = np.array(stage["plane"]["bounds"]).T
    (line,) = stage["states"][stage["frames"][stage["end"]]["after"]]["regions"][0]["edges"]
    x, y = (low + np.reshape(line, (-1, 2)) / 1000 * (high - low)).T
    assert y == pytest.approx(0.45 * x + 0.1, abs=0.005)
    assert stage["chart"]["loss"][0] == pytest.approx((0.5**2 + 1.1**2 + 1.4**2) / 3)
    assert stage["chart"]["loss"][-1] == pytest.approx(0.005)


@pytest.mark.parametrize("name", ["fit-line", "diverges"])
@pytest.mark.parametrize("rate", [5, 1e60, 1e200])
def test_show_diverged_training_returns_its_outcome(name, rate):
    edit = {"op": "set", "key": ["train", "learning_rate"], "value": rate}
    text = send_request("edit", read_scenario_text(name), edits=[edit])["text"]
    reply = send_request("show", text)
    (stage,) = reply["record"]["stages"]
    assert stage["frames"][stage["end"]]["summary"][0]["text"].startswith("Diverged")
    space = send_request("get_weight_space", text, position=stage["end"])
    points = np.reshape(space["path"], (-1, 2))
    assert ((points >= 0) & (points <= 1000)).all()
    # At the largest rate the first epoch overflows, so the path has only the initial weights.
    assert (len(points) == 1) == (rate == 1e200)


def test_weight_space_with_huge_weights_returns_an_error():
    reply = send_request("get_weight_space", 'data.logic = "a and b"\ntrain.learning_rate = 1e120')
    assert reply == {"error": "the weights grow too large to draw; lower the learning rate"}


# Networks in time


@pytest.mark.browser
@pytest.mark.slow
def test_detector_is_followed_through_its_states_and_checked(tab, serve):
    tab.goto(serve("detect-100").url)
    expect(tab.locator(".logic")).to_contain_text("y[t] = x[t-3] and not x[t-2] and not x[t-1]")
    submit_field(tab, "y accepts", "(0|1)*10")
    tab.get_by_role("button", name="Show me").click(delay=PRESS_DELAY_MS)
    assert get_working_lines(tab)[0].startswith("y at tick")
    tab.get_by_role("button", name="Run it").click(delay=PRESS_DELAY_MS)
    assert get_working_lines(tab)[0] == "y at tick 3: 1×1 (before) = 1 ≥ 1: fires"
    select_view(tab, "States")
    expect(tab.locator(".state")).to_have_count(4)
    press_keys(tab, "ArrowLeft")  # 1, 0, 0 has just been read
    expect(tab.locator(".state.active .ring")).to_have_count(1)
    tab.get_by_label("minimal").click(delay=PRESS_DELAY_MS)
    expect(tab.locator(".state")).to_have_count(8)  # x, last and before
    press_keys(tab, "Escape", "p", "ArrowRight")
    submit_field(tab, "y", "0")
    expect(tab.locator(".practice")).to_contain_text("y should be 1, not 0.")


@pytest.mark.parametrize("delay", [8, 40])
def test_state_diagram_with_too_many_states_returns_an_error(delay):
    text = f'inputs = ["x"]\nneurons.y = {{ threshold = 1, from.x = [1, {{ delay = {delay} }}] }}'
    error = send_request("get_state_diagram", text, run="row 0")["error"]
    assert "too many" in error and "--" not in error


def test_stimulus_violating_the_assumption_stays_displayed():
    reply = send_request("show", ONE_HOT + 'stimulus = { zero = "11", one = "01" }')
    assert "tick 1 breaks expect.assume" in reply["problems"][0]["message"]
    assert reply["record"]["stages"][0]["runs"][0]["stimulus"] == {"zero": "11", "one": "01"}


def test_held_row_violating_the_assumption_raises(tmp_path):
    path = tmp_path / "one-hot.toml"
    path.write_text(ONE_HOT + 'expect.logic.y = "one"')
    setup = ns.load(path).setup
    assert make_constant_input_case(setup, {"one": 1}).title == "zero = 0, one = 1"
    with pytest.raises(ns.NeurosimError, match=r"zero = 1, one = 1 breaks expect\.assume"):
        make_constant_input_case(setup, {"zero": 1, "one": 1})


def test_settings_of_text_keys_keep_digits_as_text():
    arguments = "expect.accepts.y=100", "expect.assume=1", "ticks=100"
    assert list(parse_set_option(None, None, arguments).values()) == ["100", "1", 100]


def test_latex_escape_covers_the_symbols_in_reports():
    assert "U+" not in escape_portable_latex("·×≤≥±θ−→…²Σ")
    assert escape_portable_latex("w·x") == r"w$\cdot$x"


def test_practice_step_accepts_results_from_rounded_numbers():
    text = """\
        inputs = ["a"]
        neurons.y = { threshold = 0, from.a = 12.34567 }
        data.rows = [[7.654321, 0], [-1, 1]]
        train = { epochs = 1, order = "given", learning_rate = 1 }
    """

    def grade_cells(typed):
        cells = send_request("grade_practice", text, position=1, answers=typed)["cells"]
        return [(cell["isCorrect"], cell["isFollowThrough"]) for cell in cells]

    # The page shows 12.3 and 7.65. Their product is 94.095, and the exact one is 94.4977.
    assert grade_cells({"sum": "94.095", "w(a)": "4.65"}) == [(True, False)] * 2
    for total in "94.498", "94.5":
        assert grade_cells({"sum": total}) == [(True, False)]
    assert grade_cells({"sum": "94.3"}) == [(False, False)]


def test_practice_tick_accepts_results_from_rounded_numbers():
    text = """\
        inputs = ["a"]
        neurons.y = { threshold = 0, activation = "linear", from.a = 12.34567 }
        stimulus.a = [2]
    """
    for typed, right in ("24.6", True), ("24.691", True), ("24.7", True), ("24.5", False):
        (cell,) = send_request(
            "grade_practice", text, run="case 0", position=1, answers={"y": typed}
        )["cells"]
        assert cell["isCorrect"] == right


@pytest.mark.parametrize("name", ["blobs", "learn-and", "pocket"])
@pytest.mark.slow
def test_chart_matches_the_error_counts_of_the_history(name):
    chart = send_request("show", read_scenario_text(name))["record"]["stages"][0]["chart"]
    history = ns.load(name).run().training.history()
    assert chart["wrong"] == history.wrong[chart["epochs"]].tolist()
    assert chart["positions"] == history.positions[chart["epochs"]].tolist()
    assert chart["epochs"][-1] == history.epochs[-1]


@pytest.mark.slow
def test_records_of_large_scenarios_name_no_flag():
    inputs = [f"x{index}" for index in range(11)]
    wide = f"inputs = {inputs}\nneurons.y = {{ threshold = 1, from = {inputs} }}"
    for text in wide, read_scenario_text("digits"):
        assert "--" not in encode_json(send_request("show", text)["record"])


def test_skipped_separability_note_names_the_key_to_set(monkeypatch):
    monkeypatch.setattr(
        "neurosim.scenario.output_separability.is_separability_cheap", lambda setup: False
    )
    reply = EditorSession().handle_request({"action": "show", "text": read_scenario_text("pocket")})
    assert reply["record"]["notes"][-1]["message"].endswith("ask with “separable: on”")


@pytest.mark.slow
def test_form_defaults_show_what_was_detected_in_the_table():
    files = {"t.csv": SESSION.store_data_file(b"height,kind\n150,cat\n180,dog\n")}
    defaults = send_request("show", 'data.file = "t.csv"\n[train]', files=files)["settings"][
        "defaults"
    ]
    assert [defaults[key] for key in ("target", "header", "continuous")] == ["kind", True, False]


@pytest.mark.browser
@pytest.mark.slow
def test_handed_in_file_has_a_name_distinct_from_the_spec(tab, serve, tmp_path):
    path = tmp_path / "homework.toml"
    path.write_text(SPEC)
    tab.goto(serve(path).url)
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Hand in").click(delay=PRESS_DELAY_MS)
    assert download.value.suggested_filename == "homework-answer.toml"
