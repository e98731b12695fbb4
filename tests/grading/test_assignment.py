"""Grading one network against a spec."""

import csv
import json
import random
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
from factories import build_from_reference, format_bit_string
from reference import ReferenceNetwork, ReferenceNeuron, ReferenceSynapse

import neurosim as ns
from neurosim.grading import submissions
from neurosim.grading.class_grading import mark
from neurosim.scenario.checks import LIMIT_CHECKS

AND_NOT = 'inputs = ["a", "b"]\n[expect]\nlogic.y = "0010"\n'
CORRECT = 'inputs = ["a", "b"]\n[neurons.y]\nthreshold = 1\nfrom = { a = 1, b = -1 }\n'
WRONG = CORRECT.replace("-1", "1")
LATE = 'inputs = ["p"]\nneurons.out = {{ threshold = 1, from.p = {{ delay = {} }} }}'


@pytest.fixture
def grade_texts(tmp_path):
    def grade_texts(spec, *texts):
        for number, text in enumerate([spec, *texts]):
            (tmp_path / f"{number}.toml").write_text(text)
        return mark(tmp_path / "0.toml", [tmp_path / f"{n + 1}.toml" for n in range(len(texts))])

    return grade_texts


def test_mark_wrong_network_reports_row_and_arithmetic(grade_texts):
    correct, wrong = grade_texts(AND_NOT, CORRECT, WRONG)
    assert (correct.passed, wrong.passed) == (True, False)
    assert wrong.problem == "logic.y: row 2 (a = 0, b = 1): expected 0, got 1"
    assert wrong.explanation == "y: 1×0 (a) + 1×1 (b) = 1 ≥ 1: fires"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (CORRECT.replace('"a", "b"', '"b", "a"'), ""),
        (CORRECT.replace("neurons.y", "neurons.mine"), ""),
        (CORRECT + '[neurons.z]\nthreshold = 0\nveto = ["y"]', ""),
        (CORRECT.replace("b", "c"), "its inputs must be 'a', 'b', but are 'a', 'c'"),
        (
            CORRECT.replace("neurons.y", "neurons.p") + "[neurons.q]\nthreshold = 1",
            "no neuron called 'y'",
        ),
        (WRONG + '[expect.logic]\ny = "a or b"', "row 2"),
        (WRONG + '[data]\nlogic = "a and not b"\n[train]', "row 2"),
        (CORRECT + '[data]\nfile = "absent.csv"\n[stimulus]\nnobody = 3\n[expect]\nwhat = 1', ""),
    ],
)
def test_mark_scenario_file_uses_only_network_matched_by_name(grade_texts, text, problem):
    (grade,) = grade_texts(AND_NOT, text)
    assert (grade.passed, problem in grade.problem) == (not problem, True)


def test_mark_single_input_and_output_match_any_names(grade_texts):
    text = 'inputs = ["y"]\nneurons.a = { threshold = 0, from.y = -1 }'
    assert grade_texts('inputs = ["a"]\nexpect.logic.y = "not a"', text)[0].passed


@pytest.mark.slow
@pytest.mark.parametrize(
    "expected_trace", ['logic.y = "a[t-1]"', 'trace.y = "0101"\n[stimulus]\na = "101"']
)
def test_mark_lag_or_delay_over_limit_fails(grade_texts, expected_trace):
    spec = f'inputs = ["a"]\n[expect]\nlag = [0, 2]\nmax_delay = 2\n{expected_trace}'
    soon, later, slow, late = grade_texts(spec, *map(LATE.format, (1, 2, 3, 4)))
    assert (soon.passed, later.passed) == (True, True)
    assert slow.problem == "max_delay: a -> y has a delay of 3; 2 allowed"
    assert "the network is right, but 1 tick late" in late.problem
    assert late.explanation.startswith("y at tick ")


