"""Scenario files: the bundled ones, resolution, checks and error messages."""

from pathlib import Path

import numpy as np
import pytest
from factories import AND, build_single_neuron, format_bit_string

import neurosim as ns
from neurosim.scenario.bundled import TEMPLATE_PATH, list_bundled_scenarios
from neurosim.scenario.checks import LIMIT_CHECKS, RESULT_CHECKS
from neurosim.scenario.schema import ExpectSpec

AND_GATE = 'inputs = ["a", "b"]\n[neurons.y]\nthreshold = 2\nfrom = ["a", "b"]\n'
AND_DATA = '[data]\nlogic = "a and b"\n'


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, name="s.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return ns.load(tmp_path / name)

    return load_text


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [*list_bundled_scenarios(), TEMPLATE_PATH], ids=lambda source: str(source)[-24:]
)
def test_run_bundled_scenario_passes_its_checks(source):
    report = ns.load(source).run()
    assert report.checks
    assert report.passed, report


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adder", "counter", "learn-nor", "blobs", "mp1943-e"])
def test_run_on_either_engine_passes(engine, name):
    report = ns.load(name).run(engine)
    assert (report.passed, report.engine) == (True, engine)


def test_bundled_adder_every_row_gives_the_sum():
    for inputs, outputs in ns.load("adder").network.truth_table():
        a = int(format_bit_string(inputs[:4]), 2)
        b = int(format_bit_string(inputs[4:]), 2)
        assert int(format_bit_string(outputs), 2) == a + b


def test_run_with_training_leaves_scenario_network_unchanged():
    scenario = ns.load("learn-and")
    assert scenario.run().network.truth_table()["y"].tolist() == AND
    assert not scenario.network.snapshot().parameters.any()


def test_build_network_each_synapse_form_gives_its_settings(load_text):
    net = load_text(
        'inputs = ["a", "b"]\n[neurons.y]\nbias = -2\nveto = ["a"]\n'
        "from.a = [1, { weight = 2, delay = 3, plastic = false }]\nfrom.b = { veto = true }"
    ).network
    assert [(synapse.source, *synapse.values()) for synapse in net.synapses] == [
        ("a", 1, 1, False, True),
        ("a", 2, 3, False, False),
        ("a", 0, 1, True, True),
        ("b", 0, 1, True, True),
    ]


def test_resolve_neuron_named_under_expect_becomes_output():
    assert ns.load("xor", {"expect.logic.or": "0111"}).run().truth_table.outputs == ["or", "xor"]


def test_run_written_neurons_train_only_with_train_table(load_text):
    text = AND_GATE + '[data]\nlogic = "a or b"\n'
    scored = load_text(text).run()
    trained = load_text(text + "[train]").run()
    assert (scored.training, scored.score.wrong, trained.score.wrong) == (None, 2, 0)


def test_resolve_reordered_columns_match_inputs_by_name(load_text, tmp_path):
    (tmp_path / "d.csv").write_text("b,a,kind\n0,1,yes\n1,0,no\n1,1,yes\n0,0,no\n")
    text = 'inputs = ["a", "b"]\nneurons.y = { threshold = 1, from = ["a"] }\ndata.file = "d.csv"'
    assert load_text(text).run().score.predicted_values.tolist() == ["yes", "no", "yes", "no"]


def test_resolve_hidden_neuron_named_after_target_is_not_scored(load_text):
    text = f'outputs = ["out"]\n{AND_GATE}[neurons.out]\nthreshold = 0\nfrom.y = -1\n'
    assert load_text(text + '[data.logic]\ny = "a and b"').run().score.wrong == 4


def test_resolve_bipolar_false_applies_to_training_data(load_text):
    assert load_text(AND_DATA + "[expect]\nfalse = -1").setup.data.X[0].tolist() == [-1, -1]


