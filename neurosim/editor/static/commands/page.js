// The commands of the page as a whole.

import { redoEdit, undoEdit } from "neurosim/actions/editing.js";
import { saveScenario } from "neurosim/actions/files.js";
import { clearSelection } from "neurosim/actions/selection.js";
import { setTextVisible } from "neurosim/actions/tabs.js";
import { openDialog, toggleFullScreen } from "neurosim/actions/view.js";
import { cancelGesture, gestureState } from "neurosim/canvas/gesture_state.js";
import { commitFocusedField } from "neurosim/ui/focus.js";

/** Each press of Esc leaves one mode, the innermost first. @param {App} app @param {Tab} tab */
function leaveInnermostMode(app, tab) {
  if (gestureState.get(tab).sourceName !== null) cancelGesture(app, tab);
  else if (app.state.showsTrainingOptions) app.update({ showsTrainingOptions: false });
  else if (app.state.enlargedPanel) app.update({ enlargedPanel: "" });
  else clearSelection(app, tab);
}

/** @type {Command[]} */
export const PAGE_COMMANDS = [
  {
    description: "cancel, show all panels, or select nothing",
    keys: ["escape"],
    run: leaveInnermostMode,
  },
  { description: "full screen", keys: ["f"], run: toggleFullScreen },
  { description: "this list", keys: ["?"], run: (app) => openDialog(app, "menu") },
  {
    description: "show or hide the text",
    keys: ["t"],
    isEdit: true,
    run: (app) => setTextVisible(app, !app.state.showsText),
  },
  { description: "undo", keys: ["ctrl+z"], isEdit: true, run: undoEdit },
  { description: "redo", keys: ["ctrl+y", "ctrl+shift+z"], isEdit: true, run: redoEdit },
  {
    description: "save",
    keys: ["ctrl+s"],
    isEdit: true,
    worksWhileTyping: true,
    run(app, tab) {
      commitFocusedField();
      return saveScenario(app, tab);
    },
  },
];
