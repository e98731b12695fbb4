"""A submission that exceeds its budget fails alone, and ordinary ones use little of it."""

import csv
import tracemalloc
from pathlib import Path

import openpyxl
import pytest

import neurosim as ns
from neurosim import limits
from neurosim.analysis.verification import state_search
from neurosim.errors import NeurosimError
from neurosim.files import parse_scenario
from neurosim.grading.assignment import Assignment

INPUT = 'inputs = ["x"]\n'
ENDS_IN_100 = INPUT + 'expect.accepts.y = "(0|1)*100"'
DELAYED_COPY = INPUT + 'expect.logic.y = "x[t-1]"'
STATIC_COPY = INPUT + 'expect.logic.y = "x"'
HELD_TRACE = INPUT + 'stimulus.x = "1..."\nexpect.trace.y = "01..."'
COPY = INPUT + 'neurons.y = { threshold = 1, from = "x" }'
# Fires one tick after the word 100.
SYNAPSES_100 = "{ delay = 3 }, { weight = -1, delay = 2 }, { weight = -1, delay = 1 }"
RECOGNISER = INPUT + f"neurons.y = {{ threshold = 1, from.x = [{SYNAPSES_100}] }}"


@pytest.fixture
def grade(tmp_path):
    def grade_texts(spec, *texts, suffix=".toml", engine="events"):
        (tmp_path / "spec.toml").write_text(spec)
        paths = [tmp_path / f"student{index}{suffix}" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return ns.mark(tmp_path / "spec.toml", paths, engine=engine)

    return grade_texts


def make_chain(length, delay=1, options=""):
    """A copy of x, with a chain of neurons whose weight is too small to change the output."""
    sources = ["x", *(f"n{index}" for index in range(length))]
    lines = [
        f"neurons.n{index} = {{ threshold = 1, from.{source}.delay = {delay}{options} }}"
        for index, source in enumerate(sources[:-1])
    ]
    output = f"neurons.y = {{ threshold = 1, from = {{ x = 1, {sources[-1]} = 0.001 }} }}"
    return INPUT + "\n".join([*lines, output])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        (STATIC_COPY, make_chain(2000), "more than 2,000 nodes"),
        (STATIC_COPY, make_chain(1, delay=1001), "1,001 ticks"),
        (STATIC_COPY, make_chain(101, options=", window = 1000"), "each tick of its neuron's"),
        (STATIC_COPY, COPY.replace("x", "x" * 201), "more than 200 characters"),
        (STATIC_COPY, COPY.replace('from = "x"', f"from.x = {[1] * 100_001}"), "100,000 synapses"),
        (STATIC_COPY, "[a.b.c.d.e.f.g.h.i.j]\n" * 30_000, "reading the file exceeds the memory"),
        (STATIC_COPY, f"outputs = {[1] * 60_000}\n{COPY}", "thousands of its keys or values"),
        (DELAYED_COPY, make_chain(2, options=", window = 500"), "unrolling the network in time"),
        (ENDS_IN_100, make_chain(300, delay=1000), "signals in flight exceeds the memory"),
        (HELD_TRACE, make_chain(300, delay=1000), "ticks exceeds the memory"),
    ],
    ids=lambda value: value[-25:],
)
def test_mark_oversized_submission_fails_alone(grade, spec, text, message):
    oversized, ordinary = grade(spec, text, RECOGNISER if spec == ENDS_IN_100 else COPY)
    assert (oversized.student, oversized.result, oversized.points) == ("student0", "error", 0)
    assert message in oversized.error
    assert ordinary.passed


def test_mark_netlist_that_expands_past_limit_fails(grade):
    netlist = f"INPUT(x)\nOUTPUT(y)\ny = XOR({', '.join(['x'] * 1000)})"
    assert "more than 2,000 nodes" in grade(STATIC_COPY, netlist, suffix=".bench")[0].error


@pytest.mark.parametrize("spec", [STATIC_COPY, DELAYED_COPY, HELD_TRACE, 'data.logic = "x"'])
def test_mark_work_budget_resets_for_each_submission(grade, monkeypatch, spec):
    monkeypatch.setattr(limits, "SUBMISSION_OPERATIONS", 2_000_000)
    grades = grade(spec, make_chain(100), *[COPY] * 10)
    assert "exceeds the work budget" in grades[0].error
    assert all(result.passed for result in grades[1:])


def test_mark_wide_truth_table_exceeds_work_budget_on_both_engines(grade, monkeypatch):
    monkeypatch.setattr(limits, "SUBMISSION_OPERATIONS", 5_000_000)
    names = [f"x{index}" for index in range(16)]
    spec = f'inputs = {names}\nexpect.logic.y = "{" or ".join(names)}"'
    text = f"inputs = {names}\nneurons.y = {{ threshold = 1, from = {names} }}"
    errors = {grade(spec, text, engine=engine)[0].error for engine in ("events", "auto")}
    assert len(errors) == 1
    assert errors.pop().startswith("evaluating the network exceeds the work budget")


