// Instances on the canvas. Each is a box, and each of its inputs and outputs is a port on that box.

import { measureTextWidth } from "neurosim/canvas/shapes.js";
import { h } from "preact";

/** @typedef {import("neurosim/canvas/shapes.js").Box} Box */
/** @typedef {import("neurosim/canvas/canvas_panel.js").Appearance} Appearance */

// editor/scope.py leaves space for boxes of this height.
const TITLE_HEIGHT = 44;
const PORT_SPACING = 28;
const PORT_HEIGHT = 21;
const PORT_PADDING = 14;
const PORT_VALUE_WIDTH = 16;
const PORT_OVERHANG = 5; // beyond the side of the box
const MAX_LABEL_LENGTH = 18;
const MAX_PORT_VALUE_LENGTH = 2;

/** @param {string} text */
function truncateLabel(text) {
  const characters = [...text];
  if (characters.length <= MAX_LABEL_LENGTH) return text;
  const half = MAX_LABEL_LENGTH / 2;
  return `${characters.slice(0, half).join("")}…${characters.slice(1 - half).join("")}`;
}

/** Returns `sizes`, with those of the boxes and their ports replaced.
 * @param {NodeRecord[]} nodes @param {Box[]} sizes @returns {Box[]} */
export function measureInstanceBoxes(nodes, sizes) {
  const measured = [...sizes];
  nodes.forEach(({ label, component }, boxIndex) => {
    if (component === undefined) return;
    const columns = [true, false].map((isInput) => {
      const indices = [...nodes.keys()].filter(
        (index) => nodes[index].port?.box === boxIndex && nodes[index].port?.isInput === isInput,
      );
      const labels = indices.map((index) => truncateLabel(nodes[index].port?.label ?? ""));
      const textWidth = Math.max(0, ...labels.map((text) => measureTextWidth(text, "600 14px")));
      return { indices, labels, width: textWidth + PORT_PADDING + PORT_VALUE_WIDTH };
    });
    const nameLines = [truncateLabel(label), truncateLabel(component)];
    const titleWidth = Math.max(...nameLines.map((line) => measureTextWidth(line)));
    const width = Math.max(titleWidth + 20, columns[0].width + columns[1].width + 4);
    const rowCount = Math.max(...columns.map(({ indices }) => indices.length));
    const height = TITLE_HEIGHT + PORT_SPACING * rowCount + 4;
    measured[boxIndex] = { x: 0, y: 0, width, height, isRound: false, nameLines };
    columns.forEach((column, columnIndex) => {
      const side = columnIndex ? 1 : -1;
      column.indices.forEach((index, row) => {
        measured[index] = {
          x: side * ((width - column.width) / 2 + PORT_OVERHANG),
          y: TITLE_HEIGHT + PORT_SPACING * (row + 0.5) - height / 2,
          width: column.width,
          height: PORT_HEIGHT,
          isRound: false,
          nameLines: [column.labels[row]],
          side,
        };
      });
    });
  });
  return measured;
}

/** The instance's name, and its component's under that. @param {Box} box */
export const renderInstanceTitle = ({ nameLines: [name, component], height }) => [
  h("text", { class: "name", y: 15 - height / 2, dy: "0.35em" }, name),
  h("text", { class: "component-name", y: 33 - height / 2, dy: "0.35em" }, component),
];

/** A longer value than fits is left to the tooltip. @param {Box} box @param {string} value */
export const renderPortText = ({ nameLines, width }, value = "") => [
  h("text", { class: "name", x: -PORT_VALUE_WIDTH / 2, dy: "0.35em" }, nameLines[0]),
  h(
    "text",
    { class: "parameter", x: width / 2 - PORT_VALUE_WIDTH * 0.7, dy: "0.35em" },
    value.length > MAX_PORT_VALUE_LENGTH ? "…" : value,
  ),
];

/** Whether a synapse or a wire can start at `node`. @param {NodeRecord} node */
export const canSendSignal = ({ component, port }) => component === undefined && !port?.isInput;

/** The index of the node that drives an instance's input, or else -1.
 * @param {DrawingRecord} drawing @param {number} portIndex */
export const findPortSourceIndex = ({ edges }, portIndex) =>
  edges.find(({ target }) => target === portIndex)?.source ?? -1;

/** Converts the appearance of the whole network to that of the level on the canvas.
 * @param {Appearance} appearance @param {ScopeRecord} scope @returns {Appearance} */
export function projectAppearanceOntoScope(appearance, scope) {
  const { nodes, nodeIndices, edgeIndices } = scope;
  /** @template Item
   * @param {ArrayLike<Item>} networkItems @param {ArrayLike<Item>} scopeItems
   * @param {(number | null)[]} indices */
  const selectItems = (networkItems, scopeItems, indices) =>
    indices.map((index, scopeIndex) =>
      index === null ? scopeItems[scopeIndex] : networkItems[index],
    );
  /** @param {Appearance["widestLabels"]} labels */
  const projectTexts = ({ nodeParameters, weights }) => ({
    // An input of the open instance may be a neuron outside it.
    nodeParameters: selectItems(nodeParameters, scope.labels.nodeParameters, nodeIndices).map(
      (lines, index) => (nodes[index].isInput ? [] : lines),
    ),
    weights: selectItems(weights, scope.labels.weights, edgeIndices),
  });
  /** @param {ParameterLabels} labels */
  const projectLabels = (labels) => ({
    ...labels,
    ...projectTexts(labels),
    effects: selectItems(labels.effects, scope.labels.effects, edgeIndices).join(""),
    strengths: selectItems(labels.strengths, scope.labels.strengths, edgeIndices).join(""),
  });
  /** @type {Appearance["getNodeStyle"]} */
  const getNodeStyle = (index) => {
    const { port, component, isInput } = nodes[index];
    if (component !== undefined) return {};
    const sourceIndex = port?.isInput ? findPortSourceIndex(scope, index) : index;
    const networkIndex = nodeIndices[sourceIndex] ?? null;
    if (networkIndex === null) return { value: "0", className: "unconnected" };
    const style = appearance.getNodeStyle(networkIndex);
    const { value, isOn, isHidden } = style;
    return isInput || port?.isInput ? { value, isOn, isHidden } : style;
  };
  return {
    labels: projectLabels(appearance.labels),
    previousLabels: appearance.previousLabels && projectLabels(appearance.previousLabels),
    widestLabels: projectTexts(appearance.widestLabels),
    getNodeStyle,
    pulses: appearance.pulses
      .map((pulse) => ({ ...pulse, edgeIndex: edgeIndices.indexOf(pulse.edgeIndex) }))
      .filter(({ edgeIndex }) => edgeIndex >= 0),
  };
}
