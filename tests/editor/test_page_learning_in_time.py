"""Synapses that learn in time, on the page."""

import pytest
from browsing import (
    PRESS_DELAY_MS,
    browser,  # noqa: F401
    download_text,
    get_center,
    get_working_lines,
    press_keys,
    serve,  # noqa: F401
    submit_field,
    tab,  # noqa: F401
    wait_until_idle,
    window,  # noqa: F401
)
from playwright.sync_api import expect

# ruff: noqa: F811  (fixtures are imported by name)

pytestmark = pytest.mark.browser

SCENARIO = """\
inputs = ["a"]
ticks = 4

[neurons.y]
threshold = 0.5
from.a = 0.5

[stimulus]
a = "11"
"""


def test_synapse_type_set_in_inspector_shows_changing_weight_and_plot(tab, serve, tmp_path):
    path = tmp_path / "pair.toml"
    path.write_text(SCENARIO)
    tab.goto(serve(path).url)
    wait_until_idle(tab)
    expect(tab.locator(".weight-plot")).to_have_count(0)
    canvas = tab.locator(".panel.graph")
    tab.mouse.click(*get_center(canvas.get_by_text("0.5", exact=True)), delay=PRESS_DELAY_MS)
    expect(tab.get_by_label("learning rate", exact=True)).to_have_count(0)
    tab.get_by_label("type", exact=True).select_option("hebb")
    wait_until_idle(tab)
    submit_field(tab, "learning rate", "0.25")
    submit_field(tab, "max weight", "0.9")
    expected = 'from.a = { type = "hebb", weight = 0.5, learning_rate = 0.25, max_weight = 0.9 }'
    assert expected in download_text(tab)

    press_keys(tab, "Escape", "Home", "ArrowRight")
    expect(canvas.get_by_text("0.75", exact=True)).to_be_visible()
    assert "w(a → y) = 0.5 + 0.25×1×1 = 0.75" in get_working_lines(tab)
    press_keys(tab, "ArrowRight")
    expect(canvas.get_by_text("0.9", exact=True)).to_be_visible()
    assert "w(a → y) = 0.75 + 0.25×1×1 = 1, limited to 0.9" in get_working_lines(tab)
    assert len(tab.locator(".weight-plot .past").get_attribute("points").split()) == 3

    tab.locator(".weight-plot .panel-body svg").click(position={"x": 5, "y": 20})
    expect(canvas.get_by_text("0.5", exact=True)).to_be_visible()
