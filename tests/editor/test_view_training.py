import json
import re

import pytest

import neurosim as ns

AND_ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def get_training_stage(page):
    boot = re.search(r'id="boot" type="application/json">(.*?)</script>', page.html)[1]
    return json.loads(boot)["scenarios"][0]["record"]["stages"][0]


def create_and_training(activation="step", **options):
    network = ns.Network.from_layers([([[0], [0]], 0, activation)])
    return ns.Training(network, AND_ROWS, [0, 0, 0, 1], order="given", **options)


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["step", "sigmoid"])
@pytest.mark.parametrize("position", [0, 1, 4, 6])
def test_view_unfinished_training_shows_its_rows_and_does_not_advance_it(activation, position):
    training = create_and_training(activation, epochs=9)
    training.goto(position)
    stage = get_training_stage(ns.view(training))
    assert sorted(map(int, stage["frames"])) == list(range(position + 2))
    assert f"paused after {position} row" in json.dumps(stage)
    assert (training.position, training.outcome) == (position, None)
    assert training.run().updates == create_and_training(activation, epochs=9).run().updates


def test_view_finished_training_matches_its_result_and_keeps_averaged_weights():
    training = create_and_training(keep="average")
    result = training.run()
    weights = [synapse.weight for synapse in training.network.synapses]
    assert get_training_stage(ns.view(training)) == get_training_stage(ns.view(result))
    assert [synapse.weight for synapse in training.network.synapses] == weights
