"""The editor's requests on scenarios with components."""

import tomllib
from base64 import b64decode
from pathlib import Path
from random import Random

import pytest
from hierarchies import generate_hierarchy_table

import neurosim as ns
from neurosim.editor.scope import Scope
from neurosim.editor.session import EditorSession
from neurosim.editor.sources import ScenarioSource
from neurosim.files import find_scenario_file, parse_network, parse_scenario
from neurosim.io.toml_writer import format_toml

SESSION = EditorSession()
ADDER = (Path(__file__).parents[1] / "saved" / "format-2-components.toml").read_text("utf-8")
ADDER += '\n[expect]\nlogic.bit0_sum = "a0 xor b0"\nlogic.bit0_h1_carry = "a0 and b0"\n'
XOR = find_scenario_file("xor").read_text("utf-8")


def send_edits(text, *edits, **fields):
    return SESSION.handle_request({"action": "edit", "text": text, "edits": list(edits), **fields})


def show_text(text, **fields):
    reply = SESSION.handle_request({"action": "show", "text": text, **fields})
    assert reply["problems"] == []
    return reply


def apply_edits(text, *edits):
    """Return the edited text, which must have no errors."""
    reply = send_edits(text, *edits)
    assert "error" not in reply
    show_text(reply["text"])
    return reply["text"]


def get_drawing(text, path=()):
    return show_text(text, instancePath=list(path))["record"]["stages"][0]["drawing"]


def simulate_outputs(text, seed):
    network = parse_network(text, "edited.toml")
    random = Random(seed)
    stimulus = {name: random.choices([0, 1], k=12) for name in network.inputs}
    trace = ns.Simulation(network, stimulus, "events").run(12)
    return [trace[name].tolist() for name in network.outputs]


def select_random_level(text, random):
    """Return the `scope` key of a level that the page can open, and the names on its canvas."""
    network = parse_network(text, "edited.toml")
    instance = random.choice([None, *network.hierarchy.expanded_instances])
    scope = Scope.from_component(instance.component) if instance else Scope.from_top_level(network)
    names = [*scope.inputs, *scope.neurons, *scope.instances, *scope.output_owners]
    return {"scope": instance.component.name} if instance else {}, names


# Drawing


def test_scope_at_top_level_has_boxes_ports_and_wires():
    drawing = get_drawing(ADDER)
    scope = drawing["scope"]
    names = [node["name"] for node in scope["nodes"]]
    assert [node["name"] for node in scope["nodes"] if "component" in node] == ["bit1", "bit0"]
    wires = {(names[edge["source"]], names[edge["target"]]) for edge in scope["edges"]}
    assert wires == {
        *[(f"{port}{bit}", f"bit{bit}.{port}") for port in "ab" for bit in "01"],
        ("bit0_carry", "bit1.c"),
    }
    assert scope["nodes"][names.index("bit0")]["position"] == (1, 2)
    assert len(drawing["nodes"]) == 14  # Why can follow a cause into any instance


def test_scope_of_open_instance_maps_to_flat_nodes_and_synapses():
    drawing = get_drawing(ADDER, ["bit0", "h2"])
    scope = drawing["scope"]
    assert (scope["component"], scope["instanceCount"]) == ("half", 4)
    flat_names = {
        node["name"]: None if index is None else drawing["nodes"][index]["name"]
        for node, index in zip(scope["nodes"], scope["nodeIndices"], strict=True)
    }
    assert flat_names == {
        "a": "bit0_h1_sum",
        "b": None,
        "carry": "bit0_h2_carry",
        "sum": "bit0_sum",
    }
    for edge, index in zip(scope["edges"], scope["edgeIndices"], strict=True):
        assert (index is None) == (scope["nodes"][edge["source"]]["name"] == "b")
        assert index is None or drawing["edges"][index]["options"] == edge["options"]


def test_scope_of_removed_instance_is_the_level_around_it():
    assert get_drawing(ADDER, ["bit0", "gone"])["scope"]["path"] == ["bit0"]
    assert "scope" not in get_drawing(XOR, ["gone"])


