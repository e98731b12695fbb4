// Opening instances, and the edits that make and connect them.

import { submitEdits } from "neurosim/actions/editing.js";
import { refreshRecord } from "neurosim/actions/evaluation.js";
import { clearSelection, selectNetworkNode, selectNodes } from "neurosim/actions/selection.js";
import { showMessage } from "neurosim/actions/view.js";
import { getScenarioFields } from "neurosim/app/client.js";

/** Shows the inside of an instance on the canvas, or the top level if `instancePath` is empty.
 * @param {App} app @param {Tab} tab @param {string[]} instancePath */
export function openInstancePath(app, tab, instancePath) {
  clearSelection(app, tab);
  app.updateTab(tab, { instancePath });
  return refreshRecord(app, tab);
}

/** @param {App} app @param {Tab} tab */
export function openSelectedInstance(app, tab) {
  const node = tab.selectedCanvasNode;
  const box = node?.port ? tab.canvasDrawing?.nodes[node.port.box] : node;
  return box && openInstancePath(app, tab, [...(tab.scope?.path ?? []), box.name]);
}

/** Goes out one level, and selects the instance that was open. @param {App} app @param {Tab} tab */
export async function closeInstance(app, tab) {
  const path = tab.scope?.path ?? [];
  await openInstancePath(app, tab, path.slice(0, -1));
  selectNodes(app, tab, path.slice(-1));
}

/** Selects a node of the whole network, after opening its instance if the canvas lacks it.
 * @param {App} app @param {Tab} tab @param {string} name */
export async function revealNetworkNode(app, tab, name) {
  const nodes = tab.stage?.drawing.nodes ?? [];
  const index = nodes.findIndex((node) => node.name === name);
  if (index >= 0 && !tab.isNodeOnCanvas(index)) {
    await openInstancePath(app, tab, nodes[index].instancePath ?? []);
  }
  selectNetworkNode(app, tab, name);
}

/** Drives an input of an instance from `source`, or leaves it at 0 if that is null.
 * @param {App} app @param {Tab} tab @param {PortRecord} port @param {string | null} source */
export function setPortSource(app, tab, port, source) {
  const name = tab.canvasDrawing?.nodes[port.box].name ?? "";
  return submitEdits(app, tab, { op: "set_instance_source", name, port: port.name, source });
}

/** Connects `source` to an input of an instance. For its box, that is the first free input.
 * @param {App} app @param {Tab} tab @param {string} source @param {NodeRecord} target */
export async function connectToInstance(app, tab, source, target) {
  const { nodes = [], edges = [] } = tab.canvasDrawing ?? {};
  const isFreeInput = (/** @type {NodeRecord} */ { port }, /** @type {number} */ index) =>
    port?.isInput && nodes[port.box] === target && edges.every((edge) => edge.target !== index);
  const port = target.port ?? nodes.find(isFreeInput)?.port;
  if (port?.isInput) return setPortSource(app, tab, port, source);
  showMessage(app, "Connect to one of the inputs on the left side of the box.");
  return false;
}

/** @param {App} app @param {Tab} tab */
export const groupSelectedNodes = (app, tab) =>
  submitEdits(app, tab, { op: "group", names: tab.selection.names });

/** The text with every component defined in place, so that it needs no other file. If Python
 * cannot do that, it is the text as it is. @param {App} app @param {Tab} tab */
export async function getSelfContainedText(app, tab) {
  const { text } = tab;
  if (!tab.settings?.hasComponentFiles) return text; // saving then needs no Python
  /** @type {EditMessage[]} */
  const edits = [{ op: "inline_components" }];
  const request = { ...getScenarioFields(tab, text), edits };
  const reply = await app.client.send("edit", request).catch(() => null);
  return reply?.text ?? text;
}
