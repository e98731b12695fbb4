"""Saving: round trips, backward compatibility, interoperability and atomic writes."""

import csv
import json
import ntpath
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import igraph
import networkx as nx
import numpy as np
import pytest
import tomli
from hypothesis import given, settings
from round_trip import build_edge_case_network, dump_network, networks

import neurosim as ns
from neurosim.editor.session import EditorSession
from neurosim.editor.sources import ScenarioSource
from neurosim.files import load_network, parse_network, parse_scenario

SAVED_DIRECTORY = Path(__file__).parents[1] / "saved"
parametrize_formats = pytest.mark.parametrize("suffix", [".toml", ".json", ".graphml"])


@pytest.mark.slow
@parametrize_formats
@settings(max_examples=40)
@given(networks())
def test_save_random_network_round_trips(tmp_path_factory, suffix, net):
    ns.save(net, path := tmp_path_factory.mktemp("round_trip") / f"net{suffix}")
    loaded = ns.load(path).network
    assert dump_network(loaded) == dump_network(load_network(path)) == dump_network(net)
    assert loaded.notes == []
    assert suffix == ".toml" or list(loaded) == list(net)


@pytest.mark.slow
@settings(max_examples=40)
@given(networks())
def test_to_networkx_random_network_round_trips(net):
    assert dump_network(ns.Network.from_networkx(net.to_networkx())) == dump_network(net)


@parametrize_formats
def test_load_format_1_file_gives_original_network(suffix):
    """Never write these files again: they represent files that users have saved."""
    assert dump_network(ns.load(SAVED_DIRECTORY / f"format-1{suffix}").network) == dump_network(
        build_edge_case_network()
    )


@pytest.mark.parametrize(
    ("suffix", "declaration"),
    [(".toml", "format = 1"), (".json", '"format": 1'), (".graphml", '"format">1')],
)
def test_load_newer_format_version_raises(tmp_path, suffix, declaration):
    text = (
        (SAVED_DIRECTORY / f"format-1{suffix}")
        .read_text("utf-8")
        .replace(declaration, declaration[:-1] + "3")
    )
    (path := tmp_path / f"new{suffix}").write_text(text, "utf-8")
    for read in ns.load, load_network:
        with pytest.raises(ns.NeurosimError, match=r"in format 3.*upgrade"):
            read(path)


@parametrize_formats
def test_save_custom_activation_raises_and_writes_nothing(tmp_path, suffix):
    class Step(ns.Step):  # even under a name that is known
        def value(self, z):
            return 2.0

    net = ns.Network()
    net.add_neuron("y", 1, Step())
    with pytest.raises(ns.NeurosimError, match="'y' has a custom activation"):
        ns.save(net, tmp_path / f"net{suffix}")
    assert not list(tmp_path.iterdir())


def test_save_toml_uses_short_source_lists(tmp_path):
    ns.save(ns.load("mp1943-e"), path := tmp_path / "heat.toml")
    assert '[neurons.b]\nthreshold = 2\nfrom = ["a", "a"]\nveto = ["N2"]\n' in path.read_text()


@pytest.mark.parametrize("name", ["mp1943-e", "adder", "learn-and-random", "serial-adder"])
def test_save_scenario_keeps_its_checks(tmp_path, name):
    ns.save(scenario := ns.load(name), path := tmp_path / "copy.toml")
    assert ns.load(path).run().checks == scenario.run().checks != []


def test_save_scenario_includes_network_edits(tmp_path):
    for name in "and", "learn-and":
        scenario = ns.load(name)
        scenario.network["y"].threshold = 7
        ns.save(scenario, path := tmp_path / "edited.toml")
        assert ns.load(path).network["y"].threshold == 7
        assert ns.load(path).run().checks == scenario.run().checks


def test_save_scenario_to_other_directory_relocates_data_paths(cli):
    for directory in "here", "far/away":
        Path(directory).mkdir(parents=True)
    Path("here/rows.csv").write_text("a,y\n0,0\n1,1\n")
    Path("here/s.toml").write_text('[data]\nfile = "rows.csv"\ntest.file = "rows.csv"\n')
    ns.save(ns.load("here/s.toml"), "far/away/s.toml")
    assert ns.load("far/away/s.toml").run().test_score.accuracy == 1
    assert cli("export", "here/s.toml", "-o", "here/rows.csv").exit_code == 2


def test_save_data_on_other_drive_uses_absolute_path(cli, monkeypatch):
    Path("rows.csv").write_text("a,y\n0,0\n1,1\n")
    Path("s.toml").write_text('data.file = "rows.csv"')
    monkeypatch.setattr("neurosim.files.paths.relpath", lambda *_: ntpath.relpath("C:/a", "D:/b"))
    ns.save(ns.load("s.toml"), "copy.toml")
    assert Path(ns.load("copy.toml").spec.data.file) == Path("rows.csv").resolve()