@pytest.mark.parametrize("limit", [*LIMIT_CHECKS, "lag"])
def test_mark_limit_earns_no_points_while_another_check_fails(grade_texts, limit):
    satisfied_values = {
        "max_neurons": "1",
        "max_delay": "1",
        "layered": "true",
        "activations": '"step"',
        "style": '"1943"',
        "lag": "[0, 1]",
    }
    spec = f"{AND_NOT}{limit} = {satisfied_values[limit]}"
    correct_text = 'inputs = ["a", "b"]\nneurons.y = { threshold = 1, from = "a", veto = "b" }'
    correct, wrong = grade_texts(spec, correct_text, WRONG)
    assert {check.name: check.passed for check in wrong.checks} == {"logic.y": False, limit: True}
    assert (correct.points, wrong.points, wrong.out_of) == (2, 0, 2)


def test_mark_wrong_network_reports_its_own_lag(grade_texts):
    spec = 'inputs = ["a", "b"]\n[expect]\nlag = [0, 3]\nlogic.y = "a[t] and not b[t]"'
    assert "with a lag of 1" in grade_texts(spec, WRONG)[0].problem


def test_mark_data_with_swapped_labels_fails(grade_texts, tmp_path):
    (tmp_path / "d.csv").write_text("b,a,kind\n0,1,yes\n1,0,no\n1,1,no\n0,0,no\n")
    correct, wrong = grade_texts('data.file = "d.csv"', CORRECT, WRONG)
    assert correct.passed
    assert "the first wrong row is 2: expected no, got yes" in wrong.problem
    bipolar = CORRECT + 'activation = "sign"'
    opposite = "labels.y = [1, 0]\n" + CORRECT.replace(
        "1\nfrom = { a = 1, b = -1", "0\nfrom = { a = -1, b = 1"
    )
    grades = grade_texts('data.logic = "a and not b"', bipolar, opposite)
    assert [grade.passed for grade in grades] == [True, False]


@pytest.mark.slow
def test_mark_large_unrolled_network_is_refused(grade_texts):
    text = 'inputs = ["a"]\n[neurons]\nn = { threshold = 1, window = 500, from = ["a"] }\n'
    text += 'y = { threshold = 1, window = 500, from = ["n"] }'
    assert (
        "memory budget" in grade_texts('inputs = ["a"]\nexpect.logic.y = "a[t-2]"', text)[0].error
    )


def test_mark_invalid_file_fails_alone(grade_texts, monkeypatch):
    monkeypatch.setattr(submissions, "MAX_FILE_BYTES", 1000)
    invalid_texts = {
        "": "empty",
        "inputs = [": "line 1",
        AND_NOT: "no [neurons]",
        CORRECT + "#" * 1000: "larger than",
        CORRECT + "window = 99999": "99,999 ticks",
        CORRECT + "refractory = 1": "depends on time",
    }
    *broken, correct = grade_texts(AND_NOT, *invalid_texts, CORRECT)
    assert correct.passed
    for grade, message in zip(broken, invalid_texts.values(), strict=True):
        assert (grade.result, message in grade.error) == ("error", True)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (CORRECT, "a spec has no neurons"),
        ('inputs = ["a"]\nexpect.max_neurons = 1', "does not say what a network must do"),
        ('inputs = ["a"]\nexpect.logic.y = "b"', "no input 'b'"),
        ('data.logic = "a"\n[train]', "never trained"),
        ('data.file = "absent.csv"', "absent.csv"),
        ('inputs = ["a"]\nexpect.trace.a = "0"', "expect.trace: 'a' is an input"),
        ('inputs = ["a"]\nexpect.logic.a = "a"', "expect.logic: 'a' is an input"),
        ('outputs = ["a"]\n' + AND_NOT, "outputs: 'a' is an input"),
        ("ticks = 3\n" + AND_NOT, "ticks: nothing is checked"),
        ('stimulus.a = "1"\n' + AND_NOT, "stimulus: nothing is checked"),
        (AND_NOT + '[[case]]\nstimulus.a = "1"', "case.1: nothing is checked"),
        ("labels.y = [0, 1]\n" + AND_NOT, "remove [labels]"),
        ("layout.a = [0, 1]\n" + AND_NOT, "remove [layout]"),
        ("sweep.seeds = 2\n" + AND_NOT, "remove [sweep]"),
        (AND_NOT + "from_tick = 2", "expect.from_tick: there is nothing"),
        (AND_NOT + "epochs = 2", "expect.epochs: that is about training"),
        ('data.logic = "a"\nexpect.lag = 1', "expect.lag: there is nothing"),
        ("data.rows = [[0, 0], [1, 1]]\nexpect.false = -1", "expect.false: there is nothing"),
        (
            'data = { logic = "a", test.logic = "a" }\nexpect.accuracy = 1',
            "add expect.test_accuracy",
        ),
    ],
)
def test_check_invalid_spec_exits_with_2(cli, tmp_path, spec, message):
    (tmp_path / "spec.toml").write_text(spec)
    result = cli("check", "spec.toml", "any.toml")
    assert (result.exit_code, result.stdout, message in result.stderr) == (2, "", True)


