"""axe-core finds no serious fault in any panel or dialog."""

from pathlib import Path

import pytest
from browsing import (
    browser,  # noqa: F401
    press_keys,
    select_node,
    serve,  # noqa: F401
    wait_until_idle,
    window,  # noqa: F401
)

# ruff: noqa: F811  (fixtures are imported by name)

AXE_PATH = Path(__file__).parents[2] / ".ci" / "node_modules" / "axe-core" / "axe.min.js"
LIST_SERIOUS_VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, any }) => `${id}: ${html} ${any[0]?.message}`));
}"""

pytestmark = [
    pytest.mark.browser,
    pytest.mark.slow,
    pytest.mark.skipif(not AXE_PATH.exists(), reason="`npm ci` has not been run in .ci"),
    pytest.mark.parametrize("color_scheme", ["light", "dark"]),
]


class AuditedPage:
    """A page that collects the violations of each state that a test audits."""

    def __init__(self, page, server):
        self.page = page
        self.violations = set()
        page.goto(server.url)
        page.evaluate(AXE_PATH.read_text(encoding="utf-8"))

    def audit_after_keys(self, *keys):
        wait_until_idle(self.page)
        press_keys(self.page, *keys)
        wait_until_idle(self.page)
        self.violations.update(self.page.evaluate(LIST_SERIOUS_VIOLATIONS))

    def audit_every_view(self):
        views = self.page.get_by_label("View", exact=True)
        for title in views.locator("option").all_text_contents()[1:]:
            views.select_option(label=title)
            self.audit_after_keys()


def test_empty_canvas_and_dialogs_have_no_serious_violation(window, serve, color_scheme):
    audited = AuditedPage(window(color_scheme=color_scheme), serve())
    audited.audit_after_keys()
    audited.audit_after_keys("?")
    press_keys(audited.page, "Escape")
    for name in "Open", "Switch student":
        audited.page.get_by_role("button", name=name, exact=True).click()
        audited.audit_after_keys()
    assert not audited.violations, "\n".join(sorted(audited.violations))


def test_network_in_time_has_no_serious_violation(window, serve, color_scheme):
    audited = AuditedPage(window(color_scheme=color_scheme), serve("detect-100", "xor"))
    audited.audit_after_keys("ArrowRight")
    audited.audit_every_view()
    audited.page.locator("button.tab").last.click()
    select_node(audited.page, "xor")
    audited.page.locator(".inspector").get_by_text("More").click()
    audited.audit_after_keys("t", "ArrowDown")
    audited.audit_after_keys("p", "ArrowRight")
    audited.page.fill("#text", "inputs = [")
    audited.audit_after_keys()
    assert not audited.violations, "\n".join(sorted(audited.violations))


def test_training_has_no_serious_violation(window, serve, color_scheme):
    audited = AuditedPage(window(color_scheme=color_scheme), serve("learn-and"))
    audited.audit_after_keys("n", "n")
    audited.audit_every_view()
    audited.page.click("#options")
    audited.audit_after_keys()
    audited.audit_after_keys("Escape", "End")
    assert not audited.violations, "\n".join(sorted(audited.violations))


def test_assignment_on_a_phone_has_no_serious_violation(window, serve, tmp_path, color_scheme):
    path = tmp_path / "homework.toml"
    path.write_text('task = "Build it."\ninputs = ["a", "b"]\nexpect.logic.y = "a and b"\n')
    audited = AuditedPage(window(375, 667, color_scheme=color_scheme), serve(path))
    audited.audit_after_keys()
    assert not audited.violations, "\n".join(sorted(audited.violations))
