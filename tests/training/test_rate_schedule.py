"""`learning_rate_from_epoch`."""

import pytest
from factories import ROWS, XOR

import neurosim as ns

# One weight learns the target 0.5 from the input 1, so an epoch multiplies its error by 1 - rate.
OPTIONS = {"activation": "linear", "learn_threshold": False, "learning_rate": 0.5, "epochs": 5}
RATES = {3: 0.1, 5: 0.25}
EXPECTED_WEIGHT = 0.5 - 0.5 * (0.5 * 0.5 * 0.9 * 0.9 * 0.75)


def test_train_with_schedule_uses_each_rate_from_its_epoch(engine):
    result = ns.train([[1]], [0.5], learning_rate_from_epoch=RATES, engine=engine, **OPTIONS)
    assert result.kept_parameters[0] == pytest.approx(EXPECTED_WEIGHT)
    rates = [step.get_weight_updates("y")[0].rate for step in result.steps()]
    assert rates == [0.5, 0.5, 0.1, 0.1, 0.25]


def build_training():
    options = OPTIONS | {"learning_rate_from_epoch": RATES}
    return ns.Scenario(data={"rows": [[1, 0.5]]}, train=options).setup.create_training("events")


def test_back_across_rate_change_restores_earlier_rate():
    training = build_training()
    training.goto(4)
    training.goto(1)
    assert training.learning_rate == 0.5
    assert training.run().kept_parameters[0] == pytest.approx(EXPECTED_WEIGHT)


def test_learning_rate_assignment_lasts_until_next_scheduled_change():
    training = build_training()
    training.run_until_epoch(3)
    training.learning_rate = 0.2
    assert [training.step().get_weight_updates("y")[0].rate for _ in range(2)] == [0.2, 0.25]


def test_partial_fit_counts_epochs_across_calls():
    model = ns.Perceptron(1, rule="hebb", activation="sign", learning_rate_from_epoch={2: 10})
    for _ in range(3):
        model.partial_fit([[1]], [1], classes=[0, 1])
    assert model.coef_.tolist() == [[21]]


@pytest.mark.parametrize(
    ("rates", "message"), [({0: 1}, "each key must be an epoch"), ({2: 0}, "must be above 0")]
)
def test_train_invalid_schedule_raises_error(rates, message):
    with pytest.raises(ns.NeurosimError, match=f"learning_rate_from_epoch.*{message}"):
        ns.train(ROWS, XOR, learning_rate_from_epoch=rates)