def test_check_named_files_give_text_csv_and_json(cli, tmp_path):
    files = {"ann.toml": CORRECT, "=bo.toml": WRONG, "cy.py": "open('ran', 'w')"}
    for name, text in (files | {"spec.toml": AND_NOT}).items():
        (tmp_path / name).write_text(text)
    result = cli("check", "spec.toml", *files, "gone.toml", "--csv", "grades.csv")
    assert [line.split()[0] for line in result.stdout.splitlines()[:4]] == [
        "ok",
        "FAIL",
        *["ERROR"] * 2,
    ]
    assert (result.exit_code, (tmp_path / "ran").exists()) == (1, False)
    rows = list(csv.reader((tmp_path / "grades.csv").read_text("utf-8").splitlines()))
    assert [row[:7] for row in rows[1:3]] == [
        ["ann", "", "1", "1", "pass", "", "ann.toml"],
        ["'=bo", "", "0", "1", "fail", "", "'=bo.toml"],
    ]
    lines = cli("check", "spec.toml", *files, "--json").stdout.splitlines()
    assert [json.loads(line)["passed"] for line in lines] == [True, False, False]
    assert cli("check", "spec.toml", "ann.toml").exit_code == 0
    assert cli("check", "spec.toml", "ann.toml", "--set", "expect.max_neurons=0").exit_code == 1
    assert cli("check", "spec.toml", "--csv", *files).exit_code == 2
    assert (tmp_path / "ann.toml").read_text() == CORRECT


def test_check_sampled_pass_adds_note(cli):
    formula = " or ".join(names := [f"x{n}" for n in range(26)])
    Path("spec.toml").write_text(f'inputs = {names}\nexpect.logic.y = "{formula}"')
    neuron = f'{{ threshold = 0.5, activation = "sigmoid", from = {names} }}'
    Path("wide.toml").write_text(f"inputs = {names}\nneurons.y = {neuron}")
    for options in [], ["--csv", "-"]:
        assert "on a sample only" in cli("check", "spec.toml", "wide.toml", *options).stdout


# The spec decides what is checked

AND = 'inputs = ["a", "b"]\n[expect]\nlogic.y = "a and b"\n'
GATE = 'inputs = ["a", "b"]\n[neurons]\ny = { threshold = 2, from = ["a", "b"] }\n'
DETECT = 'inputs = ["x"]\n[expect]\nlogic.y = "x[t-2] and not x[t-1] and not x[t]"\nlag = [1, 4]\n'
DETECTOR = """inputs = ["x"]
[neurons]
d1 = { threshold = 1, from = ["x"] }
d2 = { threshold = 1, from = ["d1"] }
y = { threshold = 1, from = ["d2"], veto = ["d1", "x"] }
"""
FIRES_ON_000 = """inputs = ["x"]
[neurons]
n1 = { threshold = 0, veto = ["x"] }
n2 = { threshold = 1, from = ["n1"] }
y = { threshold = 1, from = ["n1"], veto = ["n2", "x"] }
"""


def test_mark_early_false_alarm_fails_without_from_tick(grade_texts):
    correct, wrong = grade_texts(DETECT, DETECTOR, FIRES_ON_000)
    assert correct.passed
    assert "tick 2 (x = 000): expected 0, got 1, a false alarm" in wrong.problem
    assert grade_texts(DETECT + "from_tick = 2", FIRES_ON_000)[0].passed


