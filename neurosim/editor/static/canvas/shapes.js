// The size and the outline of a node.

import { interpolatePoints } from "neurosim/util/geometry.js";

/** `x` and `y` are its center. `side` is -1 for an input of an instance, and 1 for an output.
 * @typedef {{ x: number, y: number, width: number, height: number, isRound: boolean,
 *   nameLines: string[], side?: number }} Box */

export const LINE_HEIGHT = 18;
export const PIXEL_NODE_SIZE = 84;
const MAX_LINE_LENGTH = 13; // characters of a name
const MAX_CACHED_WIDTHS = 10_000;

const measuringContext = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
/** Measuring is slow, and every step needs the same few texts. @type {Map<string, number>} */
const widthCache = new Map();

/** @param {string} text */
export function measureTextWidth(text, font = "600 16px") {
  const cachedWidth = widthCache.get(font + text);
  if (cachedWidth !== undefined) return cachedWidth;
  if (widthCache.size > MAX_CACHED_WIDTHS) widthCache.clear();
  measuringContext.font = `${font} system-ui, sans-serif`;
  const { width } = measuringContext.measureText(text);
  widthCache.set(font + text, width);
  return width;
}

/** A long name goes on several lines, broken between its words if it has any. @param {string} name */
function wrapNodeName(name) {
  const lines = [""];
  for (const word of name.match(/[^ _=-]{1,16}[ _=-]?|[ _=-]/gu) ?? []) {
    const last = lines.length - 1;
    if (lines[last] && (lines[last] + word).length > MAX_LINE_LENGTH) lines.push(word);
    else lines[last] += word;
  }
  return lines;
}

/** A box centered on (0, 0). @param {NodeRecord} node @param {string[]} parameterLines @returns {Box} */
export function measureNodeBox(node, parameterLines) {
  const box = { x: 0, y: 0, isRound: !node.isInput && !node.isPixel };
  if (node.isPixel)
    return { ...box, width: PIXEL_NODE_SIZE, height: PIXEL_NODE_SIZE, nameLines: [] };
  const nameLines = wrapNodeName(node.label);
  const lineWidths = [
    ...nameLines.map((line) => measureTextWidth(line)),
    ...parameterLines.map((line) => measureTextWidth(line, "15px")),
  ];
  const textWidth = Math.max(...lineWidths);
  const textHeight = LINE_HEIGHT * lineWidths.length;
  const size = box.isRound
    ? { width: Math.max(60, textWidth * 1.18 + 14), height: Math.max(60, textHeight * 1.2 + 14) }
    : { width: Math.max(44, textWidth + 20), height: Math.max(44, textHeight + 14) };
  return { ...box, ...size, nameLines };
}

/** 1 on the outline, and less inside it. @param {Box} box @param {Point} point */
export function getRelativeDistance(box, [x, y], margin = 0) {
  const dx = (x - box.x) / (box.width / 2 + margin);
  const dy = (y - box.y) / (box.height / 2 + margin);
  return box.isRound ? Math.hypot(dx, dy) : Math.max(Math.abs(dx), Math.abs(dy));
}

/** Where the line from a box's center to `point` crosses its outline.
 * @param {Box} box @param {Point} point */
export function findOutlinePoint(box, point, margin = 0) {
  const distance = getRelativeDistance(box, point, margin) || 1;
  return interpolatePoints([box.x, box.y], point, 1 / distance);
}
