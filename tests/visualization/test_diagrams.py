"""Diagrams, read back by an XML parser, by Graphviz and by LaTeX."""

import math
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from factories import build_single_neuron
from hypothesis import given, settings
from hypothesis import strategies as st
from round_trip import EDGE_CASE_NAMES, build_edge_case_network, networks

import neurosim as ns
from neurosim.visualization.diagrams import placement
from neurosim.visualization.diagrams.diagram import build_network_diagram
from neurosim.visualization.diagrams.layout import compute_diagram_layout
from neurosim.visualization.diagrams.pictures import render_network_picture

pygraphviz = pytest.importorskip("pygraphviz")


def find_groups(svg, kind):
    return ElementTree.fromstring(svg).findall(f".//{{*}}g[@class='{kind}']")


def get_texts(group):
    return [text.text.replace("\xa0", " ") for text in group.iterfind("{*}text")]


def test_svg_markup_in_names_stays_text_and_all_synapses_are_drawn():
    svg = build_edge_case_network()._repr_svg_()
    assert {get_texts(node)[0] for node in find_groups(svg, "node")} == set(EDGE_CASE_NAMES)
    curves = {edge.find("{*}path").get("d") for edge in find_groups(svg, "edge")}
    assert len(curves) == 15
    labels = {get_texts(edge)[0] for edge in find_groups(svg, "edge")}
    assert labels == {"1", "0", "veto", "veto, delay 2", "−1e−300", "0.3333, delay 7"}


def test_dot_each_effect_has_distinct_arrowhead(tmp_path):
    net = build_single_neuron([1, -1, 0], 1)
    net.connect("a", "y", veto=True)
    path = tmp_path / "net.dot"
    ns.save(net, path)
    graph = pygraphviz.AGraph(string=path.read_text("utf-8"))
    assert graph.get_node("n3").attr["label"] == "y\\n≥ 1"
    assert len({edge.attr["arrowhead"] for edge in graph.edges()}) == 4


@pytest.mark.slow
@settings(max_examples=30)
@given(networks(), st.booleans())
def test_layout_any_network_splines_join_source_and_target(net, uses_graphviz):
    def is_on_node(point, node):
        return math.dist(point, (node.x, node.y)) < math.hypot(node.width, node.height) / 2 + 2

    positions = [] if uses_graphviz else list(placement.compute_node_positions(net, {}).values())
    layout = compute_diagram_layout(build_network_diagram(net)._replace(positions=positions))
    nodes = dict(zip(net, layout.nodes, strict=True))
    for synapse, curve in zip(net.synapses, layout.synapses, strict=True):
        assert len(curve.spline) % 3 == 1
        assert is_on_node(curve.spline[0], nodes[synapse.source])
        assert is_on_node(curve.tip, nodes[synapse.target])
    assert all(nodes[start].x < nodes[end].x for start in net.inputs for end in net.neurons)


def test_export_tick_option_fills_active_nodes(cli):
    cli("export", "mp1943-e", "--tick", 3, "-o", "heat.svg", "-o", "heat.mmd")
    nodes = find_groups(Path("heat.svg").read_bytes(), "node")
    filled = [node for node in nodes if b"#333333" in ElementTree.tostring(node)]
    assert [get_texts(node)[0] for node in filled] == ["N3"]
    assert "class n4 on" in Path("heat.mmd").read_text("utf-8")


def test_export_input_option_marks_nodes_and_signals(cli):
    cli("export", "xor", "--input", "a=1", "-o", "xor.dot")
    graph = pygraphviz.AGraph(string=Path("xor.dot").read_text("utf-8"))
    assert [node for node in graph if node.attr["fillcolor"] == "white"] == ["n1"]
    assert {edge[0] for edge in graph.edges() if not edge.attr["penwidth"]} == {"n1"}


def test_export_png_and_pdf_prints_no_warnings(cli, capfd):
    assert cli("export", "xor", "-o", "x.PNG", "-o", "x.pdf").exit_code == 0
    assert Path("x.PNG").read_bytes().startswith(b"\x89PNG")
    assert Path("x.pdf").read_bytes().startswith(b"%PDF")
    assert capfd.readouterr().err == ""


def test_mermaid_markup_in_names_is_escaped(tmp_path):
    path = tmp_path / "net.mmd"
    ns.save(build_edge_case_network(), path)
    text = path.read_text("utf-8")
    assert 'n2["x#34;y"]' in text
    assert 'n3["#60;b#62;"]' in text


def compile_latex(document, *required_files):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    for file in ("tikz.sty", *required_files):
        if subprocess.run(["kpsewhich", file], capture_output=True).returncode:
            pytest.skip(f"LaTeX with {file} is not installed")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", document.name]
    result = subprocess.run(command, cwd=document.parent, capture_output=True)
    assert result.returncode == 0, result.stdout[-600:]
    assert document.with_suffix(".pdf").exists()


