"""Networks in time: the 1943 assumptions, stepping, explaining and intervening."""

import numpy as np
import pytest
import simpy
from factories import build_single_neuron, format_bit_string

import neurosim as ns


def build_relay(delay=1, **options):
    network = build_single_neuron([1], 1, **options)
    network.synapse("a", "y").delay = delay
    return network


def simulate_bits(network, stimulus, engine, ticks=8):
    return format_bit_string(ns.Simulation(network, stimulus, engine).run(ticks)["y"])


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("101", "01010"),
        ("01...", "00111"),
        (1, "01111"),
        ([2, 0.5], "01000"),
        ([0, 3, "..."], "00111"),
    ],
)
def test_run_with_each_pattern_form_gives_expected_output(engine, pattern, expected):
    assert simulate_bits(build_relay(), {"a": pattern}, engine, 5) == expected


def test_run_with_delay_shifts_output(engine):
    assert simulate_bits(build_relay(delay=3), {"a": "101"}, engine) == "00010100"


def test_output_at_tick_0_is_initial_value(engine):
    assert simulate_bits(build_single_neuron([], 0), {}, engine, 3) == "011"
    assert simulate_bits(build_single_neuron([], 9, initial=1), {}, engine, 3) == "100"


def test_window_after_firing_keeps_its_terms(engine):
    assert simulate_bits(build_single_neuron([1], 2, window=3), {"a": "11"}, engine) == "00110000"


def test_veto_with_window_suppresses_only_its_tick(engine):
    network = build_single_neuron([1e6, 0], 1, window=2)
    network.connect("b", "y", veto=True)
    assert simulate_bits(network, {"a": "1", "b": "1"}, engine, 4) == "0010"


def test_refractory_period_after_initial_firing_applies(engine):
    assert simulate_bits(build_relay(refractory=2), {"a": 1}, engine) == "01001001"
    assert simulate_bits(build_relay(refractory=2, initial=1), {"a": 1}, engine) == "10010010"


def test_trace_with_ternary_values_is_int8_and_otherwise_exact(engine):
    assert ns.Simulation(build_relay(), {"a": [1, -1]}, engine).run(3)["y"].dtype == np.int8
    assert ns.Simulation(build_relay(), {"a": [1, 300]}, engine).run(3)["a"].tolist() == [1, 300, 0]


def test_run_without_ticks_ends_when_stimulus_has_passed(engine):
    assert (
        format_bit_string(ns.Simulation(build_relay(delay=3), {"a": "11"}, engine).run()["y"])
        == "00011"
    )


def test_signal_in_flight_during_edit_keeps_weight_and_delay(engine):
    network = build_relay(delay=4)
    simulation = ns.Simulation(network, {"a": "1001"}, engine)
    simulation.run(2)
    synapse = network.synapse("a", "y")
    synapse.weight = 0.5
    synapse.delay = 2
    network["y"].threshold = 0.75
    assert format_bit_string(simulation.run(6)["y"]) == "00001000"


def test_window_increased_during_run_includes_past_arrivals(engine):
    network = build_single_neuron([1], 2)
    simulation = ns.Simulation(network, {"a": "101"}, engine)
    simulation.run(4)
    network["y"].window = 4
    assert format_bit_string(simulation.run(2)["y"]) == "000010"


def test_back_then_step_replays_history(engine):
    simulation = ns.Simulation(build_relay(), {"a": "101"}, engine)
    full_trace = simulation.run(4)
    assert simulation.back() == {"a": 1, "y": 0}
    assert (simulation.tick, simulation.trace.ticks) == (2, 3)
    assert simulation.step() == {"a": 0, "y": 1}
    assert simulation.trace == full_trace
    simulation.goto(-1)
    with pytest.raises(ns.NeurosimError, match="nothing to go back to"):
        simulation.back()


def test_edit_after_goto_discards_later_ticks(engine):
    network = build_relay()
    simulation = ns.Simulation(network, {"a": 1}, engine)
    old_trace = simulation.run(6)
    simulation.goto(1)
    network.synapse("a", "y").weight = 0
    assert format_bit_string(simulation.run(4)["y"]) == "011000"
    assert format_bit_string(old_trace["y"]) == "011111"


def test_until_after_set_input_stops_at_firing():
    simulation = ns.Simulation(build_relay(delay=2))
    assert not simulation.until("y", limit=3)
    simulation.set_input("a", "01")
    assert simulation.until("y")
    assert simulation.tick == 6
    simulation.goto(4)
    assert [(signal.source, signal.arrives) for signal in simulation.in_flight] == [("a", 6)]
    simulation.goto(0)
    simulation.network["y"].threshold = 0.5
    assert not simulation.run(9)["a"].any()


def test_explain_with_depth_lists_each_cause_once(engine):
    simulation = ns.Simulation(ns.load("xor").network, {"a": 1, "b": 1}, engine)
    simulation.run(3)
    assert str(simulation.explain("xor")) == "xor at tick 2: 1×1 (or) + 1×0 (nand) = 1 < 2: silent"
    assert str(simulation.explain("xor", depth=None)).splitlines()[1:] == [
        "  or at tick 1: 1×1 (a) + 1×1 (b) = 2 ≥ 1: fires",
        "    a at tick 0: input, 1",
        "    b at tick 0: input, 1",
        "  nand at tick 1: -1×1 (a) - 1×1 (b) = -2 < -1: silent",
    ]


