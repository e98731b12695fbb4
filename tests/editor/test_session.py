"""What the editor's requests do to a scenario's text, and whom its server answers."""

import json
import random
import subprocess
import sys
from base64 import b64decode, b64encode
from http.client import HTTPConnection

import pytest
import tomli
from browsing import serve  # noqa: F401
from factories import format_bit_string

import neurosim as ns
from neurosim.editor.forms import build_forms_from_schema
from neurosim.editor.records.serialization import encode_json
from neurosim.editor.session import EditorSession
from neurosim.editor.sources import ScenarioSource
from neurosim.files import find_scenario_file, parse_network, parse_scenario

# ruff: noqa: F811  (fixtures are imported by name)

SESSION = EditorSession()
GATE = """\
inputs = ["a", "b"]  # mine
[neurons]
y = { threshold = 2, from = ["a", "b"] }
[stimulus]
a = "0101101"
[expect]
logic.y = "a and b"
trace.y = "00"
"""
POINTS = "[[0,0,'no'],[0,1,'no'],[1,0,'no'],[0.5,0.2,'no'],[2,2,'yes'],[2,3,'yes'],[3,2,'yes']]"


def read_scenario_text(name):
    return find_scenario_file(name).read_text(encoding="utf-8")


def show_text(text, **fields):
    return SESSION.handle_request({"action": "show", "text": text, **fields})


def build_first_stage(text, **fields):
    reply = show_text(text, **fields)
    assert reply["problems"] == []
    return reply["record"]["stages"][0]


def apply_edit(text, op, /, **arguments):
    reply = SESSION.handle_request(
        {"action": "edit", "text": text, "edits": [{"op": op, **arguments}]}
    )
    assert "error" not in reply, reply
    return reply["text"]


def run_text(text):
    return parse_scenario(text, "saved.toml").run()


def get_positions(text):
    return {
        node["name"]: tuple(node["position"])
        for node in build_first_stage(text)["drawing"]["nodes"]
    }


