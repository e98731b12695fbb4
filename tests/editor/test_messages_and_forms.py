"""What the page's forms accept, and how its messages locate an error and advise on it."""

from http.client import HTTPConnection

import pytest
import tomli
from browsing import serve  # noqa: F401

from neurosim.editor import session
from neurosim.editor.advice import serialize_message_with_fixes
from neurosim.editor.session import EditorSession
from neurosim.editor.site.site_builder import load_site_scenarios_and_data
from neurosim.editor.sources import ScenarioSource
from neurosim.errors import NeurosimError
from neurosim.files import find_scenario_file, parse_scenario
from neurosim.reporting.messages import Message, Setting

# ruff: noqa: F811  (fixtures are imported by name)

SESSION = EditorSession()
CHAIN = """\
inputs = ["a", "b"]
[neurons.h]
threshold = 1
from = [
    "a",
    "b",
]
[neurons.y]
threshold = 1
from.a = 1
from.b = 1
from.h = 1
[stimulus]
a = "1"
b = "0"
[[case]]
stimulus.a = "11"
stimulus.b = "00"
"""


def read_example(name):
    return find_scenario_file(name).read_text("utf-8")


def show_text(text):
    return SESSION.handle_request({"action": "show", "text": text})


def send_edit(text, op, /, **arguments):
    return SESSION.handle_request(
        {"action": "edit", "text": text, "edits": [{"op": op, **arguments}]}
    )


def apply_fix(text, fix):
    return send_edit(text, "set", key=fix["key"], value=fix["value"])["text"]


def get_training_stage(text):
    return show_text(text)["record"]["stages"][0]


def get_outcome_lines(text):
    stage = get_training_stage(text)
    return stage["frames"][stage["end"]]["summary"]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("from.h", "from.hh", 12),
        ('    "b",', '    "bb",', 6),
        ('\nb = "0"', '\nbb = "0"', 15),
        ("stimulus.b", "stimulus.bb", 18),
    ],
)
def test_problem_with_an_unknown_name_marks_the_line_of_that_name(old, new, line):
    assert [problem["line"] for problem in show_text(CHAIN.replace(old, new))["problems"]] == [line]


def test_advice_names_fields_and_has_a_button_for_each_value():
    rate = Setting("learning_rate", table="train")
    standardize = Setting("standardize", True, table="train")
    ignore = Setting("ignore", ["Nom, prénom", 3], table="data")
    record = serialize_message_with_fixes(Message(t"lower {rate}, try {standardize} or {ignore}"))
    assert record == {
        "message": 'lower “learning rate”, try “standardize: on” or “ignore: "Nom, prénom", 3”',
        "fixes": [
            {
                "kind": "set",
                "label": "Turn standardize on",
                "key": ["train", "standardize"],
                "value": True,
            },
            {"kind": "columns"},
        ],
    }


@pytest.mark.parametrize("option", ["margin = 0.5", "momentum = 0.5"])
def test_fix_of_a_problem_resolves_it(option):
    text = f"[data]\nlogic = 'a and b'\n[train]\nepochs = 3\n{option}\n"
    (fix,) = show_text(text)["problems"][0]["fixes"]
    assert show_text(apply_fix(text, fix))["problems"] == []


def test_outcome_of_hebb_rule_advises_another_rule_and_no_more_epochs():
    # Hebb's rule fails on this separable function, since the bias outweighs the inputs.
    text = "[data]\nlogic = 'a and b and c and d'\n[train]\nrule = 'hebb'\nactivation = 'sign'\n"
    (advice,) = [line for line in get_outcome_lines(text) if line["fixes"]]
    assert "epochs" not in advice["text"]
    assert get_outcome_lines(apply_fix(text, advice["fixes"][0]))[0]["text"].startswith("Converged")


@pytest.mark.parametrize("name", ["blobs", "learn-and", "hebb", "adaline"])
@pytest.mark.slow
def test_adding_a_hidden_layer_to_an_example_trains_it(name):
    text = send_edit(read_example(name), "set", key=["train", "epochs"], value=2)["text"]
    reply = send_edit(text, "set", key=["train", "hidden"], value=[4, 4])
    assert show_text(reply["text"])["problems"] == []
    assert get_training_stage(reply["text"])["backpropagates"]


def test_adding_a_hidden_layer_names_the_options_that_it_resets():
    reply = send_edit(read_example("blobs"), "set", key=["train", "hidden"], value=2)
    assert reply["notice"].endswith("reset “activation”.")
    assert tomli.loads(reply["text"])["train"]["init"] == "uniform"