def test_mark_deep_network_is_checked_from_first_tick(grade_texts):
    deep = DETECTOR.replace('["d2"]', "{ d2 = 1, late = { delay = 50 } }")
    (grade,) = grade_texts(DETECT, deep + "late = { threshold = 1, initial = 1 }")
    assert grade.problem.startswith("logic.y: tick 50 ")


def test_mark_initial_value_in_recursive_formula_fails(grade_texts):
    always = 'inputs = ["a"]\nneurons.y = { threshold = 0, initial = 1 }'
    (grade,) = grade_texts('inputs = ["a"]\nexpect.logic.y = "y[t-1] or a[t-1]"', always)
    assert "tick 0 " in grade.problem


@pytest.mark.parametrize(
    ("lag", "problem"),
    [
        ("[1, 1]", "lag: the answer takes 9 ticks with a = 1, b = 1; 1 allowed"),
        ("[1, 9]", ""),
        ("[10, 12]", "lag: the answer takes 9 ticks; 10 to 12 allowed"),
    ],
)
def test_mark_static_formula_with_lag_checks_latency(grade_texts, lag, problem):
    slow = GATE.replace('from = ["a", "b"]', "from = { a.delay = 9, b.delay = 5 }")
    assert grade_texts(f"{AND}lag = {lag}", slow)[0].problem == problem


@pytest.mark.slow
def test_mark_held_trace_without_ticks_is_unbounded(grade_texts):
    spec = 'inputs = ["a"]\nstimulus.a = "1"\nexpect.trace.y = "01..."'
    latch = 'inputs = ["a"]\n[neurons]\ny = { threshold = 1, from = ["a", "y"] }\n'
    stopping_latch = latch.replace('"y"] }', '"y"], veto = ["stop"] }') + (
        'count = { threshold = 0, activation = "linear", from = ["y", "count"] }\n'
        'stop = { threshold = 300, from = ["count"] }'
    )
    correct, relay, stopping = grade_texts(spec, latch, LATE.format(1), stopping_latch)
    assert (correct.passed, correct.notes) == (True, [])
    assert ("tick 2:" in relay.problem, "tick 303:" in stopping.problem) == (True, True)
    assert grade_texts(f"ticks = 20\n{spec}", stopping_latch)[0].passed
    (endless,) = grade_texts(spec, stopping_latch.replace("300", "1e9"))
    assert (endless.passed, "trace.y could be tried on a sample only" in endless.notes) == (
        True,
        True,
    )


def test_mark_hidden_neuron_does_not_replace_declared_output(grade_texts):
    undeclared = GATE + "out = { threshold = 0, from.y = -1 }\n"
    two = 'outputs = ["out", "other"]\n' + undeclared + "other = { threshold = 1 }"
    grades = grade_texts(
        AND, 'outputs = ["out"]\n' + undeclared, two, 'outputs = ["a"]\n' + GATE, undeclared
    )
    assert [grade.result for grade in grades] == ["fail", "error", "error", "pass"]
    assert grades[3].notes == ["it declares no outputs, so 'y' was graded and not 'out'"]
    on_data = grade_texts(
        'data.logic.y = "a and b"', 'outputs = ["out"]\n' + undeclared, undeclared
    )
    assert [grade.result for grade in on_data] == ["fail", "fail"]


@pytest.mark.parametrize("expectation", ["expect.logic.y", "data.logic"])
def test_mark_sign_network_notes_false_value(grade_texts, expectation):
    spec = f'inputs = ["a", "b"]\n{expectation} = "a and b"\n'
    sign = GATE.replace("threshold = 2", 'threshold = 0.5, activation = "sign"')
    (default,), (fixed,) = grade_texts(spec, sign), grade_texts(spec + "expect.false = 0", sign)
    assert (default.passed, default.notes[0].startswith("false was -1")) == (True, True)
    assert (fixed.passed, fixed.notes) == (False, ["false was 0"])
    step = GATE.replace("threshold = 2", "threshold = 0.5")
    assert grade_texts(spec + "expect.false = -1", step)[0].passed


