"""Hidden neurons' pictures of their responses, and the buttons that resize hidden layers."""

import tomllib

import numpy as np
import pytest
from browsing import (
    browser,  # noqa: F401
    click_button,
    download_text,
    locate_node,
    serve,  # noqa: F401
    tab,  # noqa: F401
    wait_until_idle,
    window,  # noqa: F401
)
from playwright.sync_api import expect

from neurosim.editor.session import EditorSession

# ruff: noqa: F811  (fixtures are imported by name)

# `right` follows the first feature. `fall` is in a second layer, and opposes the second feature.
DRAWN_NETWORK = """\
inputs = ["a", "b"]
[neurons]
right = { threshold = 0, activation = "tanh", from = { a = 1 } }
up = { threshold = 0, activation = "relu", from = { b = 10 } }
fall = { threshold = 0, activation = "tanh", from = { up = -1 } }
y = { threshold = 0, activation = "sigmoid", from = { right = 1, fall = 1 } }
[data]
rows = [[-1, -1, 0], [1, 1, 1]]
[train]
rule = "backprop"
epochs = 1
"""
XOR_DATA = '[data]\nlogic = "a xor b"\n'


def resize_layers(text, *changes):
    edits = [
        {"op": "resize_hidden_layers", "layer": layer, "change": change}
        for layer, change in changes
    ]
    return EditorSession().handle_request({"action": "edit", "text": text, "edits": edits})


def test_weight_state_with_hidden_neurons_has_their_outputs_over_the_plane():
    reply = EditorSession().handle_request({"action": "show", "text": DRAWN_NETWORK})
    stage = reply["record"]["stages"][0]
    responses = stage["states"][stage["frames"][0]["after"]]["responses"]
    shades = {
        stage["drawing"]["nodes"][int(index)]["name"]: [ord(code) - ord("j") for code in letters]
        for index, letters in responses.items()
    }
    assert stage["plane"]["bounds"] == ((-2, 2), (-2, 2))
    grid_size = round(len(shades["right"]) ** 0.5)
    centers = np.linspace(-2, 2, 2 * grid_size + 1)[1::2]
    a, b = np.tile(centers, grid_size), np.repeat(centers, grid_size)
    up = np.maximum(10 * b, 0)
    expected = {"right": np.tanh(a), "up": up / up.max(), "fall": np.tanh(-up)}
    assert shades == {name: np.rint(9 * outputs).tolist() for name, outputs in expected.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "changes", "expected"),
    [
        ("", [(None, 1), (0, 1), (None, 1), (1, -1)], {"hidden": [5, 4]}),
        ("hidden = 1", [(0, -1), (3, 1)], {"hidden": 1}),
        ("hidden = [2]\nrule = 'backprop'\nactivation = 'relu'", [(None, -1), (None, -1)], {}),
        (
            "rule = 'margin'\nmargin = 2\nactivation = 'sign'\ninit = 'zeros'\norder = 'given'",
            [(None, 1)],
            {"hidden": [4], "order": "given"},
        ),
        (
            "activation = 'tanh'\ninit = 'uniform'",
            [(None, 1)],
            {"hidden": [4], "activation": "tanh", "init": "uniform"},
        ),
    ],
)
def test_resize_hidden_layers_with_any_options_gives_trainable_network(options, changes, expected):
    text = resize_layers(f"{XOR_DATA}[train]\nepochs = 1\n{options}", *changes)["text"]
    assert tomllib.loads(text)["train"] == expected | {"epochs": 1}
    assert not EditorSession().handle_request({"action": "show", "text": text})["problems"]


def test_resize_hidden_layers_with_checks_of_training_names_removed_keys():
    reply = resize_layers(f"{XOR_DATA}[train]\n[expect]\noutcome = 'cycled'", (None, 1))
    assert "expect.outcome" in reply["notice"] and "cycled" not in reply["text"]


def test_resize_hidden_layers_of_drawn_network_is_refused():
    assert "built from data" in resize_layers(DRAWN_NETWORK, (None, 1))["error"]


@pytest.mark.browser
def test_layer_buttons_with_quick_clicks_add_neurons_that_show_responses(tab, serve, tmp_path):
    (tmp_path / "xor.toml").write_text(f"{XOR_DATA}[train]\nepochs = 2\n")
    tab.set_default_timeout(120_000)  # the first hidden layer may need compiling
    tab.goto(serve(str(tmp_path / "xor.toml")).url)
    expect(tab.get_by_role("button", name="Remove the last hidden layer")).to_be_disabled()
    click_button(tab, "Add a hidden layer")
    tab.get_by_role("button", name="Remove a neuron from layer 1").dblclick()
    expect(tab.locator(".layer-bar b")).to_have_text(["1", "2"])
    click_button(tab, "Add a hidden layer")
    click_button(tab, "Add a neuron to layer 2")
    expect(tab.locator(".layer-bar b")).to_have_text(["2", "2", "3"])
    expect(tab.locator(".node .response")).to_have_count(5)
    wait_until_idle(tab)
    assert "hidden = [2, 3]" in download_text(tab)


@pytest.mark.browser
def test_response_picture_on_canvas_has_the_orientation_of_the_plane(tab, serve, tmp_path):
    (tmp_path / "drawn.toml").write_text(DRAWN_NETWORK)
    tab.goto(serve(str(tmp_path / "drawn.toml")).url)
    get_boxes = "(paths) => paths.map((path) => path.getBBox()).map(({ x, y }) => ({ x, y }))"
    expect(tab.locator(".node .response")).to_have_count(3)
    expect(tab.locator(".layer-bar")).to_have_count(0)
    positive_right = locate_node(tab, "right").locator(".response-shade:not(.negative)")
    assert min(box["x"] for box in positive_right.evaluate_all(get_boxes)) >= 0
    positive_up = locate_node(tab, "up").locator(".response-shade")
    assert max(box["y"] for box in positive_up.evaluate_all(get_boxes)) < 0  # above the center