@pytest.mark.parametrize(
    ("expect", "arguments"),
    [
        ({"logic": {"y": "a xor b xor c xor d"}}, {"logic": "a xor b xor c xor d"}),
        ({"logic": {"y": "a[t-3] and not b[t-5]"}}, {"logic": "a[t-3] and not b[t-5]"}),
        ({"accepts": {"y": "(0|1)*1011(0|1)"}}, {"regex": "(0|1)*1011(0|1)"}),
    ],
)
def test_mark_classroom_answer_needs_under_one_percent(tmp_path, monkeypatch, expect, arguments):
    network = ns.synthesize(**arguments)
    ns.save(network, tmp_path / "answer.toml")
    monkeypatch.setattr(limits, "SUBMISSION_OPERATIONS", limits.SUBMISSION_OPERATIONS // 100)
    monkeypatch.setattr(limits, "SUBMISSION_ALLOCATION_BYTES", 2**26 // 100)
    spec = ns.Scenario(inputs=network.inputs, expect=expect)
    assert ns.mark(spec, [tmp_path / "answer.toml"], engine="events")[0].passed


def test_mark_explanation_over_budget_keeps_checks(grade):
    (result,) = grade(INPUT + 'expect.logic.y = "not x"', make_chain(300, delay=1000))
    assert (result.result, result.explanation) == ("fail", "")
    assert "row 1 (x = 0): expected 1, got 0" in result.problem
    assert "arithmetic is omitted" in result.notes[0]


def test_mark_finite_trace_simulates_only_checked_ticks(grade):
    spec = INPUT + 'stimulus.x = "101"\nexpect.trace.y = "0101"'
    assert grade(spec, make_chain(300, delay=1000))[0].passed


def test_run_outside_grading_has_no_budget(tmp_path):
    (tmp_path / "long.toml").write_text(f"{make_chain(1, delay=1001)}\n[expect]\nlogic.y = 'x'")
    assert ns.load(tmp_path / "long.toml").run(engine="events").passed


@pytest.mark.slow
def test_search_states_real_valued_loop_stays_within_byte_limit(monkeypatch):
    max_bytes = 2**20
    monkeypatch.setattr(state_search, "_MAX_SEARCH_BYTES", max_bytes)
    monkeypatch.setattr(state_search, "_SAMPLE_TICKS", 4)
    text = RECOGNISER.removesuffix(" }") + ", from.s = 0.001 }\n"
    text += 'neurons.s = { threshold = 0.3, activation = "sigmoid", from = { x = 1, s = 2 } }'
    assignment = Assignment(parse_scenario(ENDS_IN_100, "spec.toml"), engine="events")
    assignment.grade_network_toml(RECOGNISER)  # so that imports are not measured
    tracemalloc.start()
    try:
        result = assignment.grade_network_toml(text)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.passed
    assert result.notes == ["accepts.y could be tried on a sample only"]
    assert peak_bytes < 4 * max_bytes


def test_check_worksheet_with_stray_cell_fails_alone(cli):
    assert cli("worksheet", "learn-and", "-o", "sheets").exit_code == 0
    book = openpyxl.Workbook()
    key_text = next(Path("sheets/key").glob("*.csv")).read_text(encoding="utf-8-sig")
    for row in csv.reader(key_text.splitlines()):
        book.active.append(row)
    book.save("clean.xlsx")
    book.active["CZ900000"] = "x"
    book.save("stray.xlsx")
    stray, clean = ns.mark("sheets", ["stray.xlsx", "clean.xlsx"])
    assert (stray.student, stray.result) == ("stray", "error")
    assert "reaches CZ900000" in stray.error
    assert clean.passed


@pytest.mark.parametrize(
    "data",
    [
        "data.rows = [[0, 1, 1], [1, 0, 1]]",
        'data.logic = "a or not a"',
        "data.rows = [[0, 0.5], [1, 0.5]]\nexpect.loss = 0.01",
        "data = { rows = [[0, 0], [1, 1]], test.rows = [[1, 1]] }\nexpect.test_accuracy = 1",
    ],
)
def test_mark_spec_with_one_target_raises(grade, data):
    with pytest.raises(NeurosimError, match="data: every graded row has the target"):
        grade(data, COPY)


@pytest.mark.parametrize(("accuracy", "note_count"), [(0.75, 1), (0.8, 0)])
def test_mark_accuracy_that_a_constant_reaches_adds_note(tmp_path, accuracy, note_count):
    (tmp_path / "answer.toml").write_text(COPY)
    spec = ns.Scenario(data={"logic": "a and b"}, expect={"accuracy": accuracy})
    notes = []
    ns.mark(spec, [tmp_path / "answer.toml"], notes=notes)
    assert sum("ignores its inputs" in note for note in notes) == note_count


@pytest.mark.parametrize(
    ("spec", "synapses", "fragments"),
    [
        # It lacks the veto on the last 0, so it also fires after 101.
        (
            ENDS_IN_100,
            "{ delay = 3 }, { weight = -1, delay = 2 }",
            ["tick 3 (x = 1010)", "the word 101 does not match; with a lag of 1"],
        ),
        # It lacks the oldest term, so its longest path implies a lag of 1 and not 2.
        (
            INPUT + 'expect = { lag = [0, 4], logic.y = "x[t] and not x[t-1]" }',
            "{ delay = 2 }",
            ["(x = 1100)", "with a lag of 2"],
        ),
        # It has an extra synapse, so its longest path implies a lag of 3 and not 1.
        (
            INPUT + 'expect = { lag = [0, 4], logic.y = "x[t] and not x[t-1]" }',
            "{ delay = 1 }, { weight = -1, delay = 2 }, { weight = -1, delay = 4 }",
            ["with a lag of 1"],
        ),
    ],
)
def test_mark_wrong_synapse_reports_best_fitting_lag(grade, spec, synapses, fragments):
    (result,) = grade(spec, INPUT + f"neurons.y = {{ threshold = 1, from.x = [{synapses}] }}")
    for fragment in fragments:
        assert fragment in result.problem