@pytest.mark.slow
def test_scope_in_network_too_large_to_draw_has_all_its_nodes():
    table = tomllib.loads(ADDER)
    extra_neurons = {f"n{index}": {"threshold": 1, "from": "a"} for index in range(80)}
    table["components"]["half"]["neurons"] |= extra_neurons
    scope = get_drawing(format_toml(table | {"update": "sequential", "expect": {}}), ["bit0"])[
        "scope"
    ]
    unmapped = [
        node["name"]
        for node, index in zip(scope["nodes"], scope["nodeIndices"], strict=True)
        if index is None
    ]
    assert sorted(unmapped) == ["c", "h1", "h1.a", "h1.b", "h2", "h2.a", "h2.b"]


# Edits


def test_edit_in_component_changes_all_instances_and_keeps_comments():
    text = ADDER.replace("[components.half]", "[components.half]  # mine")
    edit = {"op": "set_neuron", "scope": "half", "name": "carry", "key": "threshold", "value": 3}
    edited = apply_edits(text, edit)
    assert edited == text.replace("carry = { threshold = 2", "carry = { threshold = 3")


def test_rename_in_component_updates_outer_references_and_checks():
    text = apply_edits(ADDER, {"op": "rename", "scope": "half", "name": "carry", "newName": "both"})
    table = tomllib.loads(text)
    assert table["components"]["full"]["neurons"]["carry"]["from"] == ["h1_both", "h2_both"]
    assert list(table["expect"]["logic"]) == ["bit0_sum", "bit0_h1_both"]


def test_rename_instance_updates_outputs_wires_and_checks():
    table = tomllib.loads(apply_edits(ADDER, {"op": "rename", "name": "bit0", "newName": "low"}))
    assert table["instances"]["bit1"]["from"]["c"] == "low_carry"
    assert list(table["expect"]["logic"]) == ["low_sum", "low_h1_carry"]
    assert table["layout"] == {"low": [1, 2]}


def test_rename_of_instance_output_updates_its_bus():
    text = find_scenario_file("adder").read_text("utf-8")
    edited = send_edits(text, {"op": "rename", "name": "s4", "newName": "overflow"})["text"]
    assert edited == text.replace('"s4"', '"overflow"')
    assert parse_scenario(edited, "adder.toml").run("events").passed


def test_delete_instance_leaves_its_targets_at_zero_and_reports_goals():
    reply = send_edits(ADDER, {"op": "delete", "names": ["bit0", "bit0_sum"]})
    table = tomllib.loads(reply["text"])
    assert table["instances"]["bit1"]["from"]["c"] == 0
    assert table["outputs"] == ["bit1_carry", "bit1_sum"]
    assert "expect.logic.bit0_h1_carry" in reply["notice"]


def test_adding_and_deleting_component_inputs_updates_instances():
    text = apply_edits(
        ADDER,
        {"op": "add", "scope": "full", "kind": "input", "position": [0, 9]},
        {"op": "delete", "scope": "full", "names": ["a"]},
    )
    assert tomllib.loads(text)["instances"]["bit0"]["from"] == {"b": "b0", "c": 0, "d": 0}


def test_placed_and_copied_instances_compute_three_input_xor():
    text = apply_edits(
        'inputs = ["p", "q", "r"]\n',
        {"op": "add_instance", "component": "xor", "position": [2, 0], "definition": XOR},
        {"op": "set_instance_source", "name": "u1", "port": "a", "source": "p"},
        {"op": "set_instance_source", "name": "u1", "port": "b", "source": "q"},
        {"op": "copy", "names": ["u1"], "offset": [2, 0]},
        {"op": "set_instance_source", "name": "u2", "port": "a", "source": "u1_xor"},
        {"op": "set_instance_source", "name": "u2", "port": "b", "source": "r"},
        {"op": "rename", "name": "u2_xor", "newName": "y"},
    )
    assert parse_network(text, "x.toml").truth_table()["y"].tolist() == [0, 1, 1, 0, 1, 0, 0, 1]


def test_placed_scenario_with_components_does_not_replace_those_of_the_same_name():
    other = ADDER.replace("threshold = 2", "threshold = 5")
    edit = {"op": "add_instance", "component": "adder", "position": [0, 0], "definition": other}
    network = parse_network(apply_edits(ADDER, edit), "x.toml")
    assert (network["bit0_h1_carry"].threshold, network["u1_bit0_h1_carry"].threshold) == (2, 5)


