"""Training by epochs on request, changing the rate on the way, and resuming after a stop."""

import numpy as np
import pytest
import tomli

import neurosim as ns
from neurosim.editor import live_training
from neurosim.editor.records.weight_states import compute_weight_state_key
from neurosim.editor.session import EditorSession
from neurosim.training.training_loop import TrainingLoop

XOR = """\
[data]
logic = "a xor b"
[train]
hidden = [3]
momentum = 0.5
epochs = 12
"""


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(live_training, "_TIME_SLICE_SECONDS", 1e6)
    monkeypatch.setattr(
        "neurosim.training.training_loop.select_training_engine", lambda *_: "events"
    )
    monkeypatch.setattr("neurosim.editor.session._PROGRESS_INTERVAL_SECONDS", 0)
    return EditorSession()


@pytest.fixture
def learned_epochs(monkeypatch):
    """The number of each epoch that is learned, apart from replays."""
    epochs = []
    learn_epochs = TrainingLoop._learn_epochs

    def record_and_learn_epochs(loop, *arguments):
        if loop.monitor:
            epochs.append(loop.state.epoch_count + 1)
        learn_epochs(loop, *arguments)

    monkeypatch.setattr(TrainingLoop, "_learn_epochs", record_and_learn_epochs)
    return epochs


def request_epochs(session, text, epoch, max_epoch):
    request = {"action": "train_epochs", "text": text, "epoch": epoch, "maxEpoch": max_epoch}
    return session.handle_request(request)


def set_rate(session, text, epoch, rate):
    edits = [{"op": "set_rate", "epoch": epoch, "rate": rate}]
    return session.handle_request({"action": "edit", "text": text, "edits": edits})["text"]


def show_training(session, text, on_progress=None):
    reply = session.handle_request({"action": "show", "text": text}, on_progress)
    return reply["record"]["stages"][0]


def train_from_start(text, epochs):
    scenario = ns.Scenario(**tomli.loads(text)).with_settings({"train.epochs": epochs})
    return scenario.run("events").training


@pytest.mark.parametrize("epoch", [0, 9, 2])
def test_epochs_request_any_position_gives_weights_of_separate_run(session, epoch):
    request_epochs(session, XOR, 5, 6)
    reply = request_epochs(session, XOR, epoch, epoch + 1)
    expected = train_from_start(XOR, epoch + 1)
    assert reply["frame"]["after"] == compute_weight_state_key(expected.kept_parameters)
    assert (reply["position"], reply["isFinished"]) == (4 * epoch + 4, False)
    assert reply["measurements"]["loss"] == expected.loss[-1]
    assert reply["measurements"]["wrong"] == len(reply["state"]["wrong"]) == expected.wrong


def test_epochs_request_beyond_end_is_finished(session):
    request_epochs(session, XOR, 0, 1)
    reply = request_epochs(session, XOR, 1, 500)
    assert (reply["frame"]["completedEpochs"], reply["isFinished"]) == (12, True)


def test_epochs_request_time_slice_used_up_gives_one_epoch(session, monkeypatch):
    monkeypatch.setattr(live_training, "_TIME_SLICE_SECONDS", 0)
    request_epochs(session, XOR, 0, 500)
    assert request_epochs(session, XOR, 1, 500)["frame"]["completedEpochs"] == 2


def test_epochs_request_without_training_gives_error(session):
    text = 'inputs = ["a"]\nneurons.y = { threshold = 1, from = "a" }'
    assert request_epochs(session, text, 0, 1) == {"error": "this scenario trains nothing"}


@pytest.mark.slow
def test_rate_edit_while_playing_repeats_no_epoch_and_text_reproduces_it(session, learned_epochs):
    request_epochs(session, XOR, 4, 5)
    text = set_rate(session, XOR, 6, 3)
    reply = request_epochs(session, text, 5, 6)
    stage = show_training(session, text)
    assert learned_epochs == list(range(1, 13))
    assert "learning_rate_from_epoch = { 6 = 3 }" in text
    assert "rate 1, then 3 from epoch 6" in stage["conventions"]
    assert reply["frame"]["after"] == compute_weight_state_key(
        train_from_start(text, 6).kept_parameters
    )
    assert stage == show_training(EditorSession(), text)


def test_rate_edit_earlier_epoch_replaces_later_changes(session):
    text = set_rate(session, set_rate(session, XOR, 8, 2), 4, 0.5)
    assert tomli.loads(text)["train"]["learning_rate_from_epoch"] == {"4": 0.5}
    assert set_rate(session, text, 4, 1) == XOR
    assert set_rate(session, text, 1, 2) == XOR + "learning_rate = 2\n"


def test_show_after_stop_repeats_no_epoch(session, learned_epochs):
    def stop_after_seven_epochs(done, total, unit):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        show_training(session, XOR, stop_after_seven_epochs)
    stage = show_training(session, XOR)
    assert learned_epochs == list(range(1, 13))
    assert stage == show_training(EditorSession(), XOR)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new_text", "expected_epochs"),
    [
        (XOR.replace("12", "14"), [12, 13, 14]),
        (XOR.replace("12", "5"), [5]),
        (XOR + "[expect]\naccuracy = 0.1\n", [12]),
        (XOR + "seed = 1\n", list(range(1, 13))),
    ],
)
def test_show_after_edit_learns_only_changed_epochs(
    session, learned_epochs, new_text, expected_epochs
):
    show_training(session, XOR)
    learned_epochs.clear()
    stage = show_training(session, new_text)
    assert learned_epochs == expected_epochs
    assert stage == show_training(EditorSession(), new_text)


def test_epochs_request_with_instance_has_labels_of_displayed_drawing(session):
    text = """\
inputs = ["a", "b"]
[components.pair]
inputs = ["x"]
neurons.first = { from = "x", activation = "tanh" }
neurons.out = { from = "first", activation = "tanh" }
[instances]
p = { component = "pair", from = { x = "a" } }
[neurons]
y = { activation = "sigmoid", from = ["p_out", "b"] }
[data]
logic = "a or b"
[train]
epochs = 2
"""
    stage = show_training(session, text)
    state = request_epochs(session, text, 1, 2)["state"]
    assert state == stage["states"][stage["frames"][stage["end"]]["after"]]


@pytest.mark.slow
def test_show_classes_with_one_input_has_response_curve(session):
    stage = show_training(
        session, '[data]\nrows = [[-2, 0], [2, 1]]\n[train]\nactivation = "sigmoid"'
    )
    (x_range, (bottom, top)) = stage["plane"]["bounds"]
    (curve,) = stage["states"][stage["frames"][0]["after"]]["regions"][0]["edges"]
    assert x_range[0] < -2
    assert bottom + np.array(curve[1::2]) / 1000 * (top - bottom) == pytest.approx(0.5, abs=0.01)