@pytest.mark.slow
def test_tikz_document_edge_case_names_compiles(tmp_path):
    ns.save(build_edge_case_network(), tmp_path / "net.tex", caption="100% & more")
    compile_latex(tmp_path / "net.tex", "standalone.cls")


@pytest.mark.parametrize("language", ["english", "spanish", "czech", "french", "ngerman"])
@pytest.mark.slow
def test_tikz_picture_with_babel_language_compiles(tmp_path, language):
    net = build_edge_case_network()
    net.add_input("\\undefined{#_^~ λ")
    ns.save(net, tmp_path / "net.tikz", caption="100% & more; a-b?")
    net.layout = {net.inputs[0]: (-3, -3)}
    ns.save(net, tmp_path / "placed.tikz")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage[{language}]{{babel}}\usepackage{{tikz}}"
        r"\begin{document}\begin{figure}\input{net.tikz}\end{figure}"
        r"\resizebox{5cm}{!}{\input{placed.tikz}}\end{document}"
    )
    compile_latex(tmp_path / "paper.tex", f"{language}.ldf")


def test_export_many_nodes_draws_layer_summary(cli):
    ns.save(build_single_neuron([1] * 400, 1), "wide.json")
    stdout = cli("export", "wide.json", "-o", "wide.svg").stdout
    assert "summary by layer: it has 401 nodes, and the diagram limit is 150" in stdout
    svg = Path("wide.svg").read_bytes()
    assert [get_texts(node)[0] for node in find_groups(svg, "node")] == ["400 inputs", "layer 1"]
    assert get_texts(find_groups(svg, "edge")[0]) == ["400 synapses"]


def test_svg_long_edge_span_draws_layer_summary():
    net = ns.Network()
    for index in range(100):
        net.add_neuron(f"n{index}", 1)
        net.connect_many([f"n{max(index - 1, 0)}", "n0"], f"n{index}")
    assert "summary by layer" in net._repr_svg_()


def test_picture_unit_weights_are_omitted(tmp_path):
    net = build_single_neuron([1, 1], 1)
    net.connect("a", "y", delay=2)
    net.connect("b", "y", veto=True)
    labels = [text for edge in find_groups(net._repr_svg_(), "edge") for text in get_texts(edge)]
    assert sorted(labels) == ["delay 2", "veto"]
    assert "n0 --> n2" in render_network_picture(net, ".mmd")
    assert render_network_picture(net, ".tikz").count("node[weight]") == 2


def test_picture_with_layout_keeps_relative_positions():
    net = build_single_neuron([1, -1], 1)
    net.layout = {"a": (4, 0), "b": (1, 3), "y": (0, 1)}  # against the flow, unlike Graphviz's
    nodes = {
        get_texts(node)[0]: node
        for node in find_groups(render_network_picture(net, ".svg"), "node")
    }
    svg = [[float(nodes[name].find("{*}text").get(axis)) for axis in "xy"] for name in net]
    graph = pygraphviz.AGraph(string=render_network_picture(net, ".dot"))
    graph.layout("dot")
    dot = np.array(
        [graph.get_node(f"n{index}").attr["pos"].split(",") for index in range(3)], float
    )
    tikz = np.array(
        re.findall(r"\(([\d.]+),([\d.]+)\) node", render_network_picture(net, ".tikz")), float
    )
    for points in (np.array(svg), dot * (1, -1), tikz):
        fractions = (points - points.min(axis=0)) / np.ptp(points, axis=0)
        assert fractions == pytest.approx(np.array([[1, 0], [1 / 4, 1], [0, 1 / 3]]), abs=0.04)


@pytest.mark.parametrize("coordinate", [0, 0.1, 1e308])
def test_picture_extreme_positions_stay_finite(coordinate):
    net = build_single_neuron([1, -1], 1)
    net.layout = {"a": (-coordinate, 0), "b": (0, coordinate), "y": (coordinate, 0)}
    assert len(find_groups(render_network_picture(net, ".svg"), "edge")) == 2
    assert not re.search(r"\b(nan|inf)\b", render_network_picture(net, ".tikz"))


@pytest.mark.slow
def test_picture_with_layout_has_higher_size_limit():
    net = build_single_neuron([2] * 400, 1)
    net.layout = {"y": (0, 0)}
    svg = render_network_picture(net, ".svg")
    assert len(find_groups(svg, "edge")) == 400
    assert b"weights and delays not shown" in svg
    assert render_network_picture(net, ".dot").count('label="2"') == 400