def test_mark_data_with_formula_checks_both(grade_texts):
    spec = AND + "[data]\nrows = [[0, 0, 0], [1, 1, 1]]\n"
    assert grade_texts(spec, GATE)[0].passed
    assert grade_texts(spec.replace("[0, 0, 0]", "[2, 0, 0]"), GATE)[0].problem.startswith(
        "accuracy"
    )
    assert grade_texts(spec + "test.rows = [[2, 0, 0]]", GATE)[0].problem.startswith(
        "test_accuracy"
    )


def test_mark_integer_classes_use_labels(grade_texts, tmp_path):
    (tmp_path / "d.csv").write_text("x,cls\n1,1\n2,1\n5,2\n6,2\n")
    net = 'inputs = ["x"]\nlabels.cls = {}\nneurons.cls = {{ threshold = 3, from.x = 1 }}'
    grades = grade_texts(
        'data.file = "d.csv"', *map(net.format, (["2", "1"], ["1", "2"], ["p", "q"]))
    )
    assert [grade.result for grade in grades] == ["fail", "pass", "error"]


@pytest.mark.slow
@pytest.mark.parametrize("trained", [[], ["--positive", "1"], ["--positive", "2"]])
@pytest.mark.parametrize(
    "expectation", ["", "data.positive = 1", "data.positive = 2", 'outputs = ["y"]']
)
def test_check_trained_model_passes_for_any_positive_class(cli, trained, expectation):
    Path("d.csv").write_text("x,cls\n1,1\n2,1\n5,2\n6,2\n")
    Path("spec.toml").write_text(f'data.file = "d.csv"\n{expectation}')
    cli("train", "d.csv", "--save", "model.toml", *trained)
    assert cli("check", "spec.toml", "model.toml").exit_code == 0


@pytest.mark.parametrize("spec", [AND, AND.replace("and", "or"), AND.replace("b", "c")])
def test_check_reader_notes_appear_in_every_format(cli, spec):
    nodes = '<node id="a"/><node id="b"/><node id="y"/>'
    edges = '<edge source="a" target="y"/><edge source="b" target="y"/>'
    graph = f'<graph edgedefault="directed">{nodes}{edges}</graph>'
    Path("g.graphml").write_text(
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{graph}</graphml>'
    )
    Path("spec.toml").write_text(spec)
    for options, line in ([], 0), (["--json"], 0), (["--csv", "-"], 1):
        lines = cli("check", "spec.toml", "g.graphml", *options).stdout.splitlines()
        assert "assumed a threshold of 1 for 'y'" in lines[line]


# Against a brute-force simulation, on random networks and specs


def make_random_network(generator, inputs, loops=False):
    """Up to three neurons, of which the last is the output y."""
    names = [*["g", "h"][: generator.randint(0, 2)], "y"]
    cells, wires = {}, []
    for index, name in enumerate(names):
        cells[name] = ReferenceNeuron(
            threshold=generator.choice([0, 1, 1, 2]),
            sign=generator.random() < 0.2,
            window=2 if name == "y" and generator.random() < 0.2 else 1,
            refractory=int(loops and generator.random() < 0.2),
            initial=int(generator.random() < 0.15),
        )
        for _ in range(generator.randint(1, 3)):
            source = generator.choice(inputs + names[: None if loops else index])
            delay = generator.choice([1, 2]) if source in inputs else 1
            wires.append(
                ReferenceSynapse(
                    source, name, generator.choice([1, 1, 2, -1]), delay, generator.random() < 0.15
                )
            )
    return ReferenceNetwork(inputs, cells, wires)


@pytest.fixture
def is_passing(tmp_path):
    """Whether a network passes; `check` and `run` must say the same."""

    def is_passing(reference, **keys):
        network = build_from_reference(reference)
        network.outputs = ["y"]
        ns.save(network, tmp_path / "net.toml")
        (grade,) = mark(ns.Scenario(inputs=reference.inputs, **keys), tmp_path / "net.toml")
        assert not grade.error
        assert ns.Scenario(network, **keys).run().passed == grade.passed
        return grade.passed

    return is_passing


