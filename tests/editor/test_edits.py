"""Edits of a scenario's text, compared with the same edits on plain dictionaries."""

import copy
import random
import re

import pytest
import tomli

from neurosim.editor.draft import ScenarioDraft
from neurosim.editor.edits import node_edits
from neurosim.editor.edits.context import EditContext
from neurosim.editor.edits.dispatch import EDITS, apply_edit
from neurosim.editor.edits.key_edits import set_scenario_key
from neurosim.editor.toml_document import TomlDocument
from neurosim.errors import NeurosimError
from neurosim.io.toml_entries import find_toml_key_line_number
from neurosim.scenario.bundled import TEMPLATE_PATH, list_bundled_scenarios
from neurosim.scenario.network_builder import build_network_from_spec
from neurosim.scenario.spec_validation import validate_scenario_table

UNUSUAL_TEXTS = {
    "empty": "",
    "dotted": """# KEEP 1
inputs = ['a', "left eye"]   # KEEP 2
neurons.y.from.a = 1
title = '''two
# lines [neurons.x]'''
neurons.z.threshold = 2
neurons . "y" . bias = -1 # about y
neurons.y.from.'left eye'.delay = 2
neurons.z.veto = "a"
neurons.z.from = "y"
expect.logic.y = "a and `left eye`"
train.epochs = 3""",
    "out of order": """inputs = [
    # KEEP 1
    "a",  # about a
    "t"
    # KEEP 2
]
[neurons.y.from]  # about y
a = [ 1 , { delay = 2 } , ]
[[case]]  # KEEP 3
title = "#1 \\" ]"
[expect.logic]
y = "a[t-1] or t[t - 2]"
# KEEP 4
[case.stimulus]
a = "01"
[ neurons.z ]
  threshold = 1
  [[neurons.z.from.y]]
  weight = 2
  [[neurons.z.from.y]]
  veto = true
[neurons.y]
strict = true
veto = ["t", "a", "t"]
[[case]]
trace = {y="1",z="0"}
[neurons]
or = {threshold=1,from.a=1,window=2,from.t.delay=3}
[layout]
a   = [0, 0]
or  = [1.5, 2]
""",
    "inline": """inputs=["a","b"]\r
outputs = [ "y" ]\r
neurons = { y = { threshold = 1, from = [\r
  "a"  # about a and y\r
  , "b", "a"] }, z = {} }  # KEEP 1\r
case = [{ stimulus.a = "1" }, { title = "second" }]\r
data = { rows = [[0, 1],\r
  [1, 0], # KEEP 2\r
] }\r
expect.weights.y = { a = 1, threshold = 2 }\r
""",
}
FILES = {name: path for name, path in list_bundled_scenarios().items() if path.suffix == ".toml"}
TEXTS = {
    name: path.read_text("utf-8") for name, path in (FILES | {"new": TEMPLATE_PATH}).items()
} | UNUSUAL_TEXTS
DEFAULT_SYNAPSE = {"weight": 1, "delay": 1, "veto": False, "plastic": True}


def insert_item(context, key, value):
    context.document.insert(tuple(key), value)


# Edits without their preparation, and the functions that they write with, need no valid network.
OPERATIONS = {op: edit.function for op, edit in EDITS.items()} | {
    "add": node_edits.write_new_node_to_toml,
    "copy": node_edits.write_node_copies,
    "move": node_edits.write_layout_positions,
    "set": set_scenario_key,
    "insert": insert_item,
    "replace_network_in_toml": node_edits.replace_network_in_toml,
}


def apply_edits(text, *edits):
    context = EditContext(ScenarioDraft(text))
    for op, arguments in edits:
        OPERATIONS[op](context, **arguments)
    return context.document.text


def to_list(value):
    return value if isinstance(value, list) else [value]


def normalize_synapses(table):
    """Return the table with each neuron's synapses in full, as a list for each source."""
    table = copy.deepcopy(table)
    for neuron in table.get("neurons", {}).values():
        sources = neuron.pop("from", [])
        synapses = {}
        pairs = sources.items() if isinstance(sources, dict) else [(n, 1) for n in to_list(sources)]
        vetoes = [(name, {"veto": True}) for name in to_list(neuron.pop("veto", []))]
        for name, synapse_specs in [*pairs, *vetoes]:
            for spec in to_list(synapse_specs):
                options = spec if isinstance(spec, dict) else {"weight": spec}
                synapses.setdefault(name, []).append(DEFAULT_SYNAPSE | options)
        neuron["synapses"] = synapses
    return table


