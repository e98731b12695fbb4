// A signal on a synapse.

import { getPointOnCurve } from "neurosim/canvas/routes.js";
import { range } from "neurosim/util/numbers.js";
import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * It moves from one fraction of its synapse to another when it is mounted, and then rests at `to`.
 * @typedef {object} PulseProps
 * @property {string} key
 * @property {number} edgeIndex
 * @property {"" | "negative" | "veto" | "error"} kind
 * @property {number} from
 * @property {number} to
 * @property {number} durationMs
 * @property {number} [delayMs]
 * @property {boolean} [vanishes] on arrival
 */

const KEYFRAME_INTERVALS = 8;

/** @param {Omit<PulseProps, "key"> & { curve: import("neurosim/canvas/routes.js").Curve }} props */
export function Pulse({ curve, kind, from, to, durationMs, delayMs = 0, vanishes }) {
  const ref = useRef(/** @type {SVGCircleElement | null} */ (null));
  const getTransform = (/** @type {number} */ fraction) =>
    `translate(${getPointOnCurve(curve, fraction).join("px,")}px)`;
  useLayoutEffect(() => {
    if (!durationMs) return;
    const keyframes = range(0, KEYFRAME_INTERVALS + 1).map((index) => ({
      transform: getTransform(from + ((to - from) * index) / KEYFRAME_INTERVALS),
      opacity: 1,
    }));
    ref.current?.animate(keyframes, { duration: durationMs, delay: delayMs });
  }, []);
  const style = `transform: ${getTransform(to)}; opacity: ${vanishes ? 0 : 1}`;
  return h("circle", { ref, class: `pulse ${kind}`, r: 6, style });
}
