"""Synthesis from Boolean algebra, subformulas, don't-cares and state tables with outputs."""

import random
import re
from itertools import accumulate, product

import pytest
import tomli

import neurosim as ns
from neurosim.analysis.synthesis import run_synthesis
from neurosim.scenario.synthesis_export import format_synthesis_scenario

COUNTER_TABLE = "state,0,1,output q\nA,A,B,{}\nB,B,C,{}\nC,C,D,{}\nD,D,A,{}\n"


def compute_column(network, name="y"):
    return "".join(map(str, network.truth_table("events")[name].tolist()))


def run_exported_scenario(synthesis):
    return ns.Scenario.from_table(tomli.loads(format_synthesis_scenario(synthesis))).run("events")


def test_synthesize_product_words_with_inputs_are_split():
    network = ns.synthesize(["s = A'B + AB'", "c = AB"], inputs=["A", "B"])
    assert (compute_column(network, "s"), compute_column(network, "c")) == ("0110", "0001")


def test_synthesize_product_word_in_other_statement_asks_question():
    with pytest.raises(ns.NeurosimError, match="is AB one name"):
        ns.synthesize(["s = A ⊕ B", "c = AB"])


def test_synthesize_subformula_is_not_an_output_and_is_exported():
    synthesis = run_synthesis(["let h1 = a xor b", "s = h1 xor c", "k = a.b + h1.c"])
    assert synthesis.network.outputs == ["s", "k"]
    assert compute_column(synthesis.network, "s") == "01101001"
    assert compute_column(synthesis.network, "k") == "00010111"
    assert run_exported_scenario(synthesis).passed


@pytest.mark.parametrize(
    ("column", "synapse_count"),
    [("0000011111------", 4), ("0101010101------", 1), ("011-", 2)],
    ids=["digit above 4", "odd digit", "or"],
)
def test_synthesize_dont_cares_allow_one_neuron(column, synapse_count):
    network = ns.synthesize(column)
    assert len(network.neurons) == 1
    assert len(network.synapses) <= synapse_count
    assert re.fullmatch(column.replace("-", "."), compute_column(network))


@pytest.mark.slow
@pytest.mark.parametrize("style", ["weighted", "1943"])
def test_synthesize_random_dont_cares_never_cost_neurons(style):
    rng = random.Random(0)
    for _ in range(12):
        column = "1" + "".join(rng.choices("01-", k=15))
        network = ns.synthesize(column, style)
        assert re.fullmatch(column.replace("-", "."), compute_column(network))
        assert len(network.neurons) <= len(ns.synthesize(column.replace("-", "0"), style).neurons)


@pytest.mark.parametrize(
    "text",
    [
        COUNTER_TABLE.format(0, 1, 2, 3),
        COUNTER_TABLE.format("00", "01", "10", "11"),
        COUNTER_TABLE.format(0, 1, "0b10", "0x3"),
        COUNTER_TABLE.replace("output q", "Out: q1,output q0").format("0,0", "0,1", "1,0", "1,1"),
    ],
)
def test_synthesize_state_table_with_outputs_counts_ones(tmp_path, text):
    (path := tmp_path / "counter.csv").write_text(text)
    synthesis = run_synthesis(table=path)
    assert synthesis.network.outputs == ["q1", "q0"]
    for bits in product([0, 1], repeat=5):
        trace = ns.Simulation(synthesis.network, {"x": bits}, "events").run(7)
        counts = (2 * trace["q1"] + trace["q0"])[2:].tolist()
        assert counts == [count % 4 for count in accumulate(bits)]
    assert run_exported_scenario(synthesis).passed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTER_TABLE.format(0, 1, 10, 11), "is 10 binary or decimal?"),
        (COUNTER_TABLE.format(0, 1, "", 3), "line 4: column 'output q': must be 0, 1 or a larger"),
        (COUNTER_TABLE.format(0, 0, 0, 0), "is 0 in every state"),
        (COUNTER_TABLE.replace(" q", "").format(0, 1, 2, 3), "as in output count"),
        (COUNTER_TABLE.replace(" q", " x").format(0, 1, 2, 3), "needs the name 'x'"),
        (COUNTER_TABLE.replace("A,A,B", "A,A B,B").format(0, 1, 2, 3), "one next state"),
        (COUNTER_TABLE.replace("A,A,B", "*A,A,B").format(0, 1, 2, 3), "both outputs and accept"),
        ("state,0,1\nA,A/0,B/0\nB,B/0,A/1\n", "Mealy"),
    ],
)
def test_synthesize_invalid_output_column_names_cause(tmp_path, text, message):
    (path := tmp_path / "counter.csv").write_text(text)
    with pytest.raises(ns.NeurosimError, match=re.escape(message)):
        ns.synthesize(table=path)


@pytest.mark.parametrize(
    ("argument", "is_formula"),
    [("P.Q", True), ("a.b + c.cin", True), ("my table.txt", False), ("tables/t.d", False)],
)
def test_synth_command_dot_separates_factors_or_file_extension(cli, argument, is_formula):
    result = cli("synth", argument)
    assert (result.exit_code == 0) == is_formula
    assert ("no such file" in result.stderr) != is_formula
