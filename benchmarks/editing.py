"""The latency of an edit in the editor: `python -m benchmarks.editing`. It needs Chromium."""

import shutil
from statistics import median
from threading import Thread

from playwright.sync_api import Browser, sync_playwright

from benchmarks.harness import format_target
from neurosim.editor.server import EditorServer
from neurosim.editor.sources import ScenarioSource
from neurosim.files import find_scenario_file

TARGET_MS = 50  # for a classroom network
CLASSROOM_SCENARIOS = ["and", "xor", "full-adder", "mp1943-e", "counter", "learn-and", "learn-xor"]
LARGER_SCENARIOS = ["blobs"]
_EDIT_COUNT = 15

# From the press of Enter in a neuron's threshold until the result has been painted.
_TIME_EDIT_SCRIPT = """async (value) => {
  const field = document.querySelector('.inspector input[aria-label=threshold]');
  const stage = document.getElementById("stage");
  field.value = value;
  field.dispatchEvent(new Event("input"));
  const start = performance.now();
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => stage.ariaBusy === "false" && resolve());
    observer.observe(stage, { attributes: true });
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""


def measure_edits(browser: Browser, url: str) -> list[float]:
    """Return the milliseconds of several edits. Each sets a new value, so none is cached."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(url)
    page.locator(".node:not(.input)").last.click()
    durations = [
        page.evaluate(_TIME_EDIT_SCRIPT, str((index + 1) / 16)) for index in range(_EDIT_COUNT)
    ]
    page.close()
    return durations


def main() -> None:
    print("| scenario | median, ms | slowest, ms | target |\n|---|--:|--:|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in CLASSROOM_SCENARIOS + LARGER_SCENARIOS:
            with EditorServer([ScenarioSource(find_scenario_file(name))], 0) as server:
                Thread(target=server.serve_forever, daemon=True).start()
                durations = measure_edits(browser, server.url)
                server.shutdown()
            median_ms = median(durations)
            target = TARGET_MS if name in CLASSROOM_SCENARIOS else None
            target_cell = format_target(target, median_ms > TARGET_MS)
            print(
                f"| {name} | {median_ms:.0f} | {max(durations):.0f} | {target_cell} |", flush=True
            )


if __name__ == "__main__":
    main()
