"""Homework on networks: the start, the style of 1943, and points."""

from pathlib import Path

import pytest

import neurosim as ns
from neurosim.editor.session import EditorSession
from neurosim.files import parse_scenario
from neurosim.grading.assignment import Assignment

SPEC = """task = "Fire when a is on and b is off."
inputs = ["a", "b"]
[expect]
logic.y = "a and not b"
max_neurons = 1
style = "1943"
[points]
logic.y = 6
max_neurons = 1.5
style = 2.5
"""
RIGHT = 'inputs = ["a", "b"]\n[neurons.y]\nthreshold = 1\nfrom = ["a"]\nveto = ["b"]\n'
WEIGHTED = 'inputs = ["a", "b"]\n[neurons.y]\nthreshold = 1\nfrom = { a = 1, b = -1 }\n'
SILENT = 'inputs = ["a", "b"]\n[neurons.y]\nthreshold = 1\n'


def parse_assignment(text=SPEC):
    return Assignment(parse_scenario(text, "spec.toml"))


def test_starter_text_once_connected_earns_full_points(tmp_path):
    homework = parse_assignment()
    text = homework.render_starter_scenario()
    start = parse_scenario(text, "start.toml")
    assert (start.spec.task, start.network.inputs) == (
        "Fire when a is on and b is off.",
        ["a", "b"],
    )
    assert (start.network.outputs, "expect" in text) == (["y"], False)
    texts = [text, "inputs = [", ""]
    veto = {"op": "set_synapse", "source": "b", "target": "y", "index": 0, "key": "veto"}
    for edits in (
        [{"op": "connect", "source": "a", "target": "y"}],
        [{"op": "connect", "source": "b", "target": "y"}, veto | {"value": True}],
    ):
        text = EditorSession().handle_request({"action": "edit", "text": text, "edits": edits})[
            "text"
        ]
        texts.append(text)
    for text, points in zip(texts, [0, 0, 0, 0, 10], strict=True):
        (tmp_path / "file.toml").write_text(text)
        (on_disk,) = ns.mark(parse_scenario(SPEC, "spec.toml"), tmp_path / "file.toml")
        on_page = homework.grade_network_toml(text)
        assert (on_page.points, on_page.out_of) == (points, 10) == (on_disk.points, on_disk.out_of)
        assert (on_page.checks, on_page.error) == (on_disk.checks, on_disk.error)


def test_witness_uses_the_submitted_names():
    homework = parse_assignment('inputs = ["x"]\nexpect.logic.y = "not x"')
    grade = homework.grade_network_toml(
        'inputs = ["p"]\nneurons.q = { threshold = 1, from = ["p"] }'
    )
    witness = grade.checks[0].witness
    assert (witness.node, witness.stimulus, witness.tick) == ("q", {"p": 0}, None)


def test_spec_with_a_regular_expression_is_graded():
    homework = parse_assignment(
        'inputs = ["x"]\nexpect = { accepts.y = "(0|1)*1", lag = 1, max_neurons = 1 }'
    )
    copy = 'inputs = ["x"]\nneurons.y = { threshold = 1, from = ["x"] }'
    assert homework.points_by_check == {"max_neurons": 1, "accepts.y": 1}
    assert [
        homework.grade_network_toml(text).points
        for text in (copy, homework.render_starter_scenario())
    ] == [
        2,
        0,
    ]


def test_points_follow_the_spec_and_invalid_ones_raise():
    homework = parse_assignment()
    assert [homework.grade_network_toml(text).points for text in (RIGHT, WEIGHTED, SILENT)] == [
        10,
        7.5,
        0,
    ]
    assert parse_assignment(SPEC.partition("[points]")[0]).grade_network_toml(WEIGHTED).points == 2
    assert parse_assignment(SPEC.replace("style = 2.5", "")).out_of == 7.5
    with pytest.raises(ns.NeurosimError, match=r"points: no check 'logic\.z'; did you mean"):
        parse_assignment(SPEC.replace("logic.y = 6", "logic.z = 6"))
    with pytest.raises(ns.NeurosimError, match=r"points\.style: must be 0 or more"):
        parse_assignment(SPEC.replace("2.5", "-1"))
    with pytest.raises(ns.NeurosimError, match="points: only a spec"):
        parse_scenario(RIGHT + "[points]\nstyle = 1", "answer.toml")


@pytest.mark.parametrize(
    ("neuron", "breach"),
    [
        ('threshold = 2, from = ["a", "a"], initial = 1', None),
        ("threshold = 1, from.a = 2", "a -> y has a weight of 2"),
        ("threshold = 0, from.a = -1", "(use a veto)"),
        ("threshold = 1, from.a = { veto = true, delay = 2 }", "a delay of 2"),
        ("threshold = 0.5", "a threshold of 0.5"),
        ("threshold = -1", "a threshold of -1"),
        ("threshold = 1, strict = true", "y is strict"),
        ('threshold = 1, activation = "sign"', "y is sign"),
        ("threshold = 1, window = 2", "window = 2"),
        ("threshold = 1, refractory = 1", "refractory = 1"),
        ("threshold = 1, initial = 3", "initial = 3"),
    ],
)
def test_style_1943_names_the_violation(neuron, breach):
    text = f'inputs = ["a"]\nneurons.y = {{ {neuron} }}\nexpect.style = 1943'
    (check,) = parse_scenario(text, "net.toml").run().checks
    assert check.passed == (breach is None) and (breach or "") in check.detail


@pytest.mark.slow
def test_synthesized_1943_networks_pass_the_style_check():
    for logic in [*(f"{n:08b}" for n in range(0, 256, 15)), "a[t-3] and not b[t-2]"]:
        network = ns.synthesize(logic, style="1943")
        assert ns.Scenario(network, expect={"style": "1943"}).run().passed


def test_check_command_prints_notes_on_the_spec(cli):
    Path("rows.csv").write_text("Week 3\na,b,y\n0,0,0\n0,1,0\n1,0,1\n1,1,0\n")
    Path("spec.toml").write_text('task = "Größe für Übung"\ndata.file = "rows.csv"', "cp1252")
    Path("ann.toml").write_text(RIGHT)
    result = cli("check", "spec.toml", "ann.toml")
    assert result.exit_code == 0
    assert "read the text as cp1252" in result.stderr and "passed over 1 line" in result.stderr


@pytest.mark.parametrize("line", ["run spec.toml", "view spec.toml -o a.html"])
def test_running_a_spec_names_the_commands_for_it(cli, line):
    Path("spec.toml").write_text(SPEC)
    stderr = cli(*line.split()).stderr
    assert all(f"neurosim {name} SPEC" in stderr for name in ("view", "site", "check"))