def prune_empty(value, key=()):
    """Remove the empty tables and lists that have no meaning."""
    if isinstance(value, list):
        return [prune_empty(item, (*key, 0)) for item in value]
    if not isinstance(value, dict):
        return value
    items = {name: prune_empty(item, (*key, name)) for name, item in value.items()}
    return {
        name: item
        for name, item in items.items()
        if item not in ({}, []) or key == ("neurons",) or (*key, name) == ("train",)
    }


def list_node_tables(model):
    neurons, expect = model.get("neurons", {}), model.get("expect", {})
    return [
        *(neuron["synapses"] for neuron in neurons.values()),
        *(model.get(key, {}) for key in ("neurons", "layout", "stimulus")),
        *(case.get(key, {}) for case in model.get("case", []) for key in ("stimulus", "trace")),
        *expect.get("weights", {}).values(),
        *(expect.get(key, {}) for key in ("logic", "trace", "accepts", "weights")),
    ]


def quote_variable(name):
    return name if name.isidentifier() and name not in ("or", "nand", "xor") else f"`{name}`"


def build_variable_pattern(name):
    return rf"(?<![\w\[`]){re.escape(quote_variable(name))}(?![\w`])(?=[^`]*(`[^`]*`[^`]*)*$)"


def apply_random_edit(rng, model, new_name):
    """Apply a random edit to `model`, and return its operation and arguments."""
    neurons, layout = model.setdefault("neurons", {}), model.setdefault("layout", {})
    nodes = model.setdefault("inputs", []) + list(neurons)
    synapses = [
        (source, target, index)
        for target, neuron in neurons.items()
        for source, bundle in neuron["synapses"].items()
        for index in range(len(bundle))
    ]
    ops = ["add_input", "add_neuron", "set", "set", "insert", "remove"]
    if nodes:
        ops += ["move", "rename", "delete", "copy"]
    if neurons:
        ops += ["connect", "connect", "set_neuron"]
    if synapses:
        ops += ["disconnect", "set_synapse", "set_synapse"]
    op = rng.choice(ops)
    point = [rng.randrange(9), rng.randrange(-9, 9) / 2]
    name = rng.choice(nodes or [None])
    option, value = rng.choice(
        [("weight", 1), ("weight", -0.5), ("delay", 1), ("delay", 3), ("veto", True),
         ("veto", False), ("plastic", False), ("delay", None), ("weight", None)]
    )  # fmt: skip
    setting = {option: DEFAULT_SYNAPSE[option] if value is None else value}
    if op in ("add_input", "add_neuron"):
        if op == "add_input":
            model["inputs"].append(new_name)
        else:
            neurons[new_name] = {"threshold": 1, "synapses": {}}
        layout[new_name] = point
        return "add", {"kind": op.removeprefix("add_"), "name": new_name, "position": point}
    if op == "move":
        layout[name] = point
        return op, {"positions": {name: point}}
    if op == "connect":
        target = rng.choice(list(neurons))
        bundle = neurons[target]["synapses"].setdefault(name, [])
        bundle.append(dict(DEFAULT_SYNAPSE))
        return op, {"source": name, "target": target}
    if op in ("disconnect", "set_synapse"):
        source, target, index = rng.choice(synapses)
        bundle = neurons[target]["synapses"][source]
        edit = {"source": source, "target": target, "index": index}
        if op == "disconnect":
            del bundle[index]
            return op, edit
        bundle[index] |= setting
        return op, edit | {"key": option, "value": value}
    if op == "set_neuron":
        name = rng.choice(list(neurons))
        key, value, removed_key = rng.choice(
            [("threshold", 2.5, "bias"), ("bias", -1, "threshold"), ("window", 2, None),
             ("activation", "tanh", "strict"), ("window", None, "window")]
        )  # fmt: skip
        neurons[name][key] = value
        neurons[name].pop(removed_key, None)
        return op, {"name": name, "key": key, "value": value}
    if op == "copy":
        copies = {
            old: f"{new_name}{n}" for n, old in enumerate(rng.sample(nodes, min(2, len(nodes))))
        }
        for old, copy_name in copies.items():
            if old in neurons:
                incoming = {copies.get(s, s): b for s, b in neurons[old]["synapses"].items()}
                neurons[copy_name] = copy.deepcopy(neurons[old] | {"synapses": incoming})
            else:
                model["inputs"].append(copy_name)
            if old in layout:
                layout[copy_name] = [layout[old][0] + point[0], layout[old][1] + point[1]]
        return op, {"copy_names": copies, "offset": point}
    formulas, data = model.get("expect", {}).get("logic", {}), model.get("data", {})
    if op == "delete":
        for table in list_node_tables(model):
            table.pop(name, None)
        for key in {"inputs", "outputs"} & model.keys():
            model[key] = [other for other in model[key] if other != name]
        return op, {"names": [name]}
    if op == "rename":
        for table in list_node_tables(model):
            if name in table:
                table[new_name] = table.pop(name)
        for key in {"inputs", "outputs"} & model.keys():
            model[key] = [new_name if other == name else other for other in model[key]]
        for key, text in formulas.items():
            formulas[key] = re.sub(
                build_variable_pattern(name), lambda _: quote_variable(new_name), text
            )
        return op, {"name": name, "new_name": new_name}
    if op in ("insert", "remove"):
        key, item = rng.choice(
            [(["case"], {"stimulus": {new_name: "1"}}), (["data", "rows"], point)]
        )
        holder = model if key == ["case"] else model.setdefault("data", data)
        items = holder.setdefault(key[-1], [])
        if op == "remove" and items:
            position = rng.randrange(len(items))
            del items[position]
            return op, {"key": [*key, position]}
        position = rng.randint(0, len(items))
        items.insert(position, item)
        return "insert", {"key": [*key, position], "value": item}
    choices = [
        (["title"], 'a "b" # c\n'),
        (["ticks"], 5),
        (["stimulus", name or "a"], [0.5, "..."]),
        (["expect", "trace", name or "a"], "01"),
        (["expect", "weights", name or "a", "threshold"], 1),
        (["expect", "layered"], True),
        (["train", "epochs"], 7),
        (["train", "init"], rng.choice(["zeros", {"low": 0, "high": 2}, {"high": 3}])),
        (["train"], {}),
        (["data", "pictures", "T"], ["##"]),
        *((["case", n, "trace", name or "a"], "1") for n in range(len(model.get("case", [])))),
    ]
    key, value = rng.choice(choices)
    removing = rng.random() < 0.35
    table = model
    for part in key[:-1]:
        if isinstance(part, int):
            table = table[part]
        else:
            table = table.get(part, {}) if removing else table.setdefault(part, {})
    if removing:
        table.pop(key[-1], None)
    else:
        table[key[-1]] = value
    return "set", {"key": key, "value": None if removing else value}


