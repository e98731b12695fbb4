"""Components in the browser, at a person's pace."""

import re

import pytest
from browsing import (
    PRESS_DELAY_MS,
    browser,  # noqa: F401
    download_text,
    drag,
    get_center,
    get_handle_center,
    get_node_center,
    get_working_lines,
    locate_node,
    press_keys,
    select_node,
    serve,  # noqa: F401
    submit_field,
    tab,  # noqa: F401
    wait_until_idle,
    window,  # noqa: F401
)
from playwright.sync_api import expect

from neurosim.files import find_scenario_file, parse_network

# ruff: noqa: F811  (fixtures are imported by name)

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def locate_port(tab, name):
    """Return an output by its node's name, or an input by a name such as "u1.a"."""
    return tab.locator(".port").and_(
        tab.get_by_role("button", name=re.compile(f"^{re.escape(name)}: "))
    )


def get_port_center(tab, name):
    return get_center(locate_port(tab, name).locator(".outline"))


def get_port_handle_center(tab, name):
    return get_center(locate_port(tab, name).locator(".dot"))


def get_box_title_center(tab, name):
    return get_center(locate_node(tab, name).locator(".name"))


def drag_and_wait(tab, start, end):
    drag(tab, start, end)
    wait_until_idle(tab)


def click_button(tab, name):
    tab.get_by_role("button", name=name).first.click(delay=PRESS_DELAY_MS)
    wait_until_idle(tab)


def place_component(tab, name):
    click_button(tab, "Component (K)")
    tab.locator("dialog .cards button", has=tab.get_by_text(name, exact=True)).click()
    wait_until_idle(tab)


def test_two_bit_adder_built_from_drawn_half_adder_adds(tab, serve):
    tab.goto(serve().url)
    for kind, name in ("input", "a"), ("input", "b"), ("neuron", "carry"), ("neuron", "sum"):
        tab.click(f"#add-{kind}", delay=PRESS_DELAY_MS)
        wait_until_idle(tab)
        submit_field(tab, "name", name)
    for source in "ab":
        drag_and_wait(tab, get_handle_center(tab, source), get_node_center(tab, "carry"))
    submit_field(tab, "threshold", "2")
    for source in "a", "b", "carry":
        drag_and_wait(tab, get_handle_center(tab, source), get_node_center(tab, "sum"))
    submit_field(tab, "from carry", "-2")
    select_node(tab, "carry")
    tab.get_by_label("output", exact=True).check()
    wait_until_idle(tab)
    tab.keyboard.down("Shift")
    select_node(tab, "sum")
    tab.keyboard.up("Shift")
    click_button(tab, "Make component")
    submit_field(tab, "component", "half")

    for _ in range(2):
        tab.click("#add-input", delay=PRESS_DELAY_MS)
        place_component(tab, "half")
    tab.click("#add-neuron", delay=PRESS_DELAY_MS)
    wait_until_idle(tab)
    drag_and_wait(tab, get_handle_center(tab, "c"), get_port_center(tab, "u2.a"))
    drag_and_wait(tab, get_handle_center(tab, "d"), get_box_title_center(tab, "u2"))
    drag_and_wait(tab, get_port_handle_center(tab, "u2_sum"), get_port_center(tab, "u3.a"))
    drag_and_wait(tab, get_port_handle_center(tab, "carry"), get_port_center(tab, "u3.b"))
    for source in "u2_carry", "u3_carry":
        drag_and_wait(tab, get_port_handle_center(tab, source), get_node_center(tab, "n1"))
    click_button(tab, "Tidy")

    network = parse_network(download_text(tab), "adder.toml")
    assert [item.component.name for item in network.hierarchy.instances.values()] == ["half"] * 3
    network.outputs = ["n1", "u3_sum", "sum"]
    rows = [[x & 1, y & 1, x >> 1, y >> 1] for x in range(4) for y in range(4)]
    totals = network.evaluate(rows, "events") @ [4, 2, 1]
    assert totals.tolist() == [x + y for x in range(4) for y in range(4)]


def test_open_instance_is_stepped_and_its_edit_changes_all_instances(tab, serve):
    tab.goto(serve("adder").url)
    wait_until_idle(tab)
    tab.mouse.dblclick(*get_box_title_center(tab, "bit0"))
    expect(tab.locator(".scope-bar")).to_contain_text("Edits change all 4 instances of full.")
    select_node(tab, "a")  # this input is a0, so the click toggles it
    press_keys(tab, "Home", "ArrowRight")
    wait_until_idle(tab)
    expect(locate_node(tab, "sum").locator(".value")).to_have_text("0")
    press_keys(tab, "ArrowRight")
    expect(locate_node(tab, "sum").locator(".value")).to_have_text("1")
    select_node(tab, "carry")
    submit_field(tab, "threshold", "3")
    expect(tab.locator(".checks .panel-toolbar")).to_have_text("0 of 1 pass")
    network = parse_network(download_text(tab), "adder.toml")
    assert [network[name].threshold for name in ("bit0_carry", "bit2_carry", "s4")] == [3] * 3
    click_button(tab, "Top level")
    expect(tab.locator(".node.instance")).to_have_count(4)


def test_why_follows_cause_into_instance_and_link_reopens_it(window, serve, tmp_path):
    (tmp_path / "gate.toml").write_text(find_scenario_file("xor").read_text("utf-8"))
    (tmp_path / "top.toml").write_text(
        'inputs = ["p", "q"]\nstimulus.p = "1..."\ncomponents.gate.scenario = "gate"\n'
        'instances.x = { component = "gate", from = { a = "p", b = "q" } }\n'
        'neurons.y = { threshold = 1, from = ["x_xor"] }\n'
    )
    tab = window(permissions=["clipboard-read", "clipboard-write"])
    tab.goto(serve(tmp_path / "top.toml").url)
    select_node(tab, "y")
    press_keys(tab, "Home", "ArrowRight", "ArrowRight", "ArrowRight")
    wait_until_idle(tab)
    subjects = [line.partition(":")[0] for line in get_working_lines(tab)]
    assert subjects[:3] == ["y at tick 3", "x_xor at tick 2", "x_or at tick 1"]
    click_button(tab, "x_or at tick 1")
    expect(tab.locator(".node.selected :is(.name, .value)")).to_have_text(["or", "1"])

    tab.click("#link", delay=PRESS_DELAY_MS)
    expect(tab.get_by_text("is copied")).to_be_visible()
    fragment = tab.evaluate("navigator.clipboard.readText()").partition("#")[2]
    other_tab = window()
    other_tab.goto(f"{serve().url}#{fragment}")  # this server does not have gate.toml
    expect(other_tab.locator(".node.selected :is(.name, .value)")).to_have_text(["or", "1"])


def test_assignment_component_is_placed_without_dragging_on_phone(window, serve, tmp_path):
    (tmp_path / "spec.toml").write_text(
        'inputs = ["p", "q"]\ncomponents.given.scenario = "xor"\nexpect.logic.y = "p xor q"\n'
    )
    tab = window(390, 800, has_touch=True, is_mobile=True)
    tab.goto(serve(tmp_path / "spec.toml").url)
    place_component(tab, "given")
    for port, source in "ap", "bq":
        tab.touchscreen.tap(*get_port_center(tab, f"u1.{port}"))
        tab.get_by_label(f"u1.{port} comes from").select_option(source)
        wait_until_idle(tab)
    tab.touchscreen.tap(*get_port_center(tab, "u1_xor"))
    submit_field(tab, "name", "y")
    expect(tab.locator(".checks .panel-toolbar")).to_have_text("1 of 1 pass")
