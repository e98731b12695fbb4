"""Associative memory in scenario files: `[memory]`, `initial`, `recall`, reports and sweeps."""

import json
import tomllib
from pathlib import Path

import pytest

import neurosim as ns
from neurosim.io.format_version import find_scenario_format_version

MEMORY = '[memory]\npatterns = ["+++--", "+-++-"]\n'


def load_text(text):
    return ns.Scenario.from_table(tomllib.loads(text))


@pytest.mark.parametrize(
    ("case", "passed", "detail"),
    [
        ('initial = "-++--"\nrecall = 1', True, "recalled pattern 1, settled at tick 1"),
        ('initial = "-++--"\nrecall = "+++--"', True, "recalled pattern 1"),
        ('initial = "---++"\nrecall = "inverse of 1"', True, "the inverse of pattern 1"),
        ('initial = "-++--"\nrecall = "2"', False, "expected '2', got: recalled pattern 1"),
        ('initial = "-++--"\nrecall = "spurious"', False, "expected 'spurious'"),
        ('initial = "-++--"\nrecall = "not settled"\nticks = 1', True, "after 0 ticks"),
        ("initial = 1\nrecall = 2\nmin_overlap = 0.2", True, "overlap 0.2"),
        ("initial = 1\nrecall = 2\nmin_overlap = 0.3", False, "at least 0.3 with '2'"),
        ('initial = "-++--"\ntrace.n1 = "01..."', True, "for ever"),
        ('initial = "++++-"\ntrace.n2 = "1..."', False, "tick 2: expected 1, got 0"),
    ],
)
def test_case_expectation_gives_expected_check(case, passed, detail):
    report = load_text(f"{MEMORY}[[case]]\n{case}").run("events")
    (check,) = report.checks
    assert check.passed == passed
    assert detail in check.detail
    assert detail in " ".join(str(report).split())


def test_failed_trace_is_explained_from_initial_state():
    report = load_text(f'initial = "-++--"\n{MEMORY}[expect.trace]\nn1 = "00"').run("events")
    assert str(report.explain(report.checks[0])).endswith("= 4 ≥ 0: fires")


def test_constant_trace_claim_waits_for_every_update():
    neurons = {f"n{index}": {"threshold": 1} for index in range(30)} | {"last": {"threshold": 0}}
    expect = {"trace": {"last": "0..."}}
    report = ns.Scenario(update="sequential", neurons=neurons, expect=expect).run("events")
    assert report.checks[0].detail.startswith("tick 31: expected 0, got 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[memory]\npatterns = ["++", "+"]', "memory.patterns: all patterns must have one size"),
        (f'update = "asynchronous"\n{MEMORY}', 'update: must be .* "sequential" or "random"'),
        ('[memory.patterns]\nT = ["###", ".#."]', "write each pattern as one string"),
        ("[memory]\nrandom_patterns = 3", "both random_patterns and size"),
        (f"{MEMORY}size = 5", "memory.size: applies to random patterns"),
        ("[memory]\nrandom_patterns = 3\nsize = 100000", "memory.size: .* at most 20,000,000"),
        ("[memory]\nrandom_patterns = 10000000\nsize = 100", "at most 20,000,000"),
        (f'{MEMORY}update = "random"', "memory.update: .* top of the file"),
        ('[memory.patterns]\nA = "++"\ninitial = "+-"', "would be the name of a pattern"),
        (f'inputs = ["a"]\n{MEMORY}', "inputs: .* has no inputs"),
        (f'{MEMORY}[[case]]\ninitial = "++"', "case.1.initial: the pattern has 2 values"),
        (f"{MEMORY}[[case]]\ninitial = 3", "name a stored pattern: '1', '2'"),
        (f"{MEMORY}[[case]]\ninitial = {{ pattern = 1, nois = 0.1 }}", "did you mean 'noise'"),
        (f"{MEMORY}[[case]]\ninitial = {{ pattern = 1, noise = 10 }}", "initial.noise: must be"),
        (f"{MEMORY}[[case]]\nnoise = 0.1", "write initial = "),
        (f"{MEMORY}[[case]]\nmin_overlap = 0.9", "case.1.min_overlap: there is nothing to check"),
        (f'{MEMORY}[expect]\nrecall = "++???"', "expect.recall: .* unknown value"),
        (f"{MEMORY}[neurons.a]\nthreshold = 0", "each pattern has 5 values, but the network has 1"),
        ('[neurons.a]\nthreshold = 0\n[expect]\nrecall = "spurious"', "requires the stored"),
    ],
)
def test_invalid_memory_keys_raise(text, message):
    with pytest.raises(ns.NeurosimError, match=message):
        load_text(text).run("events")


