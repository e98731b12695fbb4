// The commands for components and their instances.

import {
  closeInstance,
  groupSelectedNodes,
  openSelectedInstance,
} from "neurosim/actions/components.js";
import { openDialog } from "neurosim/actions/view.js";

/** Whether the selection is one instance, or one of its ports. @param {Tab} tab */
const isInstanceSelected = ({ selectedCanvasNode: node }) =>
  node?.component !== undefined || node?.port !== undefined;

/** @type {Command[]} */
export const COMPONENT_COMMANDS = [
  {
    description: "place a component from the palette",
    keys: ["k"],
    isEdit: true,
    button: { location: "toolbar", icon: "component", label: "Component" },
    isEnabled: (tab) => tab.acceptsGestures,
    run: (app) => openDialog(app, "palette"),
  },
  {
    description: "make a component from the selected nodes",
    keys: ["g"],
    isEdit: true,
    button: { location: "inspector", label: "Make component" },
    isEnabled: (tab) => tab.selection.names.length > 1,
    run: groupSelectedNodes,
  },
  {
    description: "open the selected instance",
    keys: ["o"],
    isEdit: true,
    button: { location: "inspector", label: "Look inside" },
    isEnabled: isInstanceSelected,
    run: openSelectedInstance,
  },
  {
    description: "go up from the open instance",
    keys: ["u"],
    isEdit: true,
    isEnabled: (tab) => Boolean(tab.scope?.path.length),
    run: closeInstance,
  },
];
