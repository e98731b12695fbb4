import pickle
import sys
from xml.etree import ElementTree

import pytest

import neurosim as ns

AND_ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
MARKUP_NAME = "<b>$x$ & y"


def train_and_gate(**options):
    return ns.train(AND_ROWS, [0, 0, 0, 1], order="given", engine="events", **options)


def test_trace_to_dataframe_has_named_columns_that_do_not_overflow():
    frame = ns.Simulation(ns.load("xor").network, {"a": "1"}).run(4).to_dataframe()
    assert list(frame) == ["a", "b", "or", "nand", "xor"]
    assert (200 * frame["xor"]).to_dict() == {0: 0, 1: 0, 2: 200, 3: 0}


def test_truth_table_to_dataframe_lists_input_that_is_output_once():
    network = ns.load("xor").network
    network.outputs = ["xor", "a"]
    frame = network.truth_table().to_dataframe()
    assert frame.to_dict("list") == {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "xor": [0, 1, 1, 0]}


def test_history_to_dataframe_ends_with_textbook_weights():
    frame = train_and_gate(learning_rate=1).history().to_dataframe()
    assert frame.index.tolist() == list(range(7))
    assert frame.iloc[-1].to_dict() == {"wrong": 0, "y w(x1)": 2, "y w(x2)": 1, "y threshold": 3}


def test_history_to_dataframe_of_regression_has_loss_and_no_wrong_rows():
    network = ns.Network.from_layers([([[0]], 0, "linear")])
    network.notation = "bias"
    training = ns.Training(network, [[1], [2], [3]], [0.5, 1.1, 1.4], order="given", epochs=1)
    frame = training.run().history().to_dataframe()
    assert list(frame) == ["loss", "y w(x1)", "y bias"]
    assert frame.loc[0, "loss"] == pytest.approx((0.25 + 1.21 + 1.96) / 3)
    assert frame.iloc[1, 1:].tolist() == pytest.approx([0.4005, 0.1985])


@pytest.mark.slow
def test_by_hand_table_to_dataframe_has_every_step_unrounded():
    result = train_and_gate(learning_rate=1 / 3, epochs=300, stop_early=False)
    frame = result.table(digits=1).to_dataframe()
    assert len(frame) == 1200  # the text stops at 1,000
    assert frame.loc[1, "threshold"] == 1 / 3
    assert len(result.table(limit=5).to_dataframe()) == 5


def test_by_hand_table_pickles_as_its_text():
    table = train_and_gate().table()
    assert pickle.loads(pickle.dumps(table)) == table


def test_to_dataframe_without_pandas_raises_with_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ns.NeurosimError, match="pip install pandas"):
        ns.load("xor").network.truth_table().to_dataframe()


def test_notebook_displays_keep_names_as_text():
    network = ns.Network.from_layers([([[1], [1]], 0, "step")], inputs=[MARKUP_NAME, "b"])
    result = ns.Training(network, AND_ROWS, [0, 0, 0, 1]).run()
    simulation = ns.Simulation(network)
    trace = simulation.run(3)
    for subject in trace, simulation, network.truth_table(), result.history(), result.table():
        document = ElementTree.fromstring(subject._repr_html_())
        assert any(MARKUP_NAME in text for text in document.find("table").itertext())