def test_explain_suppressed_neuron_names_cause():
    network = build_single_neuron([1, 0], 1, refractory=1)
    network.disconnect("b", "y")
    network.connect("b", "y", veto=True)
    simulation = ns.Simulation(network, {"a": 1, "b": "001"})
    simulation.goto(2)
    assert simulation.explain("y").arithmetic == (
        "1×1 (a) = 1 ≥ 1, but refractory for 1 tick after firing at tick 1: silent"
    )
    simulation.step()
    assert simulation.explain("y").arithmetic == "1×1 (a) = 1 ≥ 1, but vetoed by b: silent"


@pytest.mark.slow
def test_env_process_acts_before_its_tick_is_computed():
    network = build_relay()
    simulation = ns.Simulation(network, {"a": 1})

    def raise_threshold(env):
        yield env.timeout(3)
        network["y"].threshold = 2

    assert isinstance(simulation.env, simpy.Environment)
    simulation.env.process(raise_threshold(simulation.env))
    simulation.env.run(until=2)
    assert format_bit_string(simulation.run(3)["y"]) == "01100"
    assert simulation.run(50_000).engine == "events"


def test_run_after_structure_edit_raises(engine):
    simulation = ns.Simulation(build_relay(), engine=engine)
    simulation.run(2)
    simulation.network.connect("y", "y")
    with pytest.raises(RuntimeError, match="start a new Simulation"):
        simulation.run(1)


def test_run_with_overflow_keeps_earlier_ticks(engine):
    network = build_single_neuron([], activation="linear", initial=1)
    network.connect("y", "y", 1e100)
    simulation = ns.Simulation(network, engine=engine)
    with pytest.raises(OverflowError, match="the sum at 'y'"):
        simulation.run(10)
    assert simulation.trace["y"] == pytest.approx([1, 1e100, 1e200, 1e300])


@pytest.mark.parametrize(
    ("stimulus", "ticks", "message"),
    [
        ({"A": 1}, 1, "no input 'A'; did you mean 'a'?"),
        ({"y": 1}, 1, "no input 'y'"),
        ({"a": "102"}, 1, "a: '102' is not bits"),
        ({"a": [1, np.nan]}, 1, "value 2 holds a missing"),
        ({}, -1, "ticks: must be an integer"),
        ({}, 10**12, "ticks: must be an integer from 0 to 100,000,000"),
    ],
)
def test_run_with_invalid_arguments_raises(engine, stimulus, ticks, message):
    with pytest.raises(ns.NeurosimError) as error:
        ns.Simulation(build_relay(), stimulus, engine).run(ticks)
    assert message in str(error.value)


def test_refractory_period_after_activation_edit_uses_old_midpoint(engine):
    network = build_relay(activation="sigmoid", refractory=2)
    simulation = ns.Simulation(network, {"a": "01"}, engine)
    simulation.run(2)  # 0.27 at tick 1, which is off for a sigmoid
    network["y"].activation = "step"
    assert simulation.run(1)["y"][-1] == 1


def test_env_after_goto_is_at_next_tick():
    simulation = ns.Simulation(build_relay())
    simulation.run(5)
    simulation.goto(1)
    assert simulation.env.now == 2


def test_edit_before_goto_keeps_recorded_ticks(engine):
    network = build_relay()
    simulation = ns.Simulation(network, {"a": 1}, engine)
    simulation.run(4)
    network["y"].threshold = 2
    simulation.goto(0)
    assert format_bit_string(simulation.run(4)["y"]) == "01110"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weight", "synapse_count", "delay"),
    [(127, 1, 1), (128, 1, 1), (127, 258, 1), (127, 259, 1), (1, 1, 700)],
)
def test_compiled_run_at_integer_type_limits_is_exact(weight, synapse_count, delay):
    network = ns.Network()
    for index in range(100):
        network.add_input(f"x{index}")
    for name, threshold in (
        ("reached", weight * synapse_count),
        ("missed", weight * synapse_count + 1),
    ):
        network.add_neuron(name, threshold)
        network.connect_many(["x0"] * synapse_count, name, weight, delay)
    trace = ns.Simulation(network, {"x0": [1, 0]}, "compiled").run(delay + 2)
    assert trace["reached"].tolist() == [0] * delay + [1, 0]
    assert not trace["missed"].any()


def test_trace_longer_than_line_prints_aligned_tables_and_omitted_count():
    trace = ns.Simulation(build_relay(), {"a": "101"}, "events").run(130)
    first_table, *_, footer = str(trace).split("\n\n")
    assert [line[:15] for line in first_table.splitlines()] == [
        "tick │  0  1  2",
        "─────┼─────────",
        "a    │  1  ·  1",
        "y    │  ·  1  ·",
    ]
    assert max(map(len, str(trace).splitlines())) <= 100
    assert footer == "… and 10 more ticks"