def find_comments(text):
    return set(re.findall(r"(?:^|\s)(# (?!lines|c\\n)\S.*?)\r?$", text, re.MULTILINE))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seed"),
    [
        (name, seed)
        for name, text in TEXTS.items()
        for seed in range(20 if name in UNUSUAL_TEXTS else 1)
        if "instances" not in tomli.loads(text)  # the model of edits on a dict has no hierarchy
    ],
)
def test_random_edits_match_the_same_edits_on_a_dict(name, seed):
    rng = random.Random(f"{name} {seed}")
    text = TEXTS[name]
    for step in range(30):
        model = normalize_synapses(tomli.loads(text))
        before = text
        new_name = rng.choice(["k{}_", "né {}_", "{}.5_", 'q"{}_']).format(step)
        op, edit = apply_random_edit(rng, model, new_name)
        text = apply_edits(text, (op, edit))
        actual = normalize_synapses(tomli.loads(text))
        if op == "connect":  # a synapse under `from` comes before those under `veto`
            for table in (model, actual):
                bundle = table["neurons"][edit["target"]]["synapses"][edit["source"]]
                bundle.sort(key=lambda synapse: synapse == DEFAULT_SYNAPSE | {"veto": True})
        assert prune_empty(actual) == prune_empty(model), (before, op, edit, text)
        # Deleting a node takes the comments on its lines, but none that stands by itself.
        kept = {
            c
            for c in find_comments(before)
            if op != "delete" or "KEEP" in c or (f"\n{c}" in f"\n{TEXTS[name]}" and "veto" not in c)
        }
        assert kept <= find_comments(text), (before, op, edit, text)
        assert text.count("\r") == (text.count("\n") if "\r" in before else 0)


