// The curve of an edge that starts or ends at a port. It depends on the measured size of the boxes,
// so it is computed here and not in Python.

import { getPointOnCurve } from "neurosim/canvas/routes.js";
import { findOutlinePoint, getRelativeDistance } from "neurosim/canvas/shapes.js";
import { interpolatePoints } from "neurosim/util/geometry.js";
import { range } from "neurosim/util/numbers.js";

/** @typedef {import("neurosim/canvas/shapes.js").Box} Box */
/** @typedef {import("neurosim/canvas/routes.js").Curve} Curve */

const DETOURS = [0, 45, -45, 90, -90, 135, -135, 190, -190];
const SAMPLE_FRACTIONS = range(1, 16).map((index) => index / 16);
const MIN_HORIZONTAL_REACH = 50;
const PARALLEL_SPACING = 30;
const PORT_GAP = 2;
const NODE_GAP = 6; // clears an output's second ring

/** It leaves or enters a port from the side, with the smallest detour that avoids the most `boxes`.
 * @param {Box} from @param {Box} to @param {Box[]} boxes @param {number} parallelIndex
 * @returns {Curve} */
export function createWireCurve(from, to, boxes, parallelIndex = 0) {
  const obstacles = boxes.filter((box) => box !== from && box !== to && !box.side);
  let best = { curve: createCurveWithDetour(from, to, 0), collisionCount: Infinity };
  for (const detour of DETOURS) {
    const curve = createCurveWithDetour(from, to, detour + PARALLEL_SPACING * parallelIndex);
    const collisionCount = SAMPLE_FRACTIONS.map((fraction) =>
      getPointOnCurve(curve, fraction),
    ).filter((point) => obstacles.some((box) => getRelativeDistance(box, point, 3) < 1)).length;
    if (collisionCount < best.collisionCount) best = { curve, collisionCount };
    if (collisionCount === 0) break;
  }
  return best.curve;
}

/** @param {Box} from @param {Box} to @param {number} detour downwards @returns {Curve} */
function createCurveWithDetour(from, to, detour) {
  const reach = Math.max(Math.abs(to.x - from.x) / 2.5, MIN_HORIZONTAL_REACH);
  /** @param {Box} box @param {Box} other @param {number} gap @returns {[Point, Point]} */
  const getEndAndControl = (box, other, gap) => {
    if (box.side) {
      const x = box.x + box.side * (box.width / 2 + gap);
      return [
        [x, box.y],
        [x + box.side * reach, box.y + detour],
      ];
    }
    const [x, y] = interpolatePoints([box.x, box.y], [other.x, other.y], 0.4);
    return [findOutlinePoint(box, [x, y + detour], gap), [x, y + detour]];
  };
  const [start, firstControl] = getEndAndControl(from, to, 0);
  const [end, secondControl] = getEndAndControl(to, from, to.side ? PORT_GAP : NODE_GAP);
  return [start, firstControl, secondControl, end];
}
