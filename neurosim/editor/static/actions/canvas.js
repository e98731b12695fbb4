// What can be done to a drawing, whether by mouse, touch or keyboard. Positions are on the grid.

import { connectToInstance, setPortSource } from "neurosim/actions/components.js";
import { submitEdits } from "neurosim/actions/editing.js";
import { clearSelection, getCurrentName, selectNodes } from "neurosim/actions/selection.js";
import { showMessage } from "neurosim/actions/view.js";
import { range } from "neurosim/util/numbers.js";

const LAYER_SPACING = 2;
const ROW_SPACING = 1.25;

/** A port is not among these, since it moves with its box. @param {Tab} tab */
const getDrawnNodes = (tab) => tab.canvasDrawing?.nodes.filter((node) => !node.port) ?? [];

/** @param {Tab} tab @param {NodeRecord} node */
const getNodePosition = (tab, node) => tab.movedPositions.get(node.name) ?? node.position;

/** The box of an instance is about two rows high.
 * @param {Point} position @param {boolean} isInstance @returns {Point[]} */
const getCoveredPositions = ([column, row], isInstance) =>
  (isInstance ? [-0.4, 0.4] : [0]).map((offset) => [column, row + offset]);

/** @param {Tab} tab */
const getOccupiedPositions = (tab) => [
  ...getDrawnNodes(tab).flatMap((node) =>
    getCoveredPositions(getNodePosition(tab, node), node.component !== undefined),
  ),
  ...tab.addedPositions,
];

/** @param {Point} position @param {Point[]} occupied @param {number} minColumnGap */
const isPositionFree = ([column, row], occupied, minColumnGap) =>
  occupied.every(([x, y]) => Math.abs(x - column) >= minColumnGap || Math.abs(y - row) >= 1);

/** Adds a node, and a synapse to it from `source` if that is given.
 * @param {App} app @param {Tab} tab @param {NodeKind} kind @param {Point} position
 * @param {string} [source] */
export function addNode(app, tab, kind, position = findFreePosition(tab, kind), source) {
  app.updateTab(tab, { addedPositions: [...tab.addedPositions, position] });
  clearSelection(app, tab);
  return submitEdits(app, tab, { op: "add", kind, position: position, source });
}

/** Places an instance. `definition` is a scenario's text, for a component that is not defined yet.
 * @param {App} app @param {Tab} tab @param {string} component @param {string} [definition] */
export async function addInstance(app, tab, component, definition) {
  const position = findFreePosition(tab, "instance");
  app.updateTab(tab, { addedPositions: [...tab.addedPositions, position] });
  clearSelection(app, tab);
  await submitEdits(app, tab, { op: "add_instance", component, position: position, definition });
  fitCanvas(app, tab); // the grid widens for the box
}

/** Inputs go under each other, and neurons in layers to their right, in view if possible.
 * @param {Tab} tab @param {NodeKind | "instance"} kind @returns {Point} */
function findFreePosition(tab, kind) {
  const inputs = getDrawnNodes(tab).filter((node) => node.isInput);
  const occupied = getOccupiedPositions(tab);
  const [left, top] = inputs.length ? getNodePosition(tab, inputs[0]) : [0, 0];
  const rows = range(0, kind === "input" ? occupied.length + 1 : Math.max(inputs.length, 2));
  const layers = kind === "input" ? [0] : range(1, occupied.length + 2);
  /** @type {Point[]} */
  const candidates = layers.flatMap((layer) =>
    rows.map(
      (row) => /** @type {Point} */ ([left + LAYER_SPACING * layer, top + ROW_SPACING * row]),
    ),
  );
  const free = candidates.filter((position) =>
    getCoveredPositions(position, kind === "instance").every((point) =>
      isPositionFree(point, occupied, 1.5),
    ),
  );
  return free.find((position) => tab.camera?.isInView(position)) ?? free[0] ?? [left, top - 1];
}