@pytest.mark.slow
def test_mark_temporal_formula_matches_brute_force(is_passing):
    generator, result_counts = random.Random(1), Counter()
    for _ in range(120):
        reference, off = (
            make_random_network(generator, ["x"], loops=generator.random() < 0.3),
            generator.choice([0, 0, -1]),
        )
        histories = list(product([off, 1], repeat=7))
        runs = [reference.simulate({"x": history}, 7)["y"] for history in histories]
        # The formula is what the network mostly does at the last tick, so that many pass.
        shift, width = generator.randint(1, 2), generator.randint(1, 3)
        votes = Counter()
        for history, run in zip(histories, runs, strict=True):
            votes[tuple(history[6 - shift - ago] > 0 for ago in range(width))] += (
                1 if run[6] > 0 else -1
            )
        true = {row for row, vote in votes.items() if vote > 0}
        terms = [
            " and ".join(f"{'' if bit else 'not '}x[t-{ago}]" for ago, bit in enumerate(row))
            for row in sorted(true)
        ]
        formula = " or ".join([*terms, f"x[t-{width - 1}] and 0"])
        minimum, first = generator.randint(0, 1), generator.choice([None, None, 0, 2])
        lags = range(minimum, 3)

        expected = False
        for lag in lags:
            wrong = 0
            for (history, run), t in product(zip(histories, runs, strict=True), range(7)):
                row = tuple(t >= lag + ago and history[t - lag - ago] > 0 for ago in range(width))
                if first is None:
                    is_checked = run[t] > 0 or t >= max(lag + width - 1, 1)
                else:
                    is_checked = t >= first + lag
                wrong += is_checked and (run[t] > 0) != (row in true)
            expected |= not wrong
        expect = {"logic": {"y": formula}, "lag": [minimum, 2], "from_tick": first, "false": off}
        assert is_passing(reference, expect=expect) == expected, (reference, expect)
        result_counts[expected] += 1
    assert min(result_counts[True], result_counts[False]) > 25


@pytest.mark.slow
def test_mark_held_rows_match_brute_force(is_passing):
    generator, result_counts = random.Random(2), Counter()
    for _ in range(120):
        reference, off = make_random_network(generator, ["a", "b"]), generator.choice([0, -1])
        held = [{"a": [a] * 12, "b": [b] * 12} for a, b in product([off, 1], repeat=2)]
        runs = [[value > 0 for value in reference.simulate(row, 12)["y"]] for row in held]
        column = [run[-1] != (generator.random() < 0.05) for run in runs]
        correct = [
            t
            for t in range(1, 12)
            if all(set(r[t:]) == {c} for r, c in zip(runs, column, strict=True))
        ]
        minimum = generator.choice([0, 1, 2])
        maximum = minimum + generator.randint(1, 2)
        expected = bool(correct) and minimum <= correct[0] <= maximum
        expect = {
            "logic": {"y": format_bit_string(column)},
            "lag": [minimum, maximum],
            "false": off,
        }
        assert is_passing(reference, expect=expect) == expected, (reference, expect)
        result_counts[expected] += 1
    assert min(result_counts[True], result_counts[False]) > 25


@pytest.mark.slow
def test_mark_trace_matches_brute_force(is_passing):
    generator, result_counts = random.Random(3), Counter()
    for _ in range(120):
        reference = make_random_network(generator, ["x"], loops=True)
        pulses, ticks = (
            [generator.randint(0, 1) for _ in range(3)],
            generator.choice([None, None, 6]),
        )
        run = [value > 0 for value in reference.simulate({"x": pulses}, 100)["y"]]
        pattern, held = (
            run[generator.randint(0, 2) :][: generator.randint(1, 5)],
            generator.random() < 0.7,
        )
        expected_trace = (pattern + pattern[-1:] * 90)[: ticks or 90] if held else pattern
        expected = any(
            run[lag : lag + len(expected_trace)] == expected_trace
            and (expected_trace[0] or not any(run[:lag]))
            for lag in range(3)
        )
        expect = {
            "trace": {"y": format_bit_string(pattern) + ("..." if held else "")},
            "lag": [0, 2],
        }
        keys = {"stimulus": {"x": format_bit_string(pulses)}, "ticks": ticks, "expect": expect}
        assert is_passing(reference, **keys) == expected, (reference, keys)
        result_counts[expected] += 1
    assert min(result_counts[True], result_counts[False]) > 20