def test_scenario_python_keywords_accept_arrays_and_cases():
    keys = {"stimulus": {"a": np.ones(2), "b": (0, 1)}, "expect": {"trace": {"y": "001"}}}
    report = ns.Scenario(
        build_single_neuron([1, 1], 2), cases=[{"trace": {"y": "01"}}], **keys
    ).run()
    assert [check.passed for check in report.checks] == [True, False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_load_windows_encoding_decodes_title(load_text, encoding):
    text = f'title = "Größe"\n{AND_GATE}'.replace("\n", "\r\n")
    scenario = load_text(text, encoding=encoding)
    assert scenario.title == "Größe"
    assert ("read the text as cp1252" in str(scenario.run())) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        (AND_GATE + '[expect.logic]\ny = "a or b"', "row 2 (a = 0, b = 1): expected 1, got 0"),
        (AND_GATE + '[expect.logic]\ny = "0000"', "row 4 (a = 1, b = 1): expected 0, got 1"),
        (AND_GATE + '[expect.logic]\ny = "a[t-1]"', "tick 1 (a = 10, b = 00): expected 1, got 0"),
        (AND_GATE + '[expect.logic]\ny = "a[t] and b[t]"', "right, but 1 tick late"),
        (AND_GATE + '[expect]\nlag = [2, 3]\nlogic.y = "a[t] & b[t]"', "right, but 1 tick early"),
        (
            AND_GATE + '[stimulus]\na = "11"\nb = "1"\n[expect.trace]\ny = "011"',
            "tick 2: expected 1, got 0 (expected 011, got 010)",
        ),
        (
            "ticks = 5\n"
            + AND_GATE
            + '[stimulus]\na = "1..."\nb = "11"\n[expect.trace]\ny = "01..."',
            "tick 3",
        ),
        (AND_GATE + '[stimulus]\na = "1"\nb = "1"\n[expect.trace]\ny = "01..."', "tick 2"),
        (AND_GATE + 'initial = 1\n[expect.logic]\ny = "a[t-1] and b[t-1]"', "a false alarm"),
        (AND_GATE + '[expect]\nfalse = -1\nlogic.y = "a or b"', "row 2 (a = -1, b = 1)"),
        (AND_GATE + "[expect]\nmax_neurons = 0", "1 neuron; 0 allowed"),
        (AND_GATE + "[expect]\nmax_delay = 0", "a -> y has a delay of 1"),
        (AND_GATE + '[expect]\nactivations = ["sign"]', "y is step; only sign allowed"),
        (
            AND_GATE + '[neurons.z]\nthreshold = 1\nfrom = ["a", "y"]\n[expect]\nlayered = true',
            "a -> z skips",
        ),
        (AND_DATA + '[expect]\noutcome = "cycling"', "expected cycling, got converged"),
        (AND_DATA + "[expect]\nepochs = 4", "expected 4, got 6"),
        (AND_DATA + "[expect]\nupdates = 10", "expected 10 in all, got 11 in all"),
        (AND_DATA + "[expect]\nupdates = [2, 3, 2]", "epoch 3: expected 2 updates, got 3 updates"),
        (
            AND_DATA + "[expect.weights]\ny = { a = 0.2, bias = 0.3 }",
            "bias: expected 0.3, got -0.3",
        ),
        (
            AND_DATA + "[train]\nepochs = 1\n[expect]\naccuracy = 1",
            "first wrong row is 1: expected 0, got 1",
        ),
    ],
)
def test_check_failure_detail_names_first_difference(load_text, text, detail):
    report = load_text(text).run()
    assert not report.passed
    assert detail in report.checks[0].detail