def test_edit_of_an_invalid_scenario_gives_valid_toml_or_an_error():
    rng = random.Random(0)
    invalid_values = [1, "a", True, [], [1, ["a"]], {}, {"a": {}}, [{"a": 1}]]
    keys = ["inputs", "neurons", "neurons.or", "neurons.or.from", "neurons.nand.from.a", "layout"]
    keys += ["layout.a", "neurons.xor.veto", "expect.logic", "case", "data", "train"]
    for _ in range(300):
        invalid_edit = {"key": rng.choice(keys).split("."), "value": rng.choice(invalid_values)}
        text = apply_edits(TEXTS["xor"], ("set", invalid_edit))
        edit = apply_random_edit(rng, normalize_synapses(tomli.loads(TEXTS["xor"])), "new")
        try:
            tomli.loads(apply_edits(text, edit))
        except NeurosimError as error:
            assert error.id != "toml_syntax", (text, edit)


@pytest.mark.parametrize("text", ["", "[layout]\nb = [9, 9] # b\n", "layout = { b = [9,\n9] }"])
def test_write_positions_moves_many_nodes_at_once(text):
    positions = {name: [index, 0.5] for index, name in enumerate("abcd")}
    assert tomli.loads(apply_edits(text, ("move", {"positions": positions}))) == {
        "layout": positions
    }


def test_network_drawn_from_empty_text_reads_as_if_typed():
    text = apply_edits(
        "",
        ("add", {"kind": "neuron", "name": "y", "position": [2.0, 0.5]}),
        ("add", {"kind": "input", "name": "a", "position": [0, 0]}),
        ("add", {"kind": "input", "name": "b", "position": [0, 0.1 + 0.2]}),
        ("connect", {"source": "a", "target": "y"}),
        ("connect", {"source": "a", "target": "y"}),
        ("set_synapse", {"source": "a", "target": "y", "index": 1, "key": "delay", "value": 2}),
        ("connect", {"source": "b", "target": "y"}),
        ("set_synapse", {"source": "b", "target": "y", "index": 0, "key": "veto", "value": True}),
        ("set", {"key": ["expect", "logic", "y"], "value": "a and not b"}),
        ("set", {"key": ["title"], "value": "Mine"}),
    )
    assert text == (
        'title = "Mine"\ninputs = ["a", "b"]\n\n'
        '[neurons.y]\nthreshold = 1\nfrom.a = [1, { delay = 2 }]\nveto = ["b"]\n\n'
        '[expect.logic]\ny = "a and not b"\n\n'
        "[layout]\ny = [2, 0.5]\na = [0, 0]\nb = [0, 0.3]\n"
    )


def test_new_neuron_follows_the_style_of_its_siblings():
    text = apply_edits(
        TEXTS["xor"],
        ("add", {"kind": "neuron", "name": "n1", "position": [0, 0]}),
        ("connect", {"source": "a", "target": "n1"}),
        ("set_synapse", {"source": "b", "target": "or", "index": 0, "key": "weight", "value": 2}),
    )
    assert "or   = { threshold = 1,  from = { a = 1, b = 2 } }\n" in text
    assert '"nand"] }\nn1   = { threshold = 1, from = ["a"] }\n\n[expect.logic]' in text


def test_synapse_index_matches_the_order_of_the_network():
    text = 'inputs = ["a"]\n[neurons.y]\nveto = ["a", "a"]\nthreshold = 1\nfrom.a = [2, 3]\n'
    for index in range(4):
        edit = {"source": "a", "target": "y", "index": index, "key": "delay", "value": 5}
        network = build_network_from_spec(
            validate_scenario_table(tomli.loads(apply_edits(text, ("set_synapse", edit))))
        )
        assert [synapse.delay == 5 for synapse in network.synapses] == [
            position == index for position in range(4)
        ]
        assert [synapse.veto for synapse in network.synapses] == [False, False, True, True]