def test_picture_without_graphviz_renders_text_formats(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    net = build_single_neuron([1, -1], 1)
    for suffix in (".dot", ".mmd", ".tex"):
        assert "y" in render_network_picture(net, suffix)
    assert "600 inputs" in render_network_picture(build_single_neuron([1] * 600, 1), ".tikz")
    assert net._repr_svg_() is None
    with pytest.raises(ns.NeurosimError, match=r"needs Graphviz, but it is not installed.*TikZ"):
        render_network_picture(net, ".png")


def assert_no_overlap(positions):
    points = np.array(list(positions.values())) @ (1, 1j)
    assert (abs(points[:, None] - points) < 1).sum() == len(points)


@pytest.mark.parametrize("name", ["adder", "counter", "full-adder", "mp1943-e", "xor", "yeast"])
def test_positions_bundled_networks_keep_nodes_off_synapses(name):
    net = ns.load(name).network
    positions = placement.compute_node_positions(net, {})
    assert_no_overlap(positions)
    for synapse in net.synapses:
        line = np.linspace(positions[synapse.source], positions[synapse.target], 200)
        for other in positions.keys() - {synapse.source, synapse.target}:
            assert np.hypot(*(line - positions[other]).T).min() > 0.4


def test_positions_layered_network_avoids_crossings():
    net = ns.Network()
    for name in "ab":
        net.add_input(name)
    for name, sources in {"q": "b", "p": "a", "y": "pq"}.items():
        net.add_neuron(name, 1)
        net.connect_many(list(sources), name)
    expected = {"a": (0, 0), "b": (0, 1), "p": (2, 0), "q": (2, 1), "y": (4, 0.5)}
    assert placement.compute_node_positions(net, {}) == expected
    moved = {name: (x + 10, y - 3) for name, (x, y) in expected.items()}
    assert placement.compute_node_positions(net, {"p": [12, -3], "gone": [0, 0]}) == moved


@pytest.mark.slow
@settings(max_examples=60, derandomize=True)
@given(networks(), st.randoms())
def test_positions_fixed_nodes_stay_and_none_overlap(net, random):
    grid_points = random.sample([(x * 1.1, y * 1.3) for x in range(6) for y in range(6)], len(net))
    fixed = {
        name: point for name, point in zip(net, grid_points, strict=True) if random.random() < 0.4
    }
    positions = placement.compute_node_positions(net, fixed)
    assert list(positions) == list(net)
    assert fixed.items() <= positions.items()
    assert all(
        2 * value % 1 == 0 for name in positions.keys() - fixed.keys() for value in positions[name]
    )
    if positions:
        assert_no_overlap(positions)


def test_positions_pixels_form_grid():
    by_shape = placement.compute_node_positions(
        build_single_neuron([1] * 6, 1), {}, image_shape=(2, 3)
    )
    assert list(by_shape.values())[:6] == [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)]
    by_name = placement.compute_node_positions(ns.load("hopfield").network, {"r1c1": (1, 1)})
    assert all(name == f"r{y:g}c{x:g}" for name, (x, y) in by_name.items())


def test_positions_large_random_graph_has_no_overlap():
    net = ns.Network()
    random = np.random.default_rng(0)
    names = [net.add_neuron(f"n{index}", 1).name for index in range(1000)]
    net.connect_many(random.choice(names, 1500).tolist(), random.choice(names, 1500).tolist())
    assert_no_overlap(placement.compute_node_positions(net, {}))
    assert_no_overlap(placement.compute_node_positions(net, {"n1": (0, 0), "n2": (1, 0)}))


def load_two_bit_adder():
    return ns.load(Path(__file__).parents[1] / "saved" / "format-2-components.toml").network


def test_svg_instances_are_boxes_with_labeled_ports():
    svg = render_network_picture(load_two_bit_adder(), ".svg")
    nodes = [get_texts(node) for node in find_groups(svg, "node")]
    assert sorted(texts for texts in nodes if len(texts) > 1) == [
        ["bit0", "full"],
        ["bit1", "full"],
    ]
    labels = sorted(get_texts(edge)[0] for edge in find_groups(svg, "edge"))
    assert labels == ["a", "a", "b", "b", "carry", "carry → c", "sum", "sum"]


@pytest.mark.parametrize(("expand", "box_count", "node_count"), [(0, 2, 9), (1, 4, 12), (2, 0, 14)])
def test_dot_expand_opens_that_many_levels(expand, box_count, node_count, tmp_path):
    simulation = ns.Simulation(load_two_bit_adder(), {"a0": "1..."})
    simulation.goto(5)
    ns.save(simulation, tmp_path / "adder.dot", expand=expand)
    nodes = re.findall(r"^  n\d+ \[.*", (tmp_path / "adder.dot").read_text("utf-8"), re.M)
    assert len(nodes) == node_count
    assert sum("rounded" in node for node in nodes) == box_count
    assert any("bit0_sum" in node and "#333333" in node for node in nodes)


def test_picture_of_edited_instance_shows_its_neurons():
    network = load_two_bit_adder()
    assert "(U+" not in render_network_picture(network, ".tikz")
    network["bit0_h1_sum"].threshold = 7
    assert "≥ 7" in render_network_picture(network, ".mmd")
