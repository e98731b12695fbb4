// The top of the page: the open scenarios, and what can be done with the displayed one.

import { selectStage } from "neurosim/actions/cursor.js";
import { canRedo, canUndo, redoEdit, undoEdit } from "neurosim/actions/editing.js";
import { saveScenario, saveScreenshot } from "neurosim/actions/files.js";
import { copyLink } from "neurosim/actions/links.js";
import { setPredicting } from "neurosim/actions/stepping.js";
import { closeTab, setTextVisible, showTab } from "neurosim/actions/tabs.js";
import { openDialog } from "neurosim/actions/view.js";
import { getPartStatus } from "neurosim/app/problem_set.js";
import { formatTitleWithStatus, StatusSymbol } from "neurosim/frame/part_status.js";
import { Button, IconButton } from "neurosim/ui/buttons.js";
import { SelectField } from "neurosim/ui/fields.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

// In pixels
const TAB_WIDTH = 210;
const EDITOR_TOOLS_WIDTH = 620;
const REPLAY_TOOLS_WIDTH = 320;

/** @param {{ tab: Tab }} props */
export function Header({ tab }) {
  return h(
    "header",
    {},
    h("nav", { "aria-label": "Scenarios" }, h(TabList, { tab }), h(StageButtons, { tab })),
    h(Tools, { tab }),
  );
}

/** @param {{ tab: Tab }} props */
function Tools({ tab }) {
  const app = useApp();
  const { showsText, isPredicting } = app.state;
  /** @param {string} id @param {string} label @param {string} title @param {() => unknown} onClick
   * @param {Values} props */
  const renderButton = (id, label, title, onClick, props = {}) =>
    h(Button, { id, title, onClick, ...props }, label);
  const optional = { class: "optional" }; // a narrow page has these only in the menu
  return h(
    "div",
    { class: "tools" },
    tab.isEditable && [
      h(IconButton, {
        id: "undo",
        icon: "undo",
        title: "Undo (Ctrl+Z)",
        disabled: !canUndo(tab),
        onClick: () => undoEdit(app, tab),
      }),
      h(IconButton, {
        id: "redo",
        icon: "redo",
        title: "Redo (Ctrl+Y)",
        disabled: !canRedo(tab),
        onClick: () => redoEdit(app, tab),
      }),
    ],
    app.config &&
      renderButton("open", "Open", "A new canvas, an example or a file", () =>
        openDialog(app, "open"),
      ),
    tab.isEditable &&
      renderButton("save", "Save", "Download the scenario (Ctrl+S)", () => saveScenario(app, tab)),
    app.hasLinks &&
      renderButton("link", "Link", "Copy a link to this step", () => copyLink(app, tab), optional),
    renderButton(
      "save-svg",
      "SVG",
      "Save this frame as a picture",
      () => saveScreenshot(app, tab, "svg"),
      optional,
    ),
    tab.isEditable &&
      renderButton(
        "switch-text",
        "Text",
        "Show the scenario's text (T)",
        () => setTextVisible(app, !showsText),
        { role: "switch", "aria-checked": showsText },
      ),
    renderButton(
      "switch-predict",
      "Predict",
      "Hide each result until you step again (P)",
      () => setPredicting(app, !isPredicting),
      { role: "switch", "aria-checked": isPredicting },
    ),
    h(IconButton, {
      id: "more",
      icon: "menu",
      title: "More: export, keys, light or dark",
      onClick: () => openDialog(app, "menu"),
    }),
  );
}

/** Tabs while they all fit, and else a drop-down list. @param {{ tab: Tab }} props */
function TabList({ tab: current }) {
  const app = useApp();
  const { tabs, viewport } = app.state;
  const closeButton =
    !current.isSource &&
    (tabs.length > 1 || current.text !== "") &&
    h(IconButton, {
      icon: "close",
      title: "Close this scenario",
      class: "square muted",
      onClick: () => closeTab(app, current),
    });
  if (tabs.length === 1) return [h("h1", { title: current.title }, current.title), closeButton];
  const toolsWidth = app.config ? EDITOR_TOOLS_WIDTH : REPLAY_TOOLS_WIDTH;
  if (tabs.length * TAB_WIDTH < viewport.width - toolsWidth) {
    return tabs.map((tab) => [
      h(
        Button,
        {
          class: "tab",
          title: tab.title,
          "aria-current": tab === current,
          onClick: () => showTab(app, tab),
        },
        tab.original.spec ? h(StatusSymbol, { status: getPartStatus(tab) }) : null,
        h("span", {}, tab.title),
      ),
      tab === current && closeButton,
    ]);
  }
  const select = h(SelectField, {
    label: `${tabs.indexOf(current) + 1} of ${tabs.length}`,
    name: "Scenario",
    value: String(tabs.indexOf(current)),
    options: tabs.map((tab, index) => [String(index), formatTitleWithStatus(tab)]),
    onCommit: (index) => void showTab(app, tabs[Number(index)]),
  });
  return [select, closeButton];
}

/** A scenario that trains may also be run afterwards. @param {{ tab: Tab }} props */
function StageButtons({ tab }) {
  const app = useApp();
  const stages = tab.record?.stages ?? [];
  if (stages.length < 2) return null;
  const buttons = stages.map((stage, index) =>
    h(
      Button,
      { "aria-pressed": stage === tab.stage, onClick: () => selectStage(app, tab, index) },
      stage.kind === "training" ? "Learning" : "Trained",
    ),
  );
  return h("div", { class: "segments" }, buttons);
}