def choose_random_edit(choose, names):
    first = choose(names or ["a"])
    second = choose(names or ["a"])
    point = [choose(range(8)), choose(range(4))]
    synapse = {"source": first, "target": second, "index": 0}
    case = {"case": choose([0, 1]), "start": {}}
    return choose(
        [
            *[{"op": "add", "kind": choose(["input", "neuron"]), "position": point}] * 2,
            *[{"op": "connect", "source": first, "target": second}] * 4,
            {"op": "copy", "names": [first], "offset": [0, 1]},
            {"op": "delete", "names": [first]},
            {"op": "rename", "name": first, "newName": choose(["x y", "é", "and", "<b>", "q"])},
            {"op": "disconnect", **synapse},
            {"op": "set_synapse", **synapse, "key": "weight", "value": choose([-1, 0.5, None])},
            {"op": "set_synapse", **synapse, "key": "veto", "value": True},
            {
                "op": "set_neuron",
                "name": first,
                "key": choose(["threshold", "bias", "window"]),
                "value": 2,
            },
            {"op": "set_output", "name": first, "isOutput": choose([True, False])},
            {"op": "move", "positions": {first: point}} if names else {"op": "reset_layout"},
            {"op": "toggle_input", **case, "name": first, "tick": choose(range(5))},
            {"op": "set_tick_count", **case, "ticks": 12},
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "start", ["", GATE, read_scenario_text("counter")], ids=["empty", "gate", "counter"]
)
def test_random_edits_move_no_other_node_and_match_the_run(start):
    choose = random.Random(len(start)).choice
    text = start
    for _ in range(70):
        before = get_positions(text)
        edit = choose_random_edit(choose, list(before))
        reply = SESSION.handle_request({"action": "edit", "text": text, "edits": [edit]})
        if "error" in reply:
            continue
        if problems := SESSION.handle_request({"action": "show", "text": reply["text"]})[
            "problems"
        ]:
            # A goal that no longer fits the network is kept and flagged, so the text cannot be run.
            assert problems[0]["message"].startswith("expect.logic.")
            continue
        text = reply["text"]
        after = get_positions(text)
        if edit["op"] != "reset_layout":
            unmoved = before.keys() & after.keys() - edit.get("positions", {}).keys()
            assert {name: after[name] for name in unmoved} == {
                name: before[name] for name in unmoved
            }
        if "neurons" in tomli.loads(text) and (trace := run_text(text).trace):
            ticks = build_first_stage(text)["runs"][0]["ticks"]
            assert [tick["on"] for tick in ticks] == list(
                map(format_bit_string, zip(*map(trace.on, after), strict=True))
            )


@pytest.mark.parametrize(
    ("old", "new", "line", "drawn"),
    [
        ("threshold = 2", "threshold = two", 3, False),
        ('["a", "b"] }', '["a", "c"] }', 3, False),
        ('a = "0101101"', 'c = "1"', 5, True),
        ('"a and b"', '"a and c"', 7, True),
        ('trace.y = "00"', "max_neurons = 1979-05-27", 8, True),
        ('trace.y = "00"', "[train]", 8, True),
    ],
)
def test_error_has_its_line_and_valid_parts_are_drawn(old, new, line, drawn):
    reply = show_text(GATE.replace(old, new))
    assert ([problem["line"] for problem in reply["problems"]], bool(reply["record"])) == (
        [line],
        drawn,
    )


@pytest.mark.parametrize("name", ["fit-line", "backprop-step", "diverges", "mark-1", "hopfield"])
@pytest.mark.slow
def test_source_of_each_scenario_kind_opens(name):
    opened = ScenarioSource(find_scenario_file(name)).build_initial_tab_record(SESSION)
    assert (opened["problems"], bool(opened["text"])) == ([], True)
    assert all(check["passed"] for check in json.loads(encode_json(opened))["record"]["checks"])


def test_incomplete_network_gets_diagnostics():
    assert [row["inputs"] for row in build_first_stage('inputs = ["a"]')["table"]["rows"]] == [
        ["0"],
        ["1"],
    ]
    diagnostics = build_first_stage('inputs = ["a"]\nneurons.y.threshold = 1')["diagnostics"]
    assert {diagnostic["node"] for diagnostic in diagnostics} == {"a", "y"}


def test_toggle_on_a_table_row_adds_a_case_and_keeps_the_stimulus():
    text = apply_edit(
        GATE, "toggle_input", case=1, start={"a": "1...", "b": "0..."}, name="b", tick=2
    )
    assert text.startswith(GATE)
    assert tomli.loads(text)["case"] == [{"ticks": 8, "stimulus": {"a": "1...", "b": "0010..."}}]


def test_longer_pattern_extends_the_run():
    pattern = {"case": 0, "start": {}, "part": "stimulus", "name": "set", "text": "0" * 12 + "1"}
    assert (
        run_text(apply_edit(read_scenario_text("memory-cell"), "set_pattern", **pattern)).trace[
            "set"
        ][12]
        == 1
    )


def test_edit_with_a_stale_name_follows_the_rename():
    edits = [{"op": "set_neuron", "name": "y", "key": "threshold", "value": 1}]
    request = {"text": apply_edit(GATE, "rename", name="y", newName="z"), "renames": [["y", "z"]]}
    text = SESSION.handle_request({"action": "edit", "edits": edits, **request})["text"]
    assert format_bit_string(run_text(text).truth_table["z"]) == "0111"


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        f"[data]\nrows = {POINTS}\ntest = 0.4",
        f"[data]\nrows = {POINTS}\npositive = 'no'",
        "[data]\nrows = [[0,0,0],[0,0,1],[0,1,0],[1,1,1]]\ntarget = 1",
        "[data]\ndataset = 'iris'\nfeatures = [3, 4]\n[train]\nepochs = 2\nstandardize = true",
        "[data]\ndataset = 'moons'\nsamples = 10\n[train]\nhidden = 2\nepochs = 2",
        "[data.logic]\ns = 'a xor b'\nc = 'a and b'",
        read_scenario_text("adaline"),
    ],
)
def test_adding_and_removing_a_point_changes_nothing_else(text):
    plane = build_first_stage(text)["plane"]
    point = [(low + high) / 2 for low, high in plane["bounds"]]
    extended_text = apply_edit(
        text, "edit_point", index=None, position=point, outputsOn=plane["classes"][0]["on"]
    )
    assert build_first_stage(extended_text, bounds=plane["bounds"])["plane"]["points"] == [
        *plane["points"],
        (500, 500, 0),
    ]
    before, after = (
        run_text(text),
        run_text(
            apply_edit(extended_text, "edit_point", index=len(plane["points"]), position=None)
        ),
    )
    assert after.training.updates == before.training.updates
    assert (
        after.network.snapshot().parameters.tolist()
        == before.network.snapshot().parameters.tolist()
    )


