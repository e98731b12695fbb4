"""Playing a training by epochs in the page."""

import re

import pytest
import tomli
from browsing import (  # noqa: F401
    PRESS_DELAY_MS,
    browser,
    download_text,
    get_working_lines,
    press_keys,
    select_node,
    serve,
    submit_field,
    tab,
    wait_until_idle,
    window,
)
from playwright.sync_api import expect

import neurosim as ns
from neurosim.reporting.formatting import format_compact_number

# ruff: noqa: F811  (fixtures are imported by name)

pytestmark = pytest.mark.browser

XOR = '[data]\nlogic = "a xor b"\n\n[train]\nhidden = [3]\nepochs = {epochs}\nstop_early = false\n'
RATE_LABEL = "rate from this epoch on"


@pytest.fixture
def open_xor(tab, serve, tmp_path, monkeypatch):
    """Return a function that opens XOR in `tab`, and gives the list of requested actions."""
    # The engine is not the point here, and numba may need a long time to compile.
    monkeypatch.setattr(
        "neurosim.training.training_loop.select_training_engine", lambda *_: "events"
    )

    def open_scenario(epochs=120):
        path = tmp_path / "xor.toml"
        path.write_text(XOR.format(epochs=epochs))
        actions = []

        def record_action(request):
            if request.method == "POST" and request.post_data_json["action"] != "watch":
                actions.append(request.post_data_json["action"])

        tab.on("request", record_action)
        tab.goto(serve(path).url)
        wait_until_idle(tab)
        return actions

    return open_scenario


def click_play(tab):
    tab.click("#play", delay=PRESS_DELAY_MS)


def get_epoch(tab):
    return int(re.match(r"Epoch (\d+)", tab.text_content("#position"))[1])


def wait_for_later_frame(tab, epoch=0):
    """Wait until playback has passed `epoch`, and return the displayed epoch."""
    expect(tab.locator("#position")).to_have_text(re.compile(r"^Epoch \d+$"))
    while (displayed_epoch := get_epoch(tab)) <= epoch:
        tab.wait_for_timeout(50)
    return displayed_epoch


def pause_on_row(tab):
    click_play(tab)
    expect(tab.locator("#position")).to_have_text(re.compile(r"^Epoch \d+, row 4$"))
    wait_until_idle(tab)
    return get_epoch(tab)


def test_play_long_training_runs_by_epochs_to_outcome(tab, open_xor):
    open_xor()
    expect(tab.get_by_label("speed")).to_have_value("10 1")
    tab.get_by_label("speed").select_option(label="100 epochs/s")
    click_play(tab)
    expect(tab.locator("#position")).to_have_text("Outcome")
    expect(tab.locator("#play")).to_have_attribute("aria-pressed", "false")


def test_pause_shows_last_row_of_epoch_and_steps_both_ways(tab, open_xor):
    open_xor(epochs=500)
    tab.get_by_label("speed").select_option(label="10 epochs/s")
    click_play(tab)
    wait_for_later_frame(tab, 3)
    epoch = pause_on_row(tab)
    assert get_working_lines(tab)[0] == "a = 1, b = 1; target 0"
    press_keys(tab, "ArrowRight")
    expect(tab.locator("#position")).to_have_text(f"Epoch {epoch + 1}, row 1")
    press_keys(tab, "ArrowLeft", "ArrowLeft")
    expect(tab.locator("#position")).to_have_text(f"Epoch {epoch}, row 3")


def test_rate_changed_during_play_is_in_text_that_reproduces_loss(tab, open_xor):
    actions = open_xor(epochs=500)
    tab.get_by_label("speed").select_option(label="10 epochs/s")
    click_play(tab)
    first_epoch = wait_for_later_frame(tab, 2)
    tab.get_by_label(RATE_LABEL).select_option("10")
    wait_for_later_frame(tab, get_epoch(tab) + 5)
    assert "show" not in actions  # playback did not wait for the whole training
    epoch = pause_on_row(tab)

    table = tomli.loads(download_text(tab))
    ((change_epoch, rate),) = table["train"]["learning_rate_from_epoch"].items()
    assert (first_epoch < int(change_epoch) <= epoch, rate) == (True, 10)
    table["train"]["epochs"] = epoch
    loss = ns.Scenario(**table).run("events").training.loss[-1]
    expect(tab.get_by_text(f"● loss {format_compact_number(loss)}")).to_be_visible()


def test_layers_edited_during_play_continues_with_new_network(tab, open_xor):
    open_xor(epochs=500)
    tab.get_by_label("speed").select_option(label="10 epochs/s")
    click_play(tab)
    epoch = wait_for_later_frame(tab, 2)
    submit_field(tab, "hidden layers", "2, 4")
    expect(tab.locator(".node")).to_have_count(9)
    wait_for_later_frame(tab, epoch + 5)


def test_reload_shows_paused_row_and_outcome_without_request(tab, open_xor):
    actions = open_xor()
    submit_field(tab, "learning rate", "2")
    click_play(tab)
    wait_for_later_frame(tab, 5)
    epoch = pause_on_row(tab)
    lines = get_working_lines(tab)
    tab.wait_for_timeout(1000)
    actions.clear()
    tab.reload()
    expect(tab.locator("#position")).to_have_text(f"Epoch {epoch}, row 4")
    assert get_working_lines(tab) == lines
    tab.click("#last", delay=PRESS_DELAY_MS)
    expect(tab.locator("#position")).to_have_text("Outcome")
    wait_until_idle(tab)
    assert actions == []


def test_response_curve_view_follows_edit(tab, serve):
    tab.goto(serve("trapezoid").url)
    tab.get_by_label("View").select_option("Response curve")
    expect(tab.locator("#response .trail")).to_have_count(3)
    curve = tab.locator("#response .trail:not(.bound)")
    old_path = curve.get_attribute("d")
    select_node(tab, "fall")
    submit_field(tab, "bias", "-4")
    expect(curve).not_to_have_attribute("d", old_path)


def test_stop_long_training_can_end_at_reached_epoch(tab, open_xor):
    open_xor()
    tab.click("#options", delay=PRESS_DELAY_MS)
    tab.locator("#learning").get_by_label("epochs", exact=True).fill("9000000")
    press_keys(tab, "Enter")
    expect(tab.locator("#working.notice")).to_contain_text(re.compile(r"\d{3} of 9,000,000 epochs"))
    tab.get_by_role("button", name="Stop").click(delay=PRESS_DELAY_MS)
    button = tab.get_by_role("button", name=re.compile("End after"))
    epoch_count = int(re.sub(r"\D", "", button.text_content()))
    button.click(delay=PRESS_DELAY_MS)
    expect(tab.locator("#conventions")).to_contain_text(f"exactly {epoch_count:,} epochs")
