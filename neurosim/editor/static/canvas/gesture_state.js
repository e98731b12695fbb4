// The gesture that is under way on a tab's canvas. Points are in the drawing's coordinates.

import { TabSlice } from "neurosim/app/tab.js";

const NO_GESTURE = {
  /** The grid position of each node that is being dragged. */
  draggedPositions: /** @type {ReadonlyMap<string, Point>} */ (new Map()),
  /** The node that a new synapse comes from, the pointer, and the node under the pointer. */
  sourceName: /** @type {string | null} */ (null),
  pointer: /** @type {Point | null} */ (null),
  targetIndex: -1,
  selectionBox: /** @type {[Point, Point] | null} */ (null),
  /** The grid position at which a node that is dragged from the toolbar would be added. */
  dropPosition: /** @type {Point | null} */ (null),
};

export const gestureState = new TabSlice({
  ...NO_GESTURE,
  /** Whether clicks add to the selection, and a drag draws a box, as with Shift. */
  isMultiSelect: false,
});

/** @param {App} app @param {Tab} tab */
export const cancelGesture = (app, tab) => gestureState.update(app, tab, NO_GESTURE);

/** The next node that is activated gets a synapse from this one.
 * @param {App} app @param {Tab} tab @param {string} sourceName */
export const startConnection = (app, tab, sourceName) =>
  gestureState.update(app, tab, { sourceName });