def test_group_keeps_checked_names_and_passes_checks():
    text = apply_edits(XOR, {"op": "group", "names": ["a", "or", "nand", "xor"]})
    table = tomllib.loads(text)
    assert "neurons" not in table
    assert table["components"]["part"]["inputs"] == ["a", "b"]
    assert table["instances"]["u1"]["names"] == {"xor": "xor"}
    assert [check["passed"] for check in show_text(text)["record"]["checks"]] == [True]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"op": "connect", "source": "a0", "target": "bit0_sum"}, "open that instance"),
        ({"op": "delete", "names": ["bit0_sum"]}, "open that instance"),
        ({"op": "rename", "name": "a0", "newName": "bit1"}, "already a node"),
        ({"op": "rename", "name": "a0", "newName": "bit0_h1_sum"}, "is the name of both"),
        (
            {"op": "add_instance", "scope": "half", "component": "full", "position": [0, 0]},
            "itself",
        ),
        ({"op": "set_output", "scope": "half", "name": "a", "isOutput": True}, "must be a neuron"),
        ({"op": "group", "names": ["a0"]}, "select the neurons"),
        ({"op": "rename_component", "component": "half", "newName": "full"}, "already a component"),
        ({"op": "reset_layout", "scope": "quarter"}, "no component 'quarter'"),
    ],
)
def test_invalid_edit_of_hierarchy_is_refused(edit, message):
    assert message in send_edits(ADDER, edit)["error"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_renames_and_groupings_preserve_behavior(seed):
    random = Random(seed)
    text = format_toml(generate_hierarchy_table(random))
    expected = simulate_outputs(text, seed)
    for step in range(4):
        scope, names = select_random_level(text, random)
        edits = [
            {"op": "rename", "name": random.choice(names), "newName": f"new {step}"},
            {"op": "group", "names": random.sample(names, random.randint(1, len(names)))},
        ]
        reply = send_edits(text, random.choice(edits) | scope)
        if "error" in reply:
            assert "select the neurons" in reply["error"]
        text = reply.get("text", text)
        assert simulate_outputs(text, seed) == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_edits_are_refused_or_leave_valid_text(seed):
    random = Random(seed)
    text = ADDER.partition("[expect]")[0]
    for _ in range(5):
        scope, names = select_random_level(text, random)
        name = random.choice(names)
        edits = [
            {"op": "add", "kind": random.choice(["input", "neuron"]), "position": [1, 1]},
            {"op": "copy", "names": [name], "offset": [1, 1]},
            {"op": "delete", "names": [name]},
            {"op": "set_output", "name": name, "isOutput": random.random() < 0.5},
            {"op": "connect", "source": random.choice(names), "target": name},
            {"op": "move", "positions": {name: [3, 3]}},
            {"op": "reset_layout"},
        ]
        text = send_edits(text, random.choice(edits) | scope).get("text", text)
        assert parse_scenario(text, "edited.toml").network.neurons


def test_keep_weights_after_training_instances_writes_plain_neurons():
    text = apply_edits(
        'inputs = ["a", "b"]\ncomponents.gate.scenario = "and"\n[instances]\n'
        'x = { component = "gate", from = { a = "a", b = "b" } }\n'
        '[data]\nlogic = "a or b"\n[train]\n',
        {"op": "move", "positions": {"x": [2, 0]}},
        {"op": "keep_weights"},
    )
    assert "instances" not in tomllib.loads(text)
    assert parse_scenario(text, "x.toml").network.truth_table()["x_y"].tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("suffix", [".dot", ".json", ".v"])
def test_export_of_hierarchy_succeeds(suffix):
    reply = SESSION.handle_request({"action": "export", "text": ADDER, "suffix": suffix})
    assert b"bit0_sum" in b64decode(reply["content"])


# Other files, and assignments

USES_FILE = """\
inputs = ["a", "b"]
components.gate.scenario = "parts/gate"
instances.x = { component = "gate", from = { a = "a", b = "b" }, names.xor = "y" }
"""


def read_source_with_component_file(directory, text):
    (directory / "parts").mkdir()
    (directory / "parts" / "gate.toml").write_text(XOR)
    (directory / "top.toml").write_text(text)
    return ScenarioSource(directory / "top.toml").read_tab_record(SESSION.store_data_file)


def test_request_never_reads_component_file_from_disk(tmp_path, monkeypatch):
    read_source_with_component_file(tmp_path, USES_FILE)
    monkeypatch.chdir(tmp_path)
    for reference in "parts/gate", (tmp_path / "parts" / "gate.toml").as_posix():
        text = USES_FILE.replace("parts/gate", reference)
        (problem,) = SESSION.handle_request({"action": "show", "text": text})["problems"]
        assert "there is no file" in problem["message"]
        assert problem["line"] == 2


@pytest.mark.parametrize(
    "edit",
    [{"op": "inline_components"}, {"op": "move", "scope": "gate", "positions": {"or": [5, 5]}}],
)
def test_inlined_text_needs_no_component_file(edit, tmp_path):
    files = read_source_with_component_file(tmp_path, USES_FILE)["files"]
    assert show_text(USES_FILE, files=files)["settings"]["hasComponentFiles"]
    text = send_edits(USES_FILE, edit, files=files)["text"]
    assert parse_network(text, "answer.toml").truth_table()["y"].tolist() == [0, 1, 1, 0]


def test_assignment_supplies_components_and_counts_their_neurons(tmp_path):
    spec = (
        'inputs = ["a", "b"]\ncomponents.gate.scenario = "parts/gate"\n'
        '[expect]\nlogic.y = "a xor b"\nmax_neurons = 2\n'
    )
    source = read_source_with_component_file(tmp_path, spec)
    assert show_text(source["text"], spec=spec)["settings"]["components"] == ["gate"]
    text = apply_edits(
        source["text"],
        {"op": "add_instance", "component": "gate", "position": [2, 0]},
        {"op": "rename", "name": "u1_xor", "newName": "y"},
        *(
            {"op": "set_instance_source", "name": "u1", "port": name, "source": name}
            for name in "ab"
        ),
    )
    checks = show_text(text, spec=spec)["record"]["checks"]
    assert {check["name"]: check["passed"] for check in checks} == {
        "logic.y": True,
        "max_neurons": False,
    }


def test_hand_in_defines_components_in_place(tmp_path):
    files = read_source_with_component_file(tmp_path, USES_FILE)["files"]
    spec = 'inputs = ["a", "b"]\nexpect.logic.y = "a xor b"\n'
    answer = {"name": "q1", "text": USES_FILE, "spec": spec, "files": files}
    reply = SESSION.handle_request({"action": "hand_in", "name": "q1", "answers": [answer]})
    assert reply["parts"][0]["passed"]
    assert "x_nand" in parse_network(b64decode(reply["content"]), "answer.toml")


@pytest.mark.parametrize("broken_key", ["instances.x = 1", "components.c = 1", "instances = 1"])
@pytest.mark.parametrize(
    "edit",
    [
        {"op": "rename", "name": "x", "newName": "z"},
        {"op": "rename", "name": "a", "newName": "z"},
        {"op": "rename_component", "component": "c", "newName": "d"},
        {"op": "set_neuron", "scope": "c", "name": "y", "key": "bias", "value": 1},
        {"op": "inline_components"},
    ],
)
def test_edit_of_malformed_hierarchy_replies_without_exception(broken_key, edit):
    reply = send_edits(f'inputs = ["a"]\nneurons.y.threshold = 1\n{broken_key}\n', edit)
    assert "error" in reply or broken_key in reply["text"]


@pytest.mark.slow
def test_level_too_large_for_boxes_is_drawn_flat_with_a_note():
    instance = {"component": "gate", "from": {"a": "p", "b": "p"}}
    table = {
        "inputs": ["p"],
        "components": {"gate": {"scenario": "and"}},
        "instances": {f"x{index}": instance for index in range(80)},
    }
    record = show_text(format_toml(table))["record"]
    assert "scope" not in record["stages"][0]["drawing"]
    assert "drawn as plain neurons" in record["omissions"][0]


def test_component_file_named_by_absolute_path_is_supplied_to_page(tmp_path):
    text = USES_FILE.replace("parts/gate", (tmp_path / "parts" / "gate").as_posix())
    files = read_source_with_component_file(tmp_path, text)["files"]
    assert show_text(text, files=files)["record"]