@pytest.mark.parametrize(
    ("expect", "id", "node", "expected", "actual"),
    [
        ('logic.y = "a or b"', "logic", "y", 1, 0),
        ('logic.y = "a[t-1]"', "logic", "y", 1, 0),
        ('trace.y = "01"', "trace", "y", 1, 0),
        ("max_neurons = 0", "max_neurons", None, 0, 1),
        ("max_delay = 3", "max_delay", None, 3, 1),
        ("layered = false", "layered", None, False, True),
        ('activations = "sign"', "activations", None, ["sign"], ["step"]),
        (
            "weights.y = { a = 3, bias = -2 }",
            "weights",
            "y",
            {"a": 3, "bias": -2},
            {"a": 1, "bias": -2},
        ),
        ('accuracy = 1\n[data]\nlogic = "a or b"', "accuracy", None, 1, 0.5),
        ('separable.y = true\n[data]\nlogic = "a xor b"', "separable", "y", True, False),
        ('epochs = 2\n[data]\nlogic = "a and b"\n[train]', "epochs", None, 2, 1),
    ],
)
def test_check_fields_give_key_and_values(load_text, expect, id, node, expected, actual):
    (check,) = load_text(f"{AND_GATE}[expect]\n{expect}").run("events").checks
    assert (check.id, check.node, check.expected, check.actual) == (id, node, expected, actual)
    assert check.key == (("expect", id, node) if node else ("expect", id))


def test_check_key_of_cases_with_one_title_tells_them_apart(load_text):
    case = '[[case]]\ntitle = "same"\ntrace.y = "0"\n'
    checks = load_text(AND_GATE + case + case).run().checks
    assert [check.name for check in checks] == ["same: trace.y"] * 2
    assert [check.key for check in checks] == [
        ("case", "1", "trace", "y"),
        ("case", "2", "trace", "y"),
    ]


def test_expect_every_key_has_a_check_function():
    behavior_keys = {"logic", "let", "trace", "accepts", "assume", "from_tick", "lag", "false"}
    behavior_keys |= {"recall", "min_overlap", "value"}
    assert set(ExpectSpec.model_fields) == {*LIMIT_CHECKS, *RESULT_CHECKS, *behavior_keys}


@pytest.mark.parametrize(
    "keys",
    [
        {"cases": [{"trace": {"or": "0"}}]},
        {"expect": {"logic": {"or": "a or b"}}},
        {"outputs": ["or"], "notation": "bias", "layout": {"or": [1, 2]}},
    ],
)
def test_resolve_supplied_network_is_not_modified(keys):
    network = ns.load("xor").network
    before = (network.outputs, network.notation, dict(network.layout))
    assert "or" not in network.outputs
    assert "or" in ns.Scenario(network, **keys).network.outputs
    assert (network.outputs, network.notation, network.layout) == before


@pytest.mark.parametrize(
    ("keys", "is_assignment"),
    [
        ({"inputs": ["a"], "expect": {"logic": {"y": "a"}}}, True),
        ({"inputs": ["a"], "cases": [{"trace": {"y": "0"}}]}, True),
        ({"task": "Build it.", "data": {"logic": "a"}}, True),
        ({"points": {"accuracy": 2}, "data": {"logic": "a"}}, True),
        ({"inputs": ["a"], "cases": [{"ticks": 3}]}, False),
        ({"data": {"logic": "a"}, "expect": {"logic": {"y": "a"}}}, False),
        ({"task": "Watch.", "data": {"logic": "a"}, "train": {}}, False),
        ({"task": "Watch.", "neurons": {"y": {"threshold": 1}}}, False),
    ],
)
def test_spec_is_assignment_only_if_it_asks_for_a_network(keys, is_assignment):
    assert ns.Scenario(**keys).spec.is_assignment == is_assignment


