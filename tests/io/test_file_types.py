"""A file in a format that is not read is named, and never reaches the TOML or CSV parser."""

import gzip
import io
import pickle
import zipfile
from base64 import b64encode
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import neurosim as ns
from neurosim.editor.session import EditorSession
from neurosim.files import load_network, parse_scenario
from neurosim.io import file_types
from neurosim.io.file_types import FILE_TYPES, identify_file_type
from neurosim.scenario.bundled import list_bundled_scenarios

BLIF = b"# a gate\n.model either\n.inputs p q\n.outputs r\n.names p q r\n1- 1\n-1 1\n.end\n"
CYTOSCAPE = b'{"data": {}, "elements": {"nodes": [{"data": {"id": "p"}}], "edges": []}}'


def write_to_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def write_docx(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("word/document.xml", "<document/>")


GRAPH = nx.DiGraph([("p", "q")])
SAMPLES = [
    (".blif", BLIF, "a BLIF netlist"),
    (".cyjs", CYTOSCAPE, "a Cytoscape JSON graph"),
    (".pla", b".i 2\n.o 1\n11 1\n.e\n", "an Espresso PLA file"),
    (".dot", b"digraph G {\n p -> q\n}\n", "a Graphviz DOT graph"),
    (".circ", b'<?xml version="1.0"?>\n<project source="2.7.1"/>', "a Logisim circuit"),
    (".html", b"\n<!DOCTYPE html>\n<html></html>", "a web page"),
    (".gexf", write_to_bytes(lambda file: nx.write_gexf(GRAPH, file)), "a GEXF graph"),
    (".gml", write_to_bytes(lambda file: nx.write_gml(GRAPH, file)), "a GML graph"),
    (".net", write_to_bytes(lambda file: nx.write_pajek(GRAPH, file)), "a Pajek graph"),
    (".npy", write_to_bytes(lambda file: np.save(file, np.eye(2))), "a NumPy array file"),
    (".pkl", pickle.dumps([1, 2]), "a Python pickle"),
    (".docx", write_to_bytes(write_docx), "a Word document"),
]


@pytest.mark.parametrize(
    ("suffix", "content", "description"), SAMPLES, ids=[sample[0] for sample in SAMPLES]
)
def test_readers_foreign_format_under_any_name_is_named(tmp_path, suffix, content, description):
    for name in f"file{suffix}", "file.toml", "file.csv", "file.json", "file.txt", "file":
        path = tmp_path / name
        path.write_bytes(content)
        if name != "file.json":
            with pytest.raises(ns.NeurosimError, match=rf"this is {description}.*\.xlsx"):
                ns.synthesize(table=path)
        if name not in ("file.csv", "file.json"):
            for read in ns.load, load_network:
                with pytest.raises(ns.NeurosimError, match=rf"this is {description}.*\.graphml"):
                    read(path)


@pytest.mark.parametrize(
    "command",
    [
        "run FILE",
        "inspect FILE",
        "step FILE",
        "states FILE",
        "attractors FILE",
        "sweep FILE",
        "export FILE -o out.json",
        "view FILE -o out.html",
        "site FILE -o out.html",
        "worksheet FILE -o out",
        "check FILE FILE",
        "predict FILE FILE",
        "predict and FILE",
        "train FILE",
        "synth FILE",
    ],
)
@pytest.mark.parametrize("name", ["gate.blif", "gate.toml"])
def test_commands_blif_file_is_named_with_readable_formats(cli, command, name):
    Path(name).write_bytes(BLIF)
    result = cli(*command.replace("FILE", name).split())
    assert result.exit_code == 2
    assert f"{name}: this is a BLIF netlist" in result.stderr
    assert "is read from ." in result.stderr


def test_mark_foreign_submission_is_named(tmp_path):
    spec = parse_scenario('inputs = ["p", "q"]\nexpect.logic.r = "p or q"', "spec.toml")
    (tmp_path / "answer.toml").write_bytes(BLIF)
    (mark,) = ns.mark(spec, tmp_path / "answer.toml")
    assert "this is a BLIF netlist" in mark.error


def test_editor_open_foreign_file_is_named():
    request = {"action": "open_file", "name": "net.toml", "content": b64encode(CYTOSCAPE).decode()}
    assert "this is a Cytoscape JSON graph" in str(EditorSession().handle_request(request))


def test_train_gzipped_foreign_file_is_named_by_inner_extension(cli):
    Path("adder.v.gz").write_bytes(gzip.compress(b"module adder(a, b);\nendmodule\n"))
    assert "this is Verilog" in cli("train", "adder.v.gz").stderr


def test_load_json_under_another_extension_asks_for_rename(cli):
    ns.save(ns.load("and"), "net.json")
    Path("net.json").rename("net.toml")
    assert "rename it to end in .json" in cli("run", "net.toml").stderr


def test_load_unknown_extension_reads_toml_or_lists_formats(cli):
    Path("net.txt").write_text(list_bundled_scenarios()["and"].read_text("utf-8"), "utf-8")
    assert cli("run", "net.txt").exit_code == 0
    Path("net.xyz").write_text("wire p to q\n")
    assert "format is not known (a scenario or a network is read" in cli("run", "net.xyz").stderr


def test_identify_file_type_bundled_scenarios_match_no_signature():
    assert {
        identify_file_type("", path.read_bytes()) for path in list_bundled_scenarios().values()
    } == {None}


def test_file_types_each_suffix_appears_once_including_written_ones():
    counts = Counter(suffix for file_type in FILE_TYPES for suffix in file_type.suffixes)
    assert set(counts.values()) == {1}
    assert {
        *file_types.NETWORK_SUFFIXES,
        *file_types.PICTURE_SUFFIXES,
        *file_types.TRACE_SUFFIXES,
    } <= counts.keys()