def test_rename_leaves_operators_and_time_indices_alone():
    text = 'inputs = ["t", "or"]\ndata.logic = "t or `or`"\nexpect.logic.y = "t[t-1] or tt[t-2]"\n'
    text = apply_edits(
        text,
        ("rename", {"name": "t", "new_name": "not"}),
        ("rename", {"name": "or", "new_name": "b"}),
    )
    assert text == (
        'inputs = ["not", "b"]\ndata.logic = "`not` or b"\n'
        'expect.logic.y = "`not`[t-1] or tt[t-2]"\n'
    )


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ("ticks = 1\n\n[expect.logic]\ny = 'a'\n", ["expect", "logic", "y"], "ticks = 1\n"),
        ("[train]\nepochs = 1\n", ["train", "epochs"], "[train]\n"),
        ("train.epochs = 1\n", ["train", "epochs"], "[train]\n"),
        ("[neurons.y]\nbias = 1  # why\n", ["neurons", "y", "bias"], "[neurons.y]\n# why\n"),
    ],
)
def test_emptied_table_is_removed_unless_meaningful(text, key, expected):
    assert apply_edits(text, ("set", {"key": key, "value": None})) == expected


def test_write_network_replaces_the_old_network():
    network = {"inputs": ["a"], "neurons": {"xor": {"threshold": 0, "from": {"a": -1}}}}
    text = apply_edits(
        TEXTS["xor"],
        ("move", {"positions": {"a": [0, 0], "or": [1, 1]}}),
        (
            "replace_network_in_toml",
            {"network": build_network_from_spec(validate_scenario_table(network))},
        ),
    )
    assert text.startswith("# No single neuron")
    assert text.endswith(
        'inputs = ["a"]\noutputs = ["xor"]\n\n[neurons.xor]\nthreshold = 0\nfrom.a = -1\n\n'
        '[expect.logic]\nxor = "a xor b"\n\n[layout]\na = [0, 0]\n'
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"op": "conect"}, "did you mean 'connect'"),
        ({"op": "connect", "source": "a"}, "needs 'target'"),
        ({"op": "connect", "source": "a", "target": "b"}, "'b' is not a neuron"),
        (
            {
                "op": "set_synapse",
                "source": "a",
                "target": "or",
                "index": 0,
                "key": "delay",
                "value": 0,
            },
            "delay",
        ),
        ({"op": "disconnect", "source": "a", "target": "or", "index": 1}, "no synapse number 2"),
        ({"op": "disconnect", "source": "a", "target": "or", "index": -1}, "invalid 'index'"),
        ({"op": "rename", "name": "a", "newName": "or"}, "already a node"),
        ({"op": "rename", "name": "a", "newName": ""}, "name"),
        ({"op": "rename", "name": "a", "newName": "\ud800"}, "text and finite numbers"),
        ({"op": "move", "positions": {"a": [0, float("nan")]}}, "finite numbers"),
        ({"op": "move", "positions": {"a": [0, "1"]}}, "invalid 'positions'"),
        ({"op": "rename", "name": "a", "newName": "x`y"}, "cannot hold"),
        ({"op": "set_neuron", "name": "or", "key": "treshold", "value": 1}, "did you mean"),
        ({"op": "set", "key": ["title", "x"], "value": 1}, "not a table"),
        ({"op": "set", "key": ["case", 3, "title"], "value": "x"}, "no such item"),
        ({"op": "set", "key": ["ticks"], "value": [None]}, "cannot hold"),
        ({"op": "remove", "key": ["inputs", 2]}, "no item 2"),
    ],
)
def test_invalid_edit_raises(edit, message):
    with pytest.raises(NeurosimError, match=message):
        apply_edit(EditContext(ScenarioDraft(TEXTS["xor"])), edit)


def test_insert_past_the_end_raises():
    with pytest.raises(NeurosimError, match="no index 5"):
        TomlDocument(TEXTS["xor"]).insert(("inputs", 5), "c")


def test_generated_names_are_unused():
    for text, expected in ("", ["a", "n1"]), ('inputs = ["a", "n1"]\n[neurons.b]\n', ["c", "n2"]):
        context = EditContext(ScenarioDraft(text))
        for kind in "input", "neuron":
            node_edits.add_node(context, kind, [0, 0])
        assert context.added_nodes == expected


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("inputs.2", 4),
        ("neurons.y.from.a.2.delay", 8),
        ("case.1.stimulus.a", 15),
        ("case.2.trace.z", 26),
        ("neurons.y.threshold", 22),
        ("neurons.z.from.y.2.veto", 21),
        ("train.epochs", None),
    ],
)
def test_find_key_line_returns_the_line_of_the_key_or_its_ancestor(key, line):
    assert find_toml_key_line_number(UNUSUAL_TEXTS["out of order"], key.split(".")) == line
