// The curve of each edge, and the position of its label. Python decides each edge's route, its
// `bend`, as it does for the exports: see visualization/diagrams/routing.py.

import { findOutlinePoint, measureTextWidth } from "neurosim/canvas/shapes.js";
import { createWireCurve } from "neurosim/canvas/wires.js";
import { getDistance, interpolatePoints } from "neurosim/util/geometry.js";

/** @typedef {import("neurosim/canvas/shapes.js").Box} Box */
/** @typedef {[Point, Point, Point, Point]} Curve a cubic Bézier curve */

const LABEL_FRACTIONS = [0.5, 0.58, 0.42, 0.66, 0.34, 0.74, 0.26, 0.82, 0.18];
const LABEL_HEIGHT = 20;
const ARROWHEAD_GAP = 6; // clears an output's second ring
const OVERLAP_COST = 100;
const CROSSING_COST = 10;

/** @param {Curve} curve @param {number} fraction @returns {Point} */
export function getPointOnCurve([a, b, c, d], fraction) {
  const ab = interpolatePoints(a, b, fraction);
  const bc = interpolatePoints(b, c, fraction);
  const cd = interpolatePoints(c, d, fraction);
  const abc = interpolatePoints(ab, bc, fraction);
  return interpolatePoints(abc, interpolatePoints(bc, cd, fraction), fraction);
}

/** @param {Curve} curve */
export const formatCurvePath = ([start, ...rest]) => `M${start}C${rest.join(" ")}`;

/** @param {{ source: number, target: number, bend: number, index?: number }[]} edges @param {Box[]} boxes
 * @param {{ cellSize: Point, isVertical?: boolean }} grid in whose units the bends are
 * @returns {Curve[]} */
export function createEdgeCurves(edges, boxes, { cellSize: [cellWidth, cellHeight], isVertical }) {
  return edges.map(({ source, target, bend, index }) => {
    const from = boxes[source];
    const to = boxes[target];
    if (from.side || to.side) return createWireCurve(from, to, boxes, index);
    if (from === to) return createLoopCurve(from, Math.abs(bend) - 1, bend > 0);
    const columns = (to.x - from.x) / cellWidth;
    const rows = (to.y - from.y) / cellHeight;
    // A vertical drawing is the mirror image of its grid.
    const factor = (isVertical ? -bend : bend) / (Math.hypot(columns, rows) || 1);
    return createArcCurve(from, to, [-rows * factor * cellWidth, columns * factor * cellHeight]);
  });
}

/** @param {Box} from @param {Box} to @param {Point} offset of its middle from the straight line
 * @returns {Curve} */
export function createArcCurve(from, to, [dx, dy] = [0, 0]) {
  // A quadratic curve goes half way to its control point.
  /** @type {Point} */
  const direction = [(from.x + to.x) / 2 + 2 * dx, (from.y + to.y) / 2 + 2 * dy];
  const start = findOutlinePoint(from, direction);
  const end = findOutlinePoint(to, direction, ARROWHEAD_GAP);
  // The ends on the outlines have already moved towards it.
  const control = interpolatePoints(
    interpolatePoints(start, end, 0.5),
    direction,
    dx || dy ? 0.75 : 0,
  );
  return [
    start,
    interpolatePoints(start, control, 2 / 3),
    interpolatePoints(end, control, 2 / 3),
    end,
  ];
}

/** Each further loop of a node is wider. @param {Box} box @param {number} index @returns {Curve} */
export function createLoopCurve(box, index, isBelow = false) {
  const direction = isBelow ? 1 : -1;
  const width = 30 + 16 * index;
  const y = box.y + direction * (box.height / 2 + 46 + 30 * index);
  /** @type {Point} */
  const outgoing = [box.x + width * 0.6, y];
  /** @type {Point} */
  const incoming = [box.x - width * 1.7, y - 6 * direction];
  const end = findOutlinePoint(box, incoming, ARROWHEAD_GAP);
  return [findOutlinePoint(box, outgoing), outgoing, incoming, end];
}

/**
 * Each label goes where it covers no node and no other label and, if it can, no other synapse.
 * `overlapCount` is the number of labels for which there was no such position.
 * @param {Curve[]} curves @param {string[]} texts @param {Box[]} boxes
 */
export function placeLabels(curves, texts, boxes) {
  const candidatesByCurve = curves.map((curve) =>
    LABEL_FRACTIONS.map((fraction) => getPointOnCurve(curve, fraction)),
  );
  const obstacles = boxes.map(({ x, y, width, height }) => ({ x, y, width, height }));
  let overlapCount = 0;
  const positions = candidatesByCurve.map((candidates, index) => {
    const width = measureTextWidth(texts[index]) + 6;
    const countOverlaps = (/** @type {Point} */ [x, y]) =>
      obstacles.filter(
        (box) =>
          Math.abs(box.x - x) < (box.width + width) / 2 &&
          Math.abs(box.y - y) < (box.height + LABEL_HEIGHT) / 2,
      ).length;
    const countCrossings = (/** @type {Point} */ point) =>
      candidatesByCurve.filter(
        (others) => others !== candidates && others.some((other) => getDistance(other, point) < 15),
      ).length;
    const costs = candidates.map(
      (point, rank) =>
        OVERLAP_COST * countOverlaps(point) + CROSSING_COST * countCrossings(point) + rank,
    );
    const position = candidates[costs.indexOf(Math.min(...costs))];
    if (texts[index]) {
      if (countOverlaps(position)) overlapCount += 1;
      obstacles.push({ x: position[0], y: position[1], width, height: LABEL_HEIGHT });
    }
    return position;
  });
  return { positions, overlapCount };
}