def type_stimulus(text):
    return send_edit(CHAIN, "set_pattern", case=0, start={}, part="stimulus", name="a", text=text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,5", [0.5]),
        ("0,5...", [0.5, "..."]),
        ("0,5 -1,25", [0.5, -1.25]),
        ("1/2; 2", [0.5, 2]),
        ("0, 5", [0, 5]),
        ("0.5,1", [0.5, 1]),
        ("0,1,1", "011"),
    ],
)
def test_typed_stimulus_reads_a_decimal_comma(text, expected):
    assert tomli.loads(type_stimulus(text)["text"])["stimulus"]["a"] == expected


def test_typed_stimulus_with_an_ambiguous_comma_is_refused():
    assert "type 0.1 or 0 1" in type_stimulus("0,1")["error"]


@pytest.mark.parametrize("name", ["h", "a"])
def test_ticking_and_unticking_output_restores_the_text(name):
    ticked = send_edit(CHAIN, "set_output", name=name, isOutput=True)["text"]
    assert tomli.loads(ticked)["outputs"] == ["y", name]
    assert send_edit(ticked, "set_output", name=name, isOutput=False)["text"] == CHAIN


def test_keeping_the_trained_network_writes_short_weights():
    text = "[data]\nlogic = 'a and b'\n[train]\nlearning_rate = 0.1\n"
    kept = send_edit(text, "keep_weights")["text"]
    assert tomli.loads(kept)["neurons"]["y"] == {"threshold": 0.3, "from": {"a": 0.2, "b": 0.1}}


def test_keeping_the_trained_network_keeps_the_digits_that_matter():
    rows = [[1e12 + offset, int(offset > 2)] for offset in range(6)]
    text = f"[data]\nrows = {rows}\n[train]\nstandardize = true\n"
    expected = parse_scenario(text, "before.toml").run().score.wrong
    kept = send_edit(text, "keep_weights")["text"]
    assert parse_scenario(kept, "after.toml").run().score.wrong == expected


def test_removing_the_last_point_of_a_binary_class_keeps_the_class():
    text = send_edit("[data]\nlogic = 'a and b'\n", "edit_point", index=3, position=None)["text"]
    classes = get_training_stage(text)["plane"]["classes"]
    assert [(item["name"], item["on"]) for item in classes] == [("0", [False]), ("1", [True])]


@pytest.mark.parametrize("third_class", ["cat", "hen"])
def test_removing_the_last_point_of_a_named_class_is_refused(third_class):
    text = f"[data]\nrows = [[0, 0, 'dog'], [1, 1, 'cat'], [2, 0, '{third_class}']]\n"
    assert (
        "last point of its class" in send_edit(text, "edit_point", index=0, position=None)["error"]
    )


def test_adding_a_point_to_an_example_removes_its_checks_with_a_notice():
    reply = send_edit(
        read_example("learn-and"), "edit_point", index=None, position=[2, 2], outputsOn=[False]
    )
    assert show_text(reply["text"])["record"]["checks"] == []
    assert "checks" in reply["notice"]


def test_practice_answer_that_is_a_ditto_mark_is_graded_as_typed():
    request = {"text": read_example("learn-and"), "position": 1, "answers": {"w(a)": "-"}}
    (cell,) = SESSION.handle_request({"action": "grade_practice", **request})["cells"]
    assert (cell["text"], cell["isCorrect"]) == ("-", True)  # a is 0 in the first row


def test_edit_that_adds_a_new_key_raises_the_declared_format():
    reply = send_edit(f"format = 1\n{CHAIN}", "set_neuron", name="y", key="on_tie", value="hold")
    assert tomli.loads(reply["text"])["format"] == 2


def test_progress_is_reported_at_most_once_in_an_interval(monkeypatch):
    monkeypatch.setattr(session, "monotonic", lambda: 0.0)
    reports = []
    text = "[data]\nlogic = 'a xor b'\n[train]\nkeep = 'best'\nstop_early = false\nepochs = 20\n"
    EditorSession().handle_request(
        {"action": "show", "text": text}, lambda *args: reports.append(args)
    )
    assert len(reports) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [("expect.max_neuron = 1", "max_neuron"), ("points.logic.z = 1", "no check 'logic.z'")],
)
def test_site_with_an_invalid_spec_is_refused(tmp_path, line, message):
    path = tmp_path / "q1.toml"
    path.write_text(f'inputs = ["a"]\nexpect.logic.y = "not a"\n{line}\n')
    with pytest.raises(NeurosimError, match=message):
        load_site_scenarios_and_data([ScenarioSource(path)], tmp_path / "week1.html")


def test_address_of_an_earlier_server_gets_a_page_without_the_token(serve):
    server = serve()
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET", "/earlier-token/")
    with connection.getresponse() as response:
        body = response.read().decode()
        assert (response.status, response.headers.get_content_type()) == (403, "text/html")
    assert "paste it" in body
    assert server.token not in body
