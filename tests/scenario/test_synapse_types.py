"""The key `type` of a synapse: in scenarios, saved files, reports, grading and the page."""

import json
from pathlib import Path

import pytest

import neurosim as ns
from neurosim.editor.records.serialization import SizeBudget
from neurosim.editor.replay_page import build_read_only_tab

SAVED_PATH = Path(__file__).parents[1] / "saved" / "format-2-synapses.toml"
PAIR = 'inputs = ["a"]\n[neurons.y]\nthreshold = 1\nfrom.a = {{ {} }}\n'


def test_saved_file_with_each_type_learns_weights_computed_by_hand():
    trace = ns.load(SAVED_PATH).run().trace
    assert trace["y"].tolist() == [0, 1, 1, 0]
    assert trace.get_weights("a", "y", 0).tolist() == [0, 0.5, 0.625, 0.3125]
    assert trace.get_weights("a", "y", 1).tolist() == [0, 0, 0.5, 0.5]
    assert trace.get_weights("b", "y").tolist() == [1, 1.25, 1.5, 1.5]


@pytest.mark.parametrize("suffix", [".toml", ".json", ".graphml"])
def test_save_during_run_keeps_types_parameters_and_traces(tmp_path, suffix):
    network = ns.load(SAVED_PATH).network
    network.synapse("b", "y").trace_decay = 0.25
    network.connect("a", "y", 3)
    ns.Simulation(network, {"a": "11", "b": "11"}).run(3)
    path = tmp_path / f"learned{suffix}"
    ns.save(network, path)
    loaded = ns.load(path).network
    assert list(map(dict, loaded.synapses)) == list(map(dict, network.synapses))
    assert loaded.synapse("b", "y").pre_trace == 1.3125
    assert not loaded.notes
    assert any(text in path.read_text() for text in ("format = 2", '"format": 2', 'format">2<'))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('type = "heb"', "from.a.type: unknown value 'heb'; did you mean 'hebb'"),
        ("learning_rate = 1", 'from.a.learning_rate: only a synapse that learns .* type = "hebb"'),
        ("wieght = 1", "from.a.wieght: unknown key; did you mean 'weight'"),
        ('type = "oja", trace_decay = 1', "from.a.trace_decay: no OjaSynapse parameter"),
        ('type = "hebb", decay = "1"', "from.a.decay: must be a number"),
        ('type = "stdp", pre_trace = [1]', "from.a.pre_trace: must be a number"),
        ('type = "hebb", max_weight = 0.5', "from.a: weight must be from min_weight"),
    ],
)
def test_scenario_with_invalid_synapse_option_names_key(tmp_path, options, message):
    path = tmp_path / "pair.toml"
    path.write_text(PAIR.format(options))
    with pytest.raises(ns.NeurosimError, match=message):
        ns.load(path)


def test_each_case_starts_from_written_weights():
    case = {"stimulus": {"bell": "11", "food": "11"}}
    scenario = ns.load("conditioning", {"case": [case | {"title": "1"}, case | {"title": "2"}]})
    for run in scenario.run().runs[1:]:
        assert run.trace.get_weights("bell", "salivate").tolist() == [0, 0.25, 0.5]
    assert scenario.network.synapse("bell", "salivate").weight == 0


def test_run_and_step_commands_show_weight_changes(cli):
    assert "N1 → N3 │ 0 2 2" in cli("run", "alterable-synapse").stdout
    (entry,) = json.loads(cli("run", "alterable-synapse", "--json").stdout)["weights"]
    assert entry == {"source": "N1", "target": "N3", "final": 2, "by_tick": [0, 0, 0] + [2] * 5}
    stdout = cli("step", "conditioning", input="goto 5\nback\nset bell salivate 1\nnext\n").stdout
    assert "w(bell → salivate) = 0.25 + 0.25×1×1 = 0.5" in stdout
    assert "w(bell → salivate) = 1 + 0.25×1×1 = 1.25, limited to 1" in stdout


@pytest.mark.slow
def test_check_of_submission_that_learns_runs_it_within_budget(cli):
    Path("spec.toml").write_text(
        'inputs = ["N1", "N2"]\n[stimulus]\nN1 = "1010100"\nN2 = "0010000"\n'
        '[expect.trace]\nN3 = "0001010"\n'
    )
    ns.save(ns.load("alterable-synapse").network, "learns.toml")
    assert cli("check", "spec.toml", "learns.toml").exit_code == 0

    large = ns.load("alterable-synapse").network
    large.connect_many(["N1"] * 5000, "N3", 0, type="stdp")
    ns.save(large, "large.toml")
    Path("spec.toml").write_text(
        f'inputs = ["N1", "N2"]\n[stimulus]\nN1 = "1"\n[expect.trace]\nN3 = "{"0" * 50_000}"\n'
    )
    assert "exceeds the work budget" in cli("check", "spec.toml", "large.toml").output


def get_first_run(subject):
    (stage,) = build_read_only_tab(subject, None, SizeBudget(), None)["record"]["stages"]
    return stage, stage["runs"][0]


def test_page_record_has_weight_labels_changes_and_curve_for_each_tick():
    stage, run = get_first_run(ns.load("conditioning"))
    expected = [0, 0, 0, 0.25, 0.25, 0.5, 0.5, 0.75, 0.75, 0.75, 0.75, 1, 1, 1]
    assert run["weightCurves"] == [{"label": "bell → salivate", "weights": expected}]
    assert [tick["labels"]["weights"][0] for tick in run["ticks"]] == list(map(str, expected))
    (spans,) = stage["explanations"][run["ticks"][5]["explanationIndices"][-1]]["weightChanges"]
    assert "".join(text for text, *_ in spans) == "w(bell → salivate) = 0.25 + 0.25×1×1 = 0.5"


def test_view_of_simulation_replays_its_inputs_and_edits_up_to_current_tick():
    network = ns.load("and").network
    simulation = ns.Simulation(network, {"a": 1})
    with pytest.raises(ns.NeurosimError, match="no tick to show yet"):
        ns.view(simulation)
    simulation.run(2)
    network.synapse("a", "y").weight = 2
    simulation.run(2)
    simulation.set_input("a", 0)
    simulation.run(4)
    simulation.goto(5)
    _, run = get_first_run(simulation)
    assert [tick["on"] for tick in run["ticks"]] == ["100", "100", "100", "101", "001", "000"]
    assert [tick["labels"]["weights"][0] for tick in run["ticks"]] == list("112222")
    assert "the simulation" in ns.view(simulation).html
    assert (simulation.tick, network.synapse("a", "y").weight) == (5, 2)