/** @param {App} app @param {Tab} tab @param {string} source @param {string} target */
export async function connectNodes(app, tab, source, target) {
  const targetNode = tab.canvasDrawing?.nodes.find((node) => node.name === target);
  if (targetNode?.port || targetNode?.component !== undefined) {
    return connectToInstance(app, tab, source, targetNode);
  }
  if (targetNode?.isInput) {
    showMessage(app, `${target} is an input, and only a neuron can receive a synapse.`);
    return false;
  }
  selectNodes(app, tab, [target]);
  return submitEdits(app, tab, { op: "connect", source, target });
}

/** @param {App} app @param {Tab} tab @param {ReadonlyMap<string, Point>} positions */
export function moveNodes(app, tab, positions) {
  app.updateTab(tab, { movedPositions: new Map([...tab.movedPositions, ...positions]) });
  return submitEdits(app, tab, { op: "move", positions: Object.fromEntries(positions) });
}

/** The position of each selected node, plus an offset. @param {Tab} tab @param {Point} offset */
export function getShiftedSelection(tab, [columnOffset, rowOffset]) {
  const nodes = getDrawnNodes(tab).filter((node) => tab.selection.names.includes(node.name));
  return new Map(
    nodes.map((node) => {
      const [column, row] = getNodePosition(tab, node);
      return [node.name, /** @type {Point} */ ([column + columnOffset, row + rowOffset])];
    }),
  );
}

/** @param {App} app @param {Tab} tab */
export function deleteSelection(app, tab) {
  const { names, synapse } = tab.selection;
  const target = tab.canvasDrawing?.nodes.find((node) => node.name === synapse?.target);
  const port = (target ?? tab.selectedCanvasNode)?.port;
  clearSelection(app, tab);
  if (port?.isInput) setPortSource(app, tab, port, null);
  else if (synapse) submitEdits(app, tab, { op: "disconnect", ...synapse });
  else if (names.length) submitEdits(app, tab, { op: "delete", names });
}

/** The copies go below the originals, at the first rows that are free. @param {App} app @param {Tab} tab */
export function duplicateSelection(app, tab) {
  const occupied = getOccupiedPositions(tab);
  const getPositions = (/** @type {number} */ offset) => [
    ...getShiftedSelection(tab, [0, offset]).values(),
  ];
  const hasInstance = getDrawnNodes(tab).some(
    ({ name, component }) => component !== undefined && tab.selection.names.includes(name),
  );
  const isFree = (/** @type {Point} */ position) =>
    getCoveredPositions(position, hasInstance).every((point) => isPositionFree(point, occupied, 1));
  let rowOffset = ROW_SPACING;
  while (!getPositions(rowOffset).every(isFree)) {
    rowOffset += 0.25;
  }
  app.updateTab(tab, { addedPositions: [...tab.addedPositions, ...getPositions(rowOffset)] });
  submitEdits(app, tab, { op: "copy", names: tab.selection.names, offset: [0, rowOffset] });
}

/** @param {App} app @param {Tab} tab */
export function selectAllNodes(app, tab) {
  const names = getDrawnNodes(tab).map((node) => node.name);
  selectNodes(app, tab, names);
}

/** @param {App} app @param {Tab} tab @param {string} name @param {string} newName */
export async function renameNode(app, tab, name, newName) {
  if (getCurrentName(tab, name) === newName) return true;
  return submitEdits(app, tab, { op: "rename", name, newName: newName });
}

/** @param {App} app @param {Tab} tab */
export async function tidyLayout(app, tab) {
  await submitEdits(app, tab, { op: "reset_layout" });
  fitCanvas(app, tab);
}

/** @param {App} app @param {Tab} tab */
export const fitCanvas = (app, tab) => app.updateTab(tab, { camera: null });

/** @param {App} app @param {Tab} tab @param {number} factor @param {Point} [center] on the screen */
export const zoomCanvas = (app, tab, factor, center) =>
  app.updateTab(tab, { camera: tab.camera?.zoomBy(factor, center) ?? null });

/** @param {App} app @param {Tab} tab @param {Point} offset in pixels */
export const panCanvas = (app, tab, offset) =>
  app.updateTab(tab, { camera: tab.camera?.panBy(offset) ?? null });