def test_materialized_network_trains_like_the_built_one():
    text = "[data]\nlogic = 'a xor b'\n[train]\nhidden = 2\nepochs = 5"
    before, after = run_text(text), run_text(apply_edit(text, "rename", name="h1", newName="first"))
    assert (
        after.network.snapshot().parameters.tolist()
        == before.network.snapshot().parameters.tolist()
    )


def test_train_and_keep_weights_learn_the_goal():
    wrong = GATE.replace("a and b", "a or b").replace('trace.y = "00"', "")
    kept = run_text(apply_edit(apply_edit(wrong, "train"), "keep_weights"))
    assert (kept.training, kept.passed, format_bit_string(kept.truth_table["y"])) == (
        None,
        True,
        "0111",
    )


@pytest.mark.slow
def test_new_data_keeps_a_drawn_network_only_if_it_fits():
    assert "neurons" in tomli.loads(apply_edit(GATE, "set_data", source={"logic": "a or b"}))
    assert (
        len(
            build_first_stage(apply_edit(GATE, "set_data", source={"dataset": "wine"}))["drawing"][
                "nodes"
            ]
        )
        == 16
    )


def test_rows_request_reaches_any_step_of_a_long_training():
    text = "[data]\ndataset = 'moons'\nsamples = 20\n[train]\nepochs = 60\nstop_early = false"
    assert 1100 not in build_first_stage(text)["frames"]
    frame = SESSION.handle_request(
        {"action": "get_training_steps", "text": text, "position": 1100}
    )["frames"][1100]
    assert (
        frame["title"]
        == f"Epoch 55, step 20 of 20: row {run_text(text).training.step_at(1100).row + 1}"
    )
    request = {"action": "find_mistake", "text": read_scenario_text("learn-and")}
    positions = [
        SESSION.handle_request(request | {"position": position})["position"]
        for position in (0, 1, 18)
    ]
    assert positions == [1, 4, None]


def test_text_reads_only_uploaded_files(tmp_path):
    content = b"a,b,y\n0,0,0\n1,1,1\n"
    path = tmp_path / "mine.csv"
    path.write_bytes(content)
    text = f"[data]\nfile = '{path.as_posix()}'"
    assert "the page does not have" in show_text(text)["problems"][0]["message"]
    file_id = EditorSession().store_data_file(content)
    files = {path.as_posix(): file_id}
    assert show_text(text, files=files) == {"missingFileIds": [file_id]}
    assert build_first_stage(text, files=files, uploads={file_id: b64encode(content).decode()})[
        "plane"
    ]
    script = b64encode(f"open({str(tmp_path / 'ran')!r}, 'w')".encode()).decode()
    reply = SESSION.handle_request({"action": "open_file", "name": "x.py", "content": script})
    assert ("is not run" in reply["error"], (tmp_path / "ran").exists()) == (True, False)


def test_export_keeps_positions_and_opens_again():
    text = apply_edit(GATE, "move", positions={"y": [5, 2]})
    content = SESSION.handle_request({"action": "export", "text": text, "suffix": ".graphml"})[
        "content"
    ]
    assert parse_network(b64decode(content), "x.graphml").layout == get_positions(text)
    opened = SESSION.handle_request(
        {"action": "open_file", "name": "x.graphml", "content": content}
    )
    assert get_positions(opened["scenarios"][0]["text"]) == get_positions(text)


