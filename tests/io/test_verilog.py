"""Verilog export, simulated by Icarus Verilog and compared with our traces."""

import math
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path
from random import Random

import pytest
from hierarchies import expand_to_reference_network, generate_hierarchy_table
from pygments.lexer import words
from pygments.lexers.hdl import SystemVerilogLexer, VerilogLexer
from round_trip import EDGE_CASE_NAMES

import neurosim as ns

ADDER_PATH = Path(__file__).parents[1] / "saved" / "format-2-components.toml"
requires_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="iverilog is absent")


def simulate_with_icarus(subject, stimulus, directory, language="2001"):
    """Return each output's values by name. The run is made twice, with a reset between."""
    network = getattr(subject, "network", subject)
    ns.save(subject, directory / "circuit.v")
    is_signed = "signed [1:0]" in (directory / "circuit.v").read_text("ascii").split(");")[0]
    signal_type = "signed [1:0]" if is_signed else ""
    inputs = [f"x{index}" for index in range(len(network.inputs))]
    outputs = [f"y{index}" for index in range(len(network.outputs))]
    ticks = []
    for row in zip(*(stimulus[name] for name in network.inputs), strict=True):
        ticks += [f"{port} = {value};" for port, value in zip(inputs, row, strict=True)]
        ticks.append(f'#1 $display("{"%0d " * len(outputs)}", {", ".join(outputs)});')
        ticks.append("clock = 1; #1 clock = 0;")
    lines = [
        "module bench; reg clock = 0, reset = 0;",
        f"reg {signal_type} {', '.join(inputs)}; wire {signal_type} {', '.join(outputs)};",
        f"circuit subject (clock, reset, {', '.join(inputs + outputs)});",
        "initial begin",
        *ticks,
        "reset = 1; #1 clock = 1; #1 clock = 0; reset = 0;",
        *ticks,
        "end endmodule",
    ]
    (directory / "bench.v").write_text("\n".join(lines))
    options = {"cwd": directory, "capture_output": True, "text": True, "timeout": 120}
    command = ["iverilog", f"-g{language}", "-o", "bench", "circuit.v", "bench.v"]
    compilation = subprocess.run(command, check=False, **options)
    assert (compilation.returncode, compilation.stderr) == (0, "")
    output = subprocess.run(["vvp", "bench"], check=True, **options).stdout
    rows = [list(map(int, line.split())) for line in output.splitlines()]
    first_run = rows[: len(rows) // 2]
    assert first_run == rows[len(rows) // 2 :]
    return dict(zip(network.outputs, map(list, zip(*first_run, strict=True)), strict=True))


def assert_icarus_matches_trace(network, stimulus, directory, language="2001"):
    tick_count = len(next(iter(stimulus.values())))
    trace = ns.Simulation(network, stimulus, "events").run(tick_count)
    expected = {name: trace[name].tolist() for name in network.outputs}
    assert simulate_with_icarus(network, stimulus, directory, language) == expected


def make_exhaustive_stimulus(inputs, values=(0, 1)):
    rows = [*product(values, repeat=len(inputs)), [0] * len(inputs)]
    return dict(zip(inputs, map(list, zip(*rows, strict=True)), strict=True))


def build_single_layer(weights, thresholds, **options):
    network = ns.Network()
    inputs = [network.add_input(f"x{index}").name for index in range(len(weights))]
    for index, threshold in enumerate(thresholds):
        for kind, settings in ("y", {}), ("s", {"strict": True}), ("h", {"on_tie": "hold"}):
            network.add_neuron(f"{kind}{index}", threshold, **settings, **options)
            network.connect_many(inputs, f"{kind}{index}", weights)
    return network


@pytest.mark.slow
@requires_icarus
@pytest.mark.parametrize("seed", range(60))
def test_verilog_of_random_hierarchy_matches_exact_reference(seed, tmp_path):
    random = Random(seed)
    table = generate_hierarchy_table(random, allows_sign=seed % 2)
    network = ns.Scenario(**table).network
    if seed % 3:  # also the inputs, and the neurons that are hidden in instances
        network.outputs = random.sample(list(network), len(network) // (seed % 3))
    is_bipolar = any(network[name].activation.name == "sign" for name in network.neurons)
    values = [-1, 0, 1] if is_bipolar else [0, 1]
    stimulus = {name: random.choices(values, k=40) for name in network.inputs}
    reference = expand_to_reference_network(table).simulate(stimulus, 40)
    expected = {name: reference[name] for name in network.outputs}
    assert simulate_with_icarus(network, stimulus, tmp_path) == expected
    assert (tmp_path / "circuit.v").read_text().count("endmodule") > 1


@pytest.mark.slow
@requires_icarus
@pytest.mark.parametrize("seed", range(10))
def test_verilog_of_random_flat_network_with_long_floats_matches_trace(seed, tmp_path):
    random = Random(seed)
    network = ns.Network()
    inputs = [network.add_input(name).name for name in "abc"]
    for index in range(12):
        activation = random.choice(["step", "sign"]) if seed % 2 else "step"
        network.add_neuron(f"n{index}", random.gauss(), activation, window=random.randint(1, 2))
    for _ in range(50):
        source = random.choice(list(network))
        network.connect(
            source, random.choice(network.neurons), random.gauss(), random.randint(1, 3)
        )
    network.outputs = network.neurons
    stimulus = {name: random.choices([0, 1], k=50) for name in inputs}
    assert_icarus_matches_trace(network, stimulus, tmp_path)


@requires_icarus
def test_verilog_at_decimal_tie_fires_as_on_paper(tmp_path):
    network = build_single_layer([0.1, 0.7], [0.8])
    outputs = simulate_with_icarus(network, make_exhaustive_stimulus(network.inputs), tmp_path)
    assert (outputs["y0"], outputs["s0"]) == ([0, 0, 0, 0, 1], [0, 0, 0, 0, 0])


@pytest.mark.slow
@requires_icarus
@pytest.mark.parametrize("activation", ["step", "sign"])
@pytest.mark.parametrize(
    ("weights", "thresholds"),
    [
        ([0.1, 0.2, -0.3], [0, 0.1 + 0.2, 0.3, -0.1, 1e-17]),
        ([1 / 3, 1 / 3, 1 / 3], [1, 2 / 3, 0.6667]),
        ([math.pi, math.e, -math.pi], [math.pi + math.e, 0, math.e + 1e-13, math.e + 1e-9]),
        ([1, 2, -3], [1 + 1e-12, 1 + 1e-9, 2.5, -3, 1e300, -1e300]),
        ([2**49, 1, -(2**49)], [2**49 + 1, 1, 0]),
        ([1e12, -1e12, 0.5], [1, 0.5, 0, 1e12 + 1]),
        ([1e-300, 3e-300, 1], [4e-300, 1, 5e-324]),
    ],
)
def test_verilog_near_ties_matches_trace(weights, thresholds, activation, tmp_path):
    network = build_single_layer(weights, thresholds, activation=activation)
    values = (-1, 0, 1) if activation == "sign" else (0, 1)
    assert_icarus_matches_trace(network, make_exhaustive_stimulus(network.inputs, values), tmp_path)


@pytest.mark.slow
@requires_icarus
@pytest.mark.parametrize("language", ["2001", "2012"])
def test_verilog_keywords_unicode_and_colliding_names_stay_distinct(language, tmp_path):
    keywords = {
        word
        for lexer in (VerilogLexer, SystemVerilogLexer)
        for rule in lexer.tokens["root"]
        if isinstance(rule[0], words)
        for word in rule[0].words
    }
    assert len(keywords) > 200
    awkward_names = ["clk", "rst", "a b", "a_b", "a-b", "é", "e", "e_past1", "e_potential"]
    awkward_names += ["x\nendmodule", "*/ `define", "or_", "\u0301", "L" * 300, "L" * 301, "wreal"]
    network = ns.Network()
    previous = network.add_input("input wire").name
    for name in [*EDGE_CASE_NAMES, *awkward_names, *sorted(keywords)]:
        network.add_neuron(name, 0, initial=int(len(network) % 3 == 0))
        network.connect(previous, name, weight=-1, delay=1 + len(network) % 2)
        previous = name
    network.outputs = network.neurons
    assert_icarus_matches_trace(network, {"input wire": [1, 0, 0, 1, 1, 0]}, tmp_path, language)
    text = (tmp_path / "circuit.v").read_text("ascii")
    assert re.search(r"output reg a_b = 1'b.,\n", text)
    assert '// "a b"' in text


@requires_icarus
def test_verilog_title_and_component_names_stay_comments_and_identifiers(tmp_path):
    names = ["module", "circuit", "half adder", "half-adder"]
    scenario = ns.Scenario(
        title="x\nmodule broken /* synthesis translate_off */ \\",
        inputs=["p"],
        components={name: {"scenario": "xor"} for name in names},
        instances={name: {"component": name, "from": {"a": "p", "b": 0}} for name in names},
    )
    outputs = simulate_with_icarus(scenario, {"p": [1, 0, 0, 0]}, tmp_path)
    assert list(outputs.values()) == [[0, 0, 1, 0]] * 4
    assert "/*" not in (tmp_path / "circuit.v").read_text()


@requires_icarus
def test_verilog_of_edited_instance_is_flat_and_has_the_edit(tmp_path):
    network = ns.load(ADDER_PATH).network
    network["bit0_sum"].threshold = 0
    assert_icarus_matches_trace(network, make_exhaustive_stimulus(network.inputs), tmp_path)
    assert (tmp_path / "circuit.v").read_text().count("endmodule") == 1


@requires_icarus
def test_verilog_of_scenario_with_negative_stimulus_has_signed_inputs(tmp_path):
    neurons = {"y": {"threshold": 1, "from": {"a": -1}}}
    scenario = ns.Scenario(inputs=["a"], neurons=neurons, stimulus={"a": [-1]})
    assert simulate_with_icarus(scenario, {"a": [-1, 1, 0]}, tmp_path) == {"y": [0, 1, 0]}


def test_export_command_writes_one_module_for_each_component(cli):
    assert cli("export", ADDER_PATH, "-o", "adder.v").exit_code == 0
    assert re.findall(r"^module (\w+)", Path("adder.v").read_text(), re.M) == [
        "half",
        "full",
        "adder",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"neurons.y.activation": "sigmoid"}, "'y' has the activation sigmoid"),
        ({"neurons.y.initial": 0.5}, "'y' has initial = 0.5"),
        ({"neurons.y.from.a": 1e16}, "the weights into 'y'"),
        ({"update": "random"}, 'update = "random"'),
        ({"stimulus.a": [0.5]}, "an input takes the value 0.5"),
        ({"neurons.y.window": 100_000, "neurons.y.from.a": [1] * 30}, "the limit is 2,000,000"),
    ],
)
def test_verilog_of_inexpressible_network_is_refused_by_name(settings, message, tmp_path):
    scenario = ns.Scenario(inputs=["a"], neurons={"y": {"threshold": 1}}).with_settings(settings)
    with pytest.raises(ValueError, match=re.escape(message)):
        ns.save(scenario, tmp_path / "circuit.v")
    assert not (tmp_path / "circuit.v").exists()


def test_export_command_refuses_network_trained_on_measurements(cli):
    assert "an input takes the value" in cli("export", "blobs", "-o", "blobs.v").output
