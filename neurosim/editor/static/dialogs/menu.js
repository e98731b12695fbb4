// The dialog behind the menu button: exports, the view, and the keys.

import { replaceText, setScenarioKey } from "neurosim/actions/editing.js";
import { exportNetwork, saveScreenshot } from "neurosim/actions/files.js";
import { copyLink } from "neurosim/actions/links.js";
import { closeDialog, openDialog, toggleFullScreen, toggleTheme } from "neurosim/actions/view.js";
import { formatKey } from "neurosim/commands/keyboard.js";
import { getAvailableCommands } from "neurosim/commands/registry.js";
import { getLicencesText } from "neurosim/dialogs/information.js";
import { DialogSection } from "neurosim/dialogs/section.js";
import { Button } from "neurosim/ui/buttons.js";
import { TextField } from "neurosim/ui/fields.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ tab: Tab }} props */
export function MenuDialog({ tab }) {
  const app = useApp();
  const enterFullScreen = () => {
    closeDialog(app);
    toggleFullScreen();
  };
  return [
    (tab.isEditable || app.hasLinks) && h(ScenarioSection, { tab }),
    h(
      DialogSection,
      { title: "Save this frame as a picture" },
      h(Button, { onClick: () => saveScreenshot(app, tab, "svg") }, "SVG"),
      h(Button, { onClick: () => saveScreenshot(app, tab, "png") }, "PNG"),
    ),
    tab.isEditable &&
      h(
        DialogSection,
        { title: "Export the network" },
        app.config?.exports.map(({ suffix, title }) =>
          h(Button, { onClick: () => exportNetwork(app, tab, suffix) }, title),
        ),
      ),
    h(
      DialogSection,
      { title: "View" },
      h(Button, { id: "theme", onClick: toggleTheme }, "Light or dark"),
      document.fullscreenEnabled && h(Button, { onClick: enterFullScreen }, "Full screen"),
      getLicencesText()
        ? h(Button, { onClick: () => openDialog(app, "licences") }, "Licences")
        : null,
    ),
    h(KeysSection, { tab }),
  ];
}

/** @param {{ tab: Tab }} props */
function ScenarioSection({ tab }) {
  const app = useApp();
  const originalText = tab.original.text ?? "";
  const isEdited = tab.isEditable && originalText !== "" && tab.text !== originalText;
  const dropEdits = () => {
    replaceText(app, tab, originalText);
    closeDialog(app);
  };
  const dropTitle = "Back to the text as it was opened. Undo brings your edits back.";
  return h(
    DialogSection,
    { title: "This scenario" },
    tab.isEditable &&
      h(TextField, {
        label: "title",
        variant: "wide inline",
        value: tab.title,
        onCommit: (title) => setScenarioKey(app, tab, ["title"], title || null),
      }),
    app.hasLinks && h(Button, { onClick: () => copyLink(app, tab) }, "Copy a link"),
    isEdited && h(Button, { title: dropTitle, onClick: dropEdits }, "Drop my edits"),
  );
}

/** @param {{ tab: Tab }} props */
function KeysSection({ tab }) {
  const rows = getAvailableCommands(tab)
    .filter(({ keys }) => keys.length)
    .map(({ keys, description }) => [keys.map(formatKey).join(", "), description]);
  // These are not commands: the focused element handles them.
  rows.push(["Tab, Enter", "go to a node or a synapse, and select it"]);
  if (tab.isEditable) rows.push(["Shift+Enter", "select it as well"]);
  return h(
    DialogSection,
    { title: "Keys", layout: "keys" },
    rows.map(([keys, description]) => [h("kbd", {}, keys), h("span", {}, description)]),
  );
}
