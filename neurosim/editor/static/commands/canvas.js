// The commands of the canvas.

import {
  addNode,
  deleteSelection,
  duplicateSelection,
  fitCanvas,
  getShiftedSelection,
  moveNodes,
  selectAllNodes,
  tidyLayout,
  zoomCanvas,
} from "neurosim/actions/canvas.js";
import { gestureState, startConnection } from "neurosim/canvas/gesture_state.js";
import { canSendSignal } from "neurosim/canvas/instances.js";
import { focusAndSelectText } from "neurosim/ui/focus.js";

const ZOOM_FACTOR = 1.3;
/** In cells of the grid. @type {Record<string, Point>} */
const NUDGE_OFFSETS = {
  "shift+arrowleft": [-0.25, 0],
  "shift+arrowright": [0.25, 0],
  "shift+arrowup": [0, -0.25],
  "shift+arrowdown": [0, 0.25],
};

/** @param {Tab} tab */
const hasNodes = (tab) => tab.acceptsGestures && Boolean(tab.stage?.drawing.nodes.length);

/** @param {Tab} tab */
const hasSelectedNodes = (tab) => tab.selection.names.length > 0 && !tab.selectedCanvasNode?.port;

/** @param {App} app */
export const focusInspector = (app) =>
  focusAndSelectText(app.root.querySelector(".inspector input"));

/** @param {App} app @param {Tab} tab @param {string} key */
function nudgeSelection(app, tab, key) {
  const [x, y] = NUDGE_OFFSETS[key];
  moveNodes(app, tab, getShiftedSelection(tab, tab.camera?.isVertical ? [y, x] : [x, y]));
}

/** @type {Command[]} */
const VIEW_COMMANDS = [
  {
    description: "zoom in",
    keys: ["+", "="],
    button: { location: "zoom", icon: "plus", label: "Zoom in" },
    run: (app, tab) => zoomCanvas(app, tab, ZOOM_FACTOR),
  },
  {
    description: "zoom out",
    keys: ["-"],
    button: { location: "zoom", icon: "minus", label: "Zoom out" },
    run: (app, tab) => zoomCanvas(app, tab, 1 / ZOOM_FACTOR),
  },
  {
    description: "show the whole network",
    keys: ["0"],
    button: { location: "zoom", icon: "fit", label: "Show the whole network" },
    run: fitCanvas,
  },
];

/** @type {Command[]} */
const EDIT_COMMANDS = [
  { description: "add an input", keys: ["i"], run: (app, tab) => addNode(app, tab, "input") },
  { description: "add a neuron", keys: ["a"], run: (app, tab) => addNode(app, tab, "neuron") },
  {
    description: "connect the selected node to the next that you select",
    keys: ["c"],
    isEnabled: ({ selectedCanvasNode: node }) => node !== undefined && canSendSignal(node),
    run: (app, tab) => startConnection(app, tab, tab.selection.names[0]),
  },
  { description: "edit what is selected", keys: ["f2"], run: focusInspector },
  {
    description: "move the selected nodes",
    keys: Object.keys(NUDGE_OFFSETS),
    isEnabled: hasSelectedNodes,
    run: nudgeSelection,
  },
  { description: "select all", keys: ["ctrl+a"], run: selectAllNodes },
  {
    description: "select several nodes, as with Shift held",
    keys: [],
    button: {
      location: "toolbar",
      icon: "multiSelect",
      label: "Select several (or hold Shift)",
      isPressed: (tab) => gestureState.get(tab).isMultiSelect,
    },
    isEnabled: hasNodes,
    run: (app, tab) =>
      gestureState.update(app, tab, { isMultiSelect: !gestureState.get(tab).isMultiSelect }),
  },
  {
    description: "arrange the nodes in layers",
    keys: [],
    button: { location: "toolbar", label: "Tidy" },
    isEnabled: hasNodes,
    run: tidyLayout,
  },
  {
    description: "duplicate the selected nodes",
    keys: ["ctrl+d"],
    button: { location: "inspector", icon: "duplicate", label: "Duplicate" },
    isEnabled: hasSelectedNodes,
    run: duplicateSelection,
  },
  {
    description: "delete what is selected",
    keys: ["delete", "backspace"],
    button: { location: "inspector", icon: "delete", label: "Delete" },
    run: deleteSelection,
  },
];

export const CANVAS_COMMANDS = [
  ...VIEW_COMMANDS,
  ...EDIT_COMMANDS.map((command) => ({ ...command, isEdit: true })),
];
