"""Proofs about networks with too many inputs to enumerate."""

import random
from itertools import product

import pytest
from circuits import list_bit_names, make_adder_table
from factories import build_single_neuron

import neurosim as ns
from neurosim import limits
from neurosim.analysis.verification import proof
from neurosim.analysis.verification.row_claims import LogicClaim
from neurosim.logic.assumption import Assumption
from neurosim.logic.parser import parse_formula

WIDE_AND = " and ".join(f"x{index + 1}" for index in range(30))


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("neurosim.analysis.verification.rows.SAMPLE_SIZE", 64)


def run_only_check(network=None, **keys):
    (check,) = ns.Scenario(network, **keys).run("events").checks
    return check


def generate_threshold_network(rng):
    """Weights and thresholds are multiples of one decimal step, so that ties are frequent."""
    network = ns.Network()
    for name in "abcde":
        network.add_input(name)
    for index in range(5):
        step = rng.choice([1, 0.1, 0.07, 0.25])
        sources = list(network)
        name = f"n{index}"
        activation = rng.choice(["step", "step", "sign"])
        options = {"strict": rng.random() < 0.3, "window": rng.choice([1, 1, 2])}
        network.add_neuron(name, step * rng.randint(-3, 5), activation, **options)
        for source in rng.choices(sources, k=rng.randint(0, 6)):
            network.connect(source, name, step * rng.randint(-4, 6), rng.randint(1, 2))
        if rng.random() < 0.3:
            network.connect(rng.choice(sources), name, veto=True)
    network.outputs = network.neurons
    return network


@pytest.mark.slow
@pytest.mark.parametrize("off", [0, -1])
def test_prove_row_claims_seeded_random_networks_agree_with_enumeration(off):
    rng = random.Random(off)
    rows = list(product([False, True], repeat=5))
    products = [
        " ".join(name if bit else f"{name}'" for name, bit in zip("abcde", row, strict=True))
        for row in rows
    ]
    for _ in range(25):
        network = generate_threshold_network(rng)
        table = network.truth_table("events", off)
        claims = {}
        expected = {}
        for name in network.neurons:
            column = (table[name] > 0).tolist()
            flipped_rows = sorted(rng.sample(range(32), 2))
            for key, flips in (f"{name} right", []), (f"{name} wrong", flipped_rows):
                terms = [term for row, term in enumerate(products) if column[row] != (row in flips)]
                claims[key] = LogicClaim(name, parse_formula(" + ".join(["0", *terms]), "abcde"))
                expected[key] = list(rows[flips[0]]) if flips else None
        assume = Assumption.from_text(None, network.inputs)
        results = proof.prove_row_claims(network.snapshot(), claims, off, assume)
        assert results.counterexamples == expected


@pytest.mark.parametrize("width", [32, 70])
def test_expect_value_wide_adder_is_proved(width):
    check = run_only_check(**make_adder_table(width))
    assert (check.passed, check.exhaustive) == (True, True)
    assert check.detail == f"a + b, on all 2**{2 * width} rows, by a proof"


def test_expect_value_carry_wrong_in_one_row_of_2_to_the_64_is_found():
    table = make_adder_table(32)
    a, b = 0xDEADBEEF, 0x8BADF00D
    bits = f"{a:032b}{b:032b}"
    weights = {
        name: 1 if bit == "1" else -1 for name, bit in zip(table["inputs"], bits, strict=True)
    }
    table["neurons"]["fault"] = {"threshold": bits.count("1"), "from": weights}
    table["neurons"]["c32"]["veto"] = ["fault"]
    check = run_only_check(**table)
    assert check.detail.startswith(f"a = {a}, b = {b}: expected {a + b}, got ")
    assert (check.passed, check.expected) == (False, a + b)
    assert check.actual < 2**32


def test_expect_value_wrong_carry_above_64_bits_gives_exact_numbers():
    table = make_adder_table(70)
    table["neurons"]["c67"]["threshold"] = 3
    check = run_only_check(**table)
    # The first wrong row has the smallest a, and so needs a carry from bit 0 to bit 66.
    assert check.detail.startswith(f"a = 1, b = {2**67 - 1}: expected {2**67}, got {2**66} ")
    assert check.witness.node == "s66"


