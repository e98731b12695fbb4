// Adding, moving and removing the points of the plane.

import { submitEdits } from "neurosim/actions/editing.js";
import { TabSlice } from "neurosim/app/tab.js";
import { DRAG_THRESHOLD } from "neurosim/canvas/gestures.js";
import { PLOT_RANGE } from "neurosim/panels/plot.js";
import { useApp } from "neurosim/ui/hooks.js";
import { getDistance, getPointerOffset } from "neurosim/util/geometry.js";
import { clamp } from "neurosim/util/numbers.js";
import { useRef } from "preact/hooks";

/** @typedef {PlaneRecord["points"]} PlanePoints */

const GRAB_RADIUS = 16; // pixels

export const planeState = new TabSlice({
  /** What a click does: it adds a point of the class with this index, removes one, or nothing. */
  tool: /** @type {number | "remove" | null} */ (null),
  /** The points of `plane` with the user's changes, until the next record has them. */
  preview: /** @type {{ plane: PlaneRecord, points: PlanePoints } | null} */ (null),
});

/** @param {Tab} tab @param {PlaneRecord} plane */
export function getDisplayedPoints(tab, plane) {
  const { preview } = planeState.get(tab);
  return preview?.plane === plane ? preview.points : plane.points;
}

/** In the data's own units, to about a hundredth of each axis.
 * @param {PlaneRecord} plane @param {number[]} position */
function toFeatureValues(plane, position) {
  return plane.bounds.map(([min, max], axis) => {
    const resolution = 10 ** Math.floor(Math.log10((max - min) / 100));
    const value = min + (position[axis] / PLOT_RANGE) * (max - min);
    return Number((Math.round(value / resolution) * resolution).toPrecision(12));
  });
}

/** Returns the pointer listeners of the plane's element.
 * @param {Tab} tab @param {PlaneRecord} plane @param {import("neurosim/panels/plot.js").PlotArea} area */
export function usePointEditing(tab, plane, area) {
  const app = useApp();
  const press = useRef(
    /** @type {{ index: number, start: Point, hasMoved: boolean } | null} */ (null),
  );
  /** @typedef {EventOn<Element, PointerEvent>} PlaneEvent */
  const getPixel = (/** @type {PlaneEvent} */ event) =>
    getPointerOffset(event, event.currentTarget);
  const getPosition = (/** @type {PlaneEvent} */ event) =>
    area
      .fromPixel(getPixel(event))
      .map((value) => clamp(value, 0.01 * PLOT_RANGE, 0.99 * PLOT_RANGE));
  const showPreview = (/** @type {PlanePoints} */ points) =>
    planeState.update(app, tab, { preview: { plane, points } });
  const submitPointEdit = async (/** @type {EditMessage} */ edit) => {
    if (!(await submitEdits(app, tab, edit))) planeState.update(app, tab, { preview: null });
  };
  return {
    onPointerDown(/** @type {PlaneEvent} */ event) {
      const start = getPixel(event);
      const distances = getDisplayedPoints(tab, plane).map((point) =>
        getDistance(area.toPixel(point), start),
      );
      const minDistance = Math.min(...distances);
      const index = minDistance < GRAB_RADIUS ? distances.indexOf(minDistance) : -1;
      press.current = { index, start, hasMoved: false };
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    onPointerMove(/** @type {PlaneEvent} */ event) {
      if (!press.current) return;
      const { index, start } = press.current;
      press.current.hasMoved ||= getDistance(start, getPixel(event)) > DRAG_THRESHOLD;
      const points = getDisplayedPoints(tab, plane);
      if (!press.current.hasMoved || !points[index]) return;
      const [x, y] = getPosition(event);
      showPreview(points.with(index, [x, y, points[index][2]]));
    },
    onPointerUp(/** @type {PlaneEvent} */ event) {
      if (!press.current) return;
      const { index, hasMoved } = press.current;
      press.current = null;
      const { tool } = planeState.get(tab);
      const points = getDisplayedPoints(tab, plane);
      const [x, y] = getPosition(event);
      const position = toFeatureValues(plane, [x, y]);
      if (hasMoved) {
        if (index >= 0) submitPointEdit({ op: "edit_point", index, position });
      } else if (tool === "remove" && index >= 0) {
        showPreview(points.toSpliced(index, 1));
        submitPointEdit({ op: "edit_point", index, position: null });
      } else if (typeof tool === "number" && plane.classes[tool]) {
        showPreview([...points, [x, y, tool]]);
        submitPointEdit({
          op: "edit_point",
          index: null,
          position,
          outputsOn: plane.classes[tool].on,
        });
      }
    },
    onPointerCancel() {
      press.current = null;
      planeState.update(app, tab, { preview: null });
    },
  };
}