def test_check_outputs_with_different_lags_fail(load_text):
    text = AND_GATE + '[neurons.z]\nthreshold = 1\nfrom = ["y"]\n[expect]\nlag = [0, 3]\n'
    assert load_text(text + 'logic = { y = "a[t] & b[t]", z = "a[t-1] & b[t-1]" }').run().passed
    assert not load_text(text + 'logic = { y = "a[t] & b[t]", z = "a[t] & b[t]" }').run().passed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ('title = "x"', "needs [neurons] to run, or [data]"),
        ("format = 3", "format: the file is in format 3"),
        (
            AND_GATE.replace('"a", "b"]\n[', '"alpha", "b"]\n[').replace('"a"', '"alpah"'),
            "neurons.y.from: no node 'alpah'; did you mean 'alpha'?",
        ),
        (
            AND_GATE.replace("threshold", "treshold"),
            "neurons.y.treshold: unknown key; did you mean 'threshold'?",
        ),
        (AND_GATE.replace("threshold = 2\n", ""), "neurons.y: it needs a threshold"),
        (AND_GATE.replace("2", '"2"'), "neurons.y.threshold: must be a number, got '2'"),
        (AND_GATE.replace("2", "nan"), "neurons.y.threshold: must be a finite number"),
        (AND_GATE + "window = 0", "neurons.y.window: must be an integer from 1"),
        (AND_GATE + "delay = 2", "that goes under from"),
        (
            AND_GATE + "[neurons.z]\nthreshold = 1\nfrom.y = { wieght = 2 }",
            "from.y.wieght: unknown key; did you mean 'weight'?",
        ),
        (
            AND_GATE + "[neurons.z]\nthreshold = 1\nfrom.y = { delay = 0 }",
            "neurons.z.from.y.delay: must be",
        ),
        (
            AND_GATE + "[stimulus]\na = 1",
            'stimulus.a: a bare number could be a pulse or be held; write "1", or "1..."',
        ),
        (AND_GATE + '[stimulus]\nc = "1"', "stimulus: no input 'c'"),
        (AND_GATE + '[[case]]\nstimulus.a = "2"', "case.1.stimulus.a: '2' is not bits"),
        (AND_GATE + '[case]\nstimulus.a = "1"', "[[case]], with double brackets"),
        (AND_GATE + '[expect.logic]\ny = "a and c"', "expect.logic.y: no input 'c'"),
        (AND_GATE + '[expect.logic]\ny = "01"', "2 bits, but 2 inputs make 4 rows"),
        (AND_GATE + 'refractory = 1\n[expect.logic]\ny = "a"', "give each name its tick"),
        (AND_GATE + '[expect]\noutcome = "converged"', "expect.outcome: there is nothing to check"),
        (
            AND_GATE + "[expect]\nlag = 1",
            "expect.lag: there is nothing to check: it requires [expect.logic]",
        ),
        (
            AND_GATE + "[expect]\nfalse = 0",
            "expect.false: there is nothing to check: it requires [expect.logic]",
        ),
        (AND_GATE + '[expect]\nfalse = 1\nlogic.y = "a"', "expect.false: must be 0 or -1"),
        (AND_GATE + '[expect]\nfrom_tick = 1\nlogic.y = "a"', "expect.from_tick: there is nothing"),
        (AND_GATE + '[expect]\nfrom_tick = 2\ntrace.y = "01"', "so none of it is checked"),
        ("labels.y = [1, 0]\n" + AND_DATA, "labels: a network that is built from data"),
        ("ticks = 2\n" + AND_GATE + '[expect.trace]\ny = "000"', "the run has only 2"),
        (
            AND_GATE + AND_DATA + "[train]\nhidden = [2]",
            "train.hidden: applies only to a network built from the data",
        ),
        (AND_DATA + "[train]\nlearning-rate = 1", "did you mean 'learning_rate'?"),
        (AND_DATA + "[train]\nepochs = 0", "train.epochs: must be 1 or more, got 0"),
        (AND_DATA + "epochs = 3", "data.epochs: unknown key here; it belongs under [train]"),
        (AND_DATA + "[train]\ninit = { weights = [1] }", "train.init.weights: must be 2 weights"),
        # Beginners' TOML
        (AND_GATE.replace("2", ".5"), "line 3: a number needs a digit before its point; write 0.5"),
        (AND_GATE + "strict = True", "line 5: write true, in lower case"),
        (AND_GATE + "activation = sign", 'line 5: text goes in quotes; write "sign"'),
        ("inputs = [a, b]", 'text goes in quotes; write "a"'),
        (
            "[neurons]\nwärme = { threshold = 1 }",
            'with an accent or a symbol goes in quotes; write "wärme"',
        ),
        ("[neurons.wärme]", 'write "wärme"'),
        (
            "[neurons]\ny = { threshold = 1,\n from = []\n[expect]",
            "line 2: this { is never closed",
        ),
        ('[data]\nfile = "C:\\Users\\me.csv"', "line 2: inside double quotes a backslash"),
        ('[data]\nfile = "data\\new.csv"', "data.file: inside double quotes a backslash"),
        (AND_GATE + "[stimulus]\na = 0110", 'bits go in quotes; write "0110"'),
        (AND_GATE.replace("2", "0,5"), "write 0.5"),
        (AND_GATE + "threshold = 1", "each may appear only once"),
        ("title = “x”", "curly"),
        ("title: x", "not by a colon"),
        *(
            (AND_GATE + f"{table}ticks = 8", "move ticks to the top of the file")
            for table in ["", "[stimulus]\n", "[expect.trace]\n", "[train]\n"]
        ),
    ],
)
def test_load_invalid_scenario_error_names_file_key_and_fix(load_text, text, message):
    with pytest.raises(ns.NeurosimError) as exception_info:
        load_text(text)
    assert "s.toml: " in str(exception_info.value)
    assert message in str(exception_info.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "must leave a Scenario in the variable `scenario`"),
        ("x = 1\ny = (", "line 2: "),
        ("x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("import neurosim as ns\nns.Network().connect('a', 'b')", "line 2: no node 'a'"),
    ],
)
def test_load_invalid_script_error_names_file_and_line(load_text, text, message):
    with pytest.raises(ns.NeurosimError, match=f"s.py: .*{message}"):
        load_text(text, "s.py")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('title = "x"', "`neurosim new FILE`"),
        ('inputs = ["a"]\nexpect.logic.y = "a"', "`neurosim check SPEC FILE...`"),
    ],
)
def test_run_command_without_network_suggests_another_command(cli, text, advice):
    Path("s.toml").write_text(text)
    result = cli("run", "s.toml")
    assert result.exit_code == 2
    assert advice in " ".join(result.stderr.split())