@pytest.mark.slow
@pytest.mark.parametrize(
    "classes",
    [[0, 1], [-1, 1], [1, 2], [3, 7, 10], ["no", "yes"], ["p", "q", "r"], [False, True]],
    ids=str,
)
def test_mark_accuracy_matches_predict(tmp_path, classes):
    generator, rows = random.Random(4), list(product(range(-1, 3), repeat=2))
    for _ in range(12):
        truth = [*classes, *generator.choices(classes, k=len(rows) - len(classes))]
        lines = [f"{a},{b},{label}" for (a, b), label in zip(rows, truth, strict=True)]
        (tmp_path / "d.csv").write_text("\n".join(["a,b,kind", *lines]))
        # Names that mislead: any neuron, hidden or not, may be called after the target or a class.
        size = generator.choice([1, 2]) if len(classes) == 2 else 3
        names = generator.sample(["kind", "o", "u", *map(str, classes)], size + 1)
        inputs, cells = (
            generator.sample("ab", 2),
            {name: ReferenceNeuron(generator.randint(-1, 2)) for name in names},
        )
        wires = [
            ReferenceSynapse(source, name, generator.randint(-2, 2))
            for name in names
            for source in inputs
        ]
        network = build_from_reference(ReferenceNetwork(inputs, cells, wires))
        network.outputs = generator.sample(names, size)
        spelling = generator.choice([str, lambda label: label])
        network.labels = {"kind": list(map(spelling, generator.sample(classes, len(classes))))}
        ns.save(network, tmp_path / "net.toml")
        predicted = network.predict([row if inputs[0] == "a" else row[::-1] for row in rows])
        correct = sum(str(p) == str(t) for p, t in zip(predicted.tolist(), truth, strict=True))
        for minimum in range(correct, min(correct + 1, len(rows)) + 1):
            keys = {
                "data": {"file": tmp_path / "d.csv"},
                "expect": {"accuracy": minimum / len(rows)},
            }
            (grade,) = mark(ns.Scenario(**keys), tmp_path / "net.toml")
            assert grade.result == ("pass" if minimum == correct else "fail"), grade


INITIAL_SPEC = """
outputs = ["p", "q"]
[[case]]
initial = "10"
trace = { p = "10", q = "01" }
"""
P_NEURON = "neurons.p = { threshold = 1 }\n"
Q_NEURON = 'neurons.q = { threshold = 1, from = ["p"] }\n'


def test_mark_case_initial_ignores_neuron_order_and_hidden_neurons(grade_texts):
    hidden_neuron = "neurons.h = { threshold = 1 }\n"
    texts = P_NEURON + Q_NEURON, Q_NEURON + P_NEURON, hidden_neuron + Q_NEURON + P_NEURON
    assert [grade.result for grade in grade_texts(INITIAL_SPEC, *texts)] == ["pass"] * 3


def test_mark_case_initial_starts_sign_neuron_at_minus_one(grade_texts):
    spec = 'outputs = ["p"]\n[[case]]\ninitial = "0"\ntrace.p = [-1, 1]'
    (grade,) = grade_texts(spec, 'neurons.p = { threshold = 1, activation = "sign", from.p = -1 }')
    assert grade.passed


@pytest.mark.parametrize(
    ("spec", "key"),
    [
        ('initial = "10"' + INITIAL_SPEC, "initial"),
        ('memory.patterns = ["+-"]' + INITIAL_SPEC, "memory"),
        ('expect.recall = "10"' + INITIAL_SPEC, "expect.recall"),
        (INITIAL_SPEC + 'recall = "00"', "case.1.recall"),
        (INITIAL_SPEC.replace('initial = "10"', 'initial = "101"'), "case.1.initial"),
    ],
)
def test_mark_spec_with_unusable_memory_key_raises_error(grade_texts, spec, key):
    with pytest.raises(ns.NeurosimError) as error:
        grade_texts(spec, P_NEURON + Q_NEURON)
    assert ".".join(error.value.key) == key


def test_mark_submission_with_top_level_initial_adds_note(grade_texts):
    (grade,) = grade_texts(AND_NOT, 'initial = "1"\n' + CORRECT)
    assert "top-level initial" in grade.notes[0]