@parametrize_formats
def test_parse_network_bytes_or_text_needs_no_file(suffix):
    data, name = (SAVED_DIRECTORY / f"format-1{suffix}").read_bytes(), f"nowhere/net{suffix}"
    for content in data, data.decode():
        assert dump_network(parse_network(content, name)) == dump_network(build_edge_case_network())
        assert dump_network(parse_scenario(content, name).network) == dump_network(
            build_edge_case_network()
        )


@pytest.mark.parametrize("parse", [parse_network, parse_scenario])
@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("raise SystemExit", "a.py", "a.py: a Python file is not run"),
        (b" \n", "a.json", "a.json: the file is empty"),
        ("title = x", "a.toml", "a.toml: line 1"),
        ("title = '\ud800'", "a.toml", "not a character"),
        (None, "a.toml", "bytes or text"),
    ],
)
def test_parse_invalid_content_error_names_file(parse, content, name, message):
    with pytest.raises(ns.NeurosimError, match=message):
        parse(content, name)


def test_parse_network_text_ignores_xml_encoding_declaration(tmp_path):
    net = ns.Network()
    net.add_neuron("é", 1)
    ns.save(net, path := tmp_path / "net.graphml")
    body = path.read_text("utf-8").partition("?>")[2]
    text = f'<?xml version="1.0" encoding="ISO-8859-1"?>{body}'
    for content in text, text.encode("latin-1"):
        assert list(parse_network(content, "net.graphml")) == ["é"]


def test_parse_scenario_data_file_is_not_opened():
    scenario = parse_scenario('data.file = "absent.csv"', "a.toml", {"title": "Mine"})
    assert (scenario.title, scenario.spec.data.file) == ("Mine", "absent.csv")


def test_save_graphml_round_trips_through_igraph(tmp_path):
    ns.save(net := build_edge_case_network(), path := tmp_path / "net.graphml")
    graph = igraph.Graph.Read_GraphML(str(path))
    assert graph.vs["name"] == list(net)
    edges = [(e.source_vertex["name"], e.target_vertex["name"], e["weight"]) for e in graph.es]
    assert edges == [(synapse.source, synapse.target, synapse.weight) for synapse in net.synapses]
    del graph.vs["id"], graph.es["id"]
    graph.write_graphml(str(path))
    loaded = ns.load(path).network
    assert (loaded.inputs, loaded.outputs, loaded.labels) == (net.inputs, net.outputs, net.labels)
    assert [synapse.delay for synapse in loaded.synapses] == [
        synapse.delay for synapse in net.synapses
    ]


def test_save_graphml_has_unique_ids_and_attribute_names(tmp_path):
    ns.save(build_edge_case_network(), path := tmp_path / "net.graphml")
    root = ElementTree.parse(path).getroot()
    ids = [
        element.get("id") for tag in ("node", "edge") for element in root.iterfind(f".//{{*}}{tag}")
    ]
    declared = [key.get("attr.name") for key in root.iterfind("{*}key")]
    assert len(set(ids)) == len(ids) == 11 + 15
    assert len(set(declared)) == len(declared)


def test_save_graph_formats_are_read_by_networkx(tmp_path):
    net = build_edge_case_network()
    ns.save(net, tmp_path / "net.json")
    ns.save(net, tmp_path / "net.graphml")
    document = json.loads((tmp_path / "net.json").read_bytes())
    for graph in (
        nx.node_link_graph(document, edges="edges"),
        nx.read_graphml(tmp_path / "net.graphml"),
    ):
        assert nx.to_numpy_array(graph).tolist() == nx.to_numpy_array(net.graph).tolist()
        assert graph.number_of_edges() == 15


def test_save_control_character_raises_only_for_graphml(tmp_path):
    net = ns.Network()
    net.add_neuron("a\x1b\x7f", 1)
    for name in "net.toml", "net.json":
        ns.save(net, tmp_path / name)
        assert list(load_network(tmp_path / name)) == list(net)
    with pytest.raises(ns.NeurosimError, match="XML cannot hold"):
        ns.save(net, tmp_path / "net.graphml")