def test_resolve_target_columns_match_outputs_by_name(load_text):
    text = 'outputs = ["both", "any"]\ndata.logic = { any = "a or b", both = "a and b" }'
    assert load_text(text).run().truth_table["both"].tolist() == AND
    with pytest.raises(ns.NeurosimError, match="target column 'any'; did you mean 'Any'"):
        load_text(text.replace('"any"]', '"Any"]'))


def test_run_network_without_inputs_shows_timing_diagram(cli):
    Path("swap.toml").write_text(
        "[neurons]\n"
        'p = { activation = "sign", threshold = 0, initial = 1, from = ["q"] }\n'
        'q = { activation = "sign", threshold = 0, initial = -1, from = ["p"] }\n'
    )
    text = cli("run", "swap.toml", "--save", "run.csv").stdout
    assert "Timing diagram" in text
    assert ["p", "│", *["1", "-1"] * 8] in [line.split() for line in text.splitlines()]
    cli("export", "swap.toml", "-o", "export.csv")
    assert Path("export.csv").read_text() == Path("run.csv").read_text()


def test_run_long_ring_without_inputs_shows_two_periods():
    network = ns.Network()
    for index in range(50):
        network.add_neuron(f"n{index}", 1, initial=int(index == 0))
    for index in range(50):
        network.connect(f"n{index}", f"n{(index + 1) % 50}")
    report = ns.Scenario(network).run("events")
    assert report.trace["n0"].nonzero()[0].tolist() == [0, 50, 100]
    assert "n39" in str(report)


def test_run_loop_with_inputs_and_no_stimulus_asks_for_one():
    neurons = {"latch": {"threshold": 1, "from": ["set", "latch"]}}
    report = ns.Scenario(inputs=["set"], neurons=neurons).run()
    assert "add a [stimulus]" in " ".join(str(report).split())