def test_run_json_has_energy_and_recall(cli):
    Path("memory.toml").write_text(f'initial = "-++--"\n{MEMORY}[[case]]\ninitial = 2')
    record = json.loads(cli("run", "memory.toml", "--json").stdout)
    assert record["energy"] == [0, -8, -8, -8, -8, -8, -8]
    assert record["recall"] == {
        "outcome": "stored",
        "pattern": "1",
        "settled_tick": 1,
        "cue": "-++--",
        "state": "+++--",
        "nearest": "1",
        "overlap": 1,
    }
    assert record["cases"][0]["recall"]["pattern"] == "2"
    assert record["memory"]["2"] == {"state": "+-++-", "stable": True, "energy": -8}


def test_written_symmetric_network_reports_energy():
    report = load_text("""
        update = "sequential"
        on_tie = "hold"
        initial = "10"
        [neurons]
        a = { threshold = 1, from = { b = 3 } }
        b = { threshold = 1, from = { a = 3 } }
    """).run("events")
    (recall,) = report.recalls
    assert recall.energy.tolist()[:2] == [1, 0]
    assert "settled at tick 1 in --" in str(report)


def test_save_scenario_keeps_memory_compact_until_edited(tmp_path):
    scenario = load_text(f'initial = "-++--"\n{MEMORY}')
    ns.save(scenario, tmp_path / "compact.toml")
    assert tomllib.loads((tmp_path / "compact.toml").read_text()) == {"format": 2} | scenario.table
    scenario.network["n1"].threshold = 9
    ns.save(scenario, tmp_path / "edited.toml")
    assert ns.load(tmp_path / "edited.toml").run("events").recalls[0].format_state()[0] == "-"


@pytest.mark.parametrize(
    "text", [MEMORY, 'initial = "+"', '[[case]]\nrecall = "+"', 'update = "random"']
)
def test_memory_keys_are_format_2(text):
    assert find_scenario_format_version(tomllib.loads(text)) == 2


def test_saved_sample_passes():
    report = ns.load(Path(__file__).parents[1] / "saved" / "format-2-memory.toml").run("events")
    assert [check.passed for check in report.checks] == [True, True]


def test_step_starts_from_initial_state(cli):
    output = cli("step", "hopfield", input="goto 3\nwhy r1c3\nwhy r1c4\n").stdout
    assert "r1c4 at tick 3: not updated at this tick, so still 1" in output


@pytest.mark.slow
def test_run_plot_draws_energy_of_each_case(cli):
    cli("run", "hopfield", "--plot", "plots")
    assert len(list(Path("plots").glob("*energy*.png"))) == 3


@pytest.mark.slow
def test_sweep_recall_fails_beyond_capacity():
    pytest.importorskip("numba")
    grid = {"memory.random_patterns": [50, 125]}  # 0.10 and 0.25 of the neurons
    below, above = ns.Sweep("capacity", 10, grid).run().summary()
    assert below.shares["passed"] >= 0.9
    assert above.shares["passed"] <= 0.1
    assert len(set(above.values["overlap"])) > 5  # each seed has other patterns
    assert above.spreads["overlap"].median < 0.6


LATCH = 'inputs = ["a"]\nneurons.y = { threshold = 1, from = ["y"], veto = ["a"] }\n'


@pytest.mark.parametrize("expectation", ['logic.y = "0 and a[t-1]"', 'accepts.y = "0*"'])
def test_top_level_initial_with_check_of_every_history_raises_error(expectation):
    with pytest.raises(ns.NeurosimError) as error:
        load_text(f'initial = "1"\n{LATCH}expect.{expectation}').run("events")
    assert error.value.id == "ambiguous_initial_state"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[neurons.y]\nthreshold = 1\nupdate = "random"', "move update to the top of the file,"),
        (MEMORY + '[[case]]\non_tie = "hold"', "move on_tie to the top of the file,"),
        ("initial = { noise = 0.2 }\n" + MEMORY, "initial: a table needs a pattern"),
        (MEMORY + "[[case]]\ninitial.noise = 0.2", "case.1.initial: a table needs a pattern"),
        ("[memory]\nrandom_patterns = 1\nsize = [1, 2, 3]", "or [height, width]"),
    ],
)
def test_misplaced_or_incomplete_memory_key_error_names_correction(text, message):
    with pytest.raises(ns.NeurosimError) as error:
        load_text(text)
    assert message in str(error.value)


def test_memory_after_replacing_neuron_is_none():
    network = ns.build_hopfield_network(["++--"])
    network.remove("n1")
    network.add_neuron("n1", activation="sign")
    assert network.memory is None