def test_source_settings_keep_comments_and_forms_follow_the_schema():
    text = ScenarioSource(find_scenario_file("learn-and"), {"train.seed": 3}).read_tab_record(
        SESSION.store_data_file
    )["text"]
    assert text.replace("seed = 3\n", "") == read_scenario_text("learn-and")
    train = {field["key"]: field for field in build_forms_from_schema()["train"]}
    assert ("delta" in train["rule"]["choices"], train["epochs"]["kind"]) == (True, "integer")


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ([], "must be a JSON object"),
        ({"action": "handle"}, "no action 'handle'"),
        ({"action": "get_training_steps", "text": GATE}, "trains nothing"),
        ({"action": "edit", "edits": [{"op": "_apply"}]}, "no edit '_apply'"),
        ({"action": "edit", "edits": [{"op": "add", "kind": "input", "position": [1]}]}, "2 items"),
        ({"action": "edit", "text": "=", "edits": [{"op": "train"}]}, "first fix the text"),
        ({"action": "export", "text": GATE, "suffix": ".exe"}, "chooses the format"),
        ({"action": "upload", "content": "?"}, "damaged"),
    ],
)
def test_invalid_request_returns_an_error(request_, message):
    assert message in SESSION.handle_request(request_)["error"]


@pytest.mark.slow
def test_session_imports_no_heavy_library():
    script = (
        "import sys\n"
        "heavy = 'numba scipy sklearn matplotlib pygraphviz click rich'.split()\n"
        "sys.modules.update(dict.fromkeys(heavy))\n"
        "from neurosim.files import find_scenario_file\n"
        "from neurosim.editor.session import EditorSession\n"
        "for name in 'xor', 'counter', 'learn-xor', 'blobs':\n"
        "    text = find_scenario_file(name).read_text('utf-8')\n"
        "    reply = EditorSession().handle_request({'action': 'show', 'text': text})\n"
        "    assert reply['record'] and not reply['problems']\n"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_edit_and_show_parse_only_the_new_text_once(monkeypatch):
    text = apply_edit(GATE + "# parse count\n", "move", positions={"y": [5, 2]})
    show_text(text)
    parsed_texts = []
    parse = tomli.loads

    def record_parse(source):
        parsed_texts.append(source)
        return parse(source)

    monkeypatch.setattr(tomli, "loads", record_parse)
    new_text = apply_edit(text, "connect", source="y", target="y")
    assert show_text(new_text)["record"]
    assert parsed_texts == [new_text]


def test_checks_have_the_path_of_their_key():
    cases = "".join(f'[[case]]\ntitle = "{title}"\ntrace.y = "0"\n' for title in ("x", "y"))
    assert {
        check["name"]: check["path"] for check in show_text(GATE + cases)["record"]["checks"]
    } == {
        "logic.y": ["expect", "logic", "y"],
        "trace.y": ["expect", "trace", "y"],
        "x: trace.y": ["case", 0, "trace", "y"],
        "y: trace.y": ["case", 1, "trace", "y"],
    }


def test_rewrite_of_the_data_file_keeps_the_layout():
    text = '[data]\nfile = "a.csv"\n[layout]\ny = [0, 0]\n'
    edits = [{"op": "set", "key": ["data", "file"], "value": "b.csv"}]
    reply = SESSION.handle_request({"action": "rewrite", "text": text, "edits": edits})
    assert reply == {"text": text.replace("a.csv", "b.csv")}


def send_http_request(server, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request(method, path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


@pytest.mark.slow
def test_server_rejects_other_hosts_origins_and_tokens(serve):
    server = serve("xor")
    home = f"/{server.token}/"
    origin = f"http://{server.hosts[0]}"
    body = '{"action": "show"}'
    assert server.server_address[0] == "127.0.0.1"
    assert server.token != serve("xor").token
    assert send_http_request(server, "GET", home)[0] == 200
    assert json.loads(send_http_request(server, "POST", home + "session", body, Origin=origin)[1])[
        "record"
    ]
    refused = [
        send_http_request(server, "GET", "/"),
        send_http_request(server, "GET", "/wrong/"),
        send_http_request(server, "GET", home, Host="elsewhere.invalid"),
        send_http_request(server, "POST", home + "session", body),
        send_http_request(
            server, "POST", home + "session", body, Origin="http://elsewhere.invalid"
        ),
        send_http_request(server, "POST", "/wrong/session", body, Origin=origin),
    ]
    assert [status for status, _ in refused] == [403] * 6
    assert send_http_request(server, "GET", home + "pyproject.toml")[0] == 404
    assert send_http_request(server, "POST", home + "session", "{", Origin=origin)[0] == 400
    with pytest.raises(ns.NeurosimError, match="cannot listen on port"):
        serve(port=server.server_port)