def test_expect_value_comparator_with_binary_weights_is_proved():
    buses = {name: list_bit_names(name, 40) for name in "ab"}
    weights = {f"a{position}": 2**position for position in range(40)}
    weights |= {f"b{position}": -(2**position) for position in range(40)}
    keys = {"inputs": buses["a"] + buses["b"], "buses": buses}
    keys["neurons"] = {"y": {"threshold": 1, "from": weights}}
    assert run_only_check(**keys, expect={"value": {"y": "a > b"}}).passed
    check = run_only_check(**keys, expect={"value": {"y": "a >= b"}})
    assert check.detail == "a = 0, b = 0: expected 1, got 0"


def test_expect_logic_wide_formula_is_proved_under_its_assumption():
    network = build_single_neuron([0] + [0.1] * 29, 2.9)
    check = run_only_check(network, expect={"logic": {"y": WIDE_AND}, "assume": "x1"})
    assert check.passed and check.detail.endswith("on all rows where x1, by a proof")
    check = run_only_check(network, expect={"logic": {"y": WIDE_AND}})
    assert list(check.witness.stimulus.values()) == [0] + [1] * 29


@pytest.mark.usefixtures("small_sample")
def test_expect_unfinished_proof_never_passes(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PROOF_NODES", 100)
    network = build_single_neuron([1] * 30, 30)
    expect = {"logic": {"y": WIDE_AND}, "value": {"y": WIDE_AND}}
    for check in ns.Scenario(network, expect=expect).run("events").checks:
        assert (check.passed, check.exhaustive) == (False, False)
        assert "not proved" in check.detail and "limit of 100 diagram nodes" in check.detail


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize(
    ("network", "reason"),
    [
        (build_single_neuron([1] * 30, 29.5, activation="sigmoid"), "'y' is sigmoid"),
        (build_single_neuron([1 / 3] * 30, 10), "'y' have too many digits"),
    ],
)
def test_expect_value_network_without_model_is_refused_by_name(network, reason):
    (check,) = ns.Scenario(network, expect={"value": {"y": WIDE_AND}}).run("events").checks
    assert not check.passed
    assert reason in check.detail


@pytest.mark.usefixtures("small_sample")
def test_expect_value_custom_synapse_is_refused_by_name():
    class DoublingSynapse(ns.Synapse):
        def carry(self, value):
            return 2 * self.weight * value

    network = build_single_neuron([1] * 30, 30)
    network.connect("x1", "y", 0, type=DoublingSynapse)
    check = run_only_check(network, expect={"value": {"y": WIDE_AND}})
    assert not check.passed
    assert "overrides carry" in check.detail


@pytest.mark.usefixtures("small_sample")
def test_expect_value_without_prover_does_not_pass(monkeypatch):
    monkeypatch.setattr(proof, "find_spec", lambda name: None)
    (check,) = ns.Scenario(**make_adder_table(16)).run("events").checks
    assert not check.passed
    assert "the prover is not available here" in check.detail


@pytest.mark.slow
def test_expect_logic_c499_equals_c1355(public_data):
    first, second = (
        ns.load(public_data / "circuits" / f"{name}.bench").network for name in ("c499", "c1355")
    )
    network = first.copy()
    names = network.include(second, "copy", dict(zip(second.inputs, first.inputs, strict=True)))
    for index, (left, right) in enumerate(zip(first.outputs, second.outputs, strict=True)):
        network.add_neuron(f"above{index}", 1)
        network.connect_many([left, names[right]], f"above{index}", [1, -1])
        network.add_neuron(f"below{index}", 1)
        network.connect_many([left, names[right]], f"below{index}", [-1, 1])
    network.add_neuron("differs", 1)
    network.connect_many([name for name in network if name[:5] in ("above", "below")], "differs")
    check = run_only_check(network, expect={"logic": {"differs": "0"}})
    assert check.detail == "0, on all 2**41 rows, by a proof"