def test_save_full_disk_keeps_existing_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "net.toml").write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(ns.NeurosimError, match=r"net\.toml: cannot write it: no space left"):
        ns.save(ns.load("xor"), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_save_symlink_writes_target_and_keeps_permissions(tmp_path):
    (real := tmp_path / "real.toml").touch(mode=0o600)
    (link := tmp_path / "link.toml").symlink_to(real)
    ns.save(ns.load("xor"), link)
    assert link.is_symlink()
    assert "[neurons.xor]" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600


def test_export_over_source_file_requires_force(cli):
    cli("new", "mine.toml")
    before = Path("mine.toml").read_text()
    Path("link.toml").symlink_to("mine.toml")
    for name in "mine.toml", "./link.toml":
        result = cli("export", "mine.toml", "-o", name)
        assert (result.exit_code, "--force" in result.stderr) == (2, True)
    assert Path("mine.toml").read_text() == before
    assert cli("export", "mine.toml", "-o", "mine.toml", "--force").exit_code == 0
    assert Path("mine.toml").read_text() != before


@parametrize_formats
def test_export_default_saves_trained_weights(cli, suffix):
    assert "after training" in cli("export", "learn-and", "-o", f"y{suffix}").stdout
    result = json.loads(cli("run", f"y{suffix}", "--json").stdout)
    assert (result["truth_table"], result["passed"]) == ({"y": [0, 0, 0, 1]}, True)
    assert "training" not in result


def test_export_untrained_keeps_train_table(cli):
    assert "before training" in cli("export", "learn-and", "-o", "y.toml", "--untrained").stdout
    assert tomli.loads(Path("y.toml").read_text())["train"] == {"learning_rate": 0.1}


def test_run_settings_apply_to_graph_file(cli):
    cli("export", "and", "-o", "and.json")
    settings = "--set", "neurons.y.threshold=1", "--set", "stimulus.a=10"
    assert json.loads(cli("run", "and.json", "--json", *settings).stdout)["trace"]["y"] == [0, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "x.jpeg"], "chooses the format"),
        (["-o", "nowhere/x.svg"], "there is no directory"),
        (["-o", "x.json", "--tick", "1"], "holds no state"),
        (["-o", "x.svg", "--input", "c=1"], "no input 'c'"),
    ],
)
def test_export_invalid_arguments_write_nothing(cli, arguments, message):
    result = cli("export", "xor", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not list(Path().iterdir())


def test_load_network_untrusted_file_reads_only_network(tmp_path):
    text = 'inputs = ["a"]\nticks = "x"\n[neurons.y]\nthreshold = 1\n[data]\nfile = "no"\n[odd]\n'
    (path := tmp_path / "homework.toml").write_text(text)
    assert list(load_network(path)) == ["a", "y"]
    (script := tmp_path / "homework.py").write_text("raise SystemExit")
    with pytest.raises(ns.NeurosimError, match="is not run"):
        load_network(script)
    with pytest.raises(ns.NeurosimError, match="no such file"):
        load_network("xor")


def test_save_above_load_limit_keeps_existing_file(tmp_path, monkeypatch):
    monkeypatch.setattr("neurosim.io.file_types.MAX_GRAPH_BYTES", 100)
    path = shutil.copy(SAVED_DIRECTORY / "format-1.json", tmp_path)
    with pytest.raises(ns.NeurosimError, match="is read up to"):
        ns.save(ns.load("xor"), path)
    assert Path(path).read_bytes() == (SAVED_DIRECTORY / "format-1.json").read_bytes()


def test_save_trace_keeps_node_names(tmp_path):
    net = ns.Network()
    net.add_input("=1+1")
    net.add_neuron("tick", 0, "linear")
    net.connect("=1+1", "tick", weight=-1 / 3)
    trace = ns.Simulation(net, {"=1+1": "10"}).run(2)
    ns.save(trace, tmp_path / "t.csv")
    ns.save(trace, tmp_path / "t.npz")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["tick_", "'=1+1", "tick"]
    assert np.array(rows, dtype=float).tolist() == [[0, 1, 0], [1, 0, -1 / 3]]
    with np.load(tmp_path / "t.npz") as archive:
        assert archive["names"].tolist() == ["=1+1", "tick"]
        assert archive["values"].tolist() == np.asarray(trace).tolist() == [[1, 0], [0, -1 / 3]]
    assert trace.to_numpy()["tick"].tolist() == [0, -1 / 3]


def test_export_csv_writes_stimulus_trace(cli):
    cli("export", "mp1943-e", "-o", "heat.csv")
    rows = csv.DictReader(Path("heat.csv").read_text().splitlines())
    assert "".join(row["N3"] for row in rows) == "00010000"


BARS = """[data.pictures]
left = ["#.. #..", "##. #.."]
right = ["..# ..#", "..# .##"]
[train]
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.toml", "model.json", "model.graphml"])
def test_save_picture_model_keeps_grid_and_prints_no_truth_table(cli, name):
    Path("bars.toml").write_text(BARS)
    assert "Truth table" not in cli("run", "bars.toml", "--save", name).stdout
    result = cli("run", name)
    assert result.exit_code == 0 and "Truth table" not in result.stdout
    assert load_network(name).image_shape == (2, 3)

    opened = ScenarioSource(Path(name)).build_initial_tab_record(EditorSession())
    (stage,) = opened["record"]["stages"]
    pixels = [node["position"] for node in stage["drawing"]["nodes"] if node["isPixel"]]
    left, top = pixels[0]
    offsets = [(column - left, row - top) for column, row in pixels]
    assert offsets == [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)]


def test_save_standardized_digits_model_keeps_grid(cli):
    cli(
        "train",
        "digits",
        "--epochs",
        "1",
        "--engine",
        "events",
        "--classes",
        "0,1",
        "--save",
        "m.toml",
    )
    assert load_network("m.toml").image_shape == (8, 8)


def test_image_shape_added_input_or_bad_value_gives_no_grid():
    network = ns.load("and").network
    network.image_shape = [1, 2]
    assert network.copy().image_shape == (1, 2)
    network.add_input("extra")
    assert network.image_shape is None
    with pytest.raises(ns.NeurosimError, match="image_shape: must be"):
        network.image_shape = 3
