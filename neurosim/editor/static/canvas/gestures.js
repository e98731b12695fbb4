// Pointers on the canvas: a mouse, a pen and fingers all arrive here.

import {
  addNode,
  connectNodes,
  getShiftedSelection,
  moveNodes,
  panCanvas,
  zoomCanvas,
} from "neurosim/actions/canvas.js";
import { openSelectedInstance } from "neurosim/actions/components.js";
import {
  clearSelection,
  getSynapseId,
  selectNodes,
  selectSynapse,
} from "neurosim/actions/selection.js";
import { snapToGrid } from "neurosim/canvas/camera.js";
import { cancelGesture, gestureState, startConnection } from "neurosim/canvas/gesture_state.js";
import { canSendSignal } from "neurosim/canvas/instances.js";
import { getRelativeDistance } from "neurosim/canvas/shapes.js";
import { focusInspector } from "neurosim/commands/canvas.js";
import { getDistance, getPointerOffset } from "neurosim/util/geometry.js";

/** What a press does as the pointer moves and lifts. Points are in the drawing's coordinates.
 * @typedef {{ onMove?: (point: Point) => void, onDrop?: (point: Point) => void,
 *   onClick?: () => void }} DragHandlers */
/** @typedef {EventOn<SVGElement, PointerEvent>} CanvasEvent */

export const DRAG_THRESHOLD = 6; // pixels that the pointer may move during a click
const NODE_HIT_MARGIN = 6;
const NEW_NODE_CLEARANCE = 40;

/** @param {Scene} scene @param {Point} point */
const findNodeAtPoint = ({ boxes }, point, excludedIndex = -1) =>
  boxes.findLastIndex(
    (box, index) => index !== excludedIndex && getRelativeDistance(box, point, NODE_HIT_MARGIN) < 1,
  );

/** A click on a node, or Enter on it.
 * @param {Scene} scene @param {number} nodeIndex @param {boolean} extendsSelection */
export function activateNode({ app, tab, drawing, onNodeClick }, nodeIndex, extendsSelection) {
  const { sourceName } = gestureState.get(tab);
  const { port } = drawing.nodes[nodeIndex];
  // Among several selected nodes, a port stands for its instance.
  const { name } =
    drawing.nodes[port && extendsSelection && sourceName === null ? port.box : nodeIndex];
  const { names } = tab.selection;
  const wasSelected = names.includes(name);
  cancelGesture(app, tab);
  if (sourceName !== null) {
    connectNodes(app, tab, sourceName, name);
  } else if (extendsSelection) {
    selectNodes(app, tab, wasSelected ? names.filter((other) => other !== name) : [...names, name]);
  } else {
    selectNodes(app, tab, wasSelected && !tab.acceptsGestures ? [] : [name]);
    onNodeClick?.(nodeIndex);
  }
}

/** A click on a synapse, or Enter on it. @param {Scene} scene @param {number} edgeIndex */
export function activateEdge({ app, tab, drawing }, edgeIndex) {
  selectSynapse(app, tab, getSynapseId(drawing, drawing.edges[edgeIndex]));
}

/** Moves the selection. A single node that is dropped on another is connected to it instead.
 * @param {Scene} scene @param {number} nodeIndex @param {Point} start @returns {DragHandlers} */
function createNodeDrag(scene, nodeIndex, start) {
  const { app, tab, camera, drawing } = scene;
  const node = drawing.nodes[drawing.nodes[nodeIndex].port?.box ?? nodeIndex];
  const { name } = node;
  return {
    onMove(pointer) {
      if (!tab.selection.names.includes(name)) selectNodes(app, tab, [name]);
      const canConnect = tab.selection.names.length === 1 && canSendSignal(node);
      const targetIndex = canConnect ? findNodeAtPoint(scene, pointer, nodeIndex) : -1;
      const offset = snapToGrid(
        camera.drawingToGrid([pointer[0] - start[0], pointer[1] - start[1]]),
      );
      const isConnecting = targetIndex >= 0;
      gestureState.update(app, tab, {
        pointer,
        targetIndex,
        sourceName: isConnecting ? name : null,
        draggedPositions: isConnecting ? new Map() : getShiftedSelection(tab, offset),
      });
    },
    onDrop() {
      const { targetIndex, draggedPositions } = gestureState.get(tab);
      if (targetIndex >= 0) connectNodes(app, tab, name, drawing.nodes[targetIndex].name);
      else if (draggedPositions.size) moveNodes(app, tab, draggedPositions);
    },
  };
}

/** From a node's handle to a neuron, or to an empty position, where a new neuron then appears.
 * @param {Scene} scene @param {number} nodeIndex @returns {DragHandlers} */
function createConnectionDrag(scene, nodeIndex) {
  const { app, tab, camera, drawing, boxes } = scene;
  const sourceName = drawing.nodes[nodeIndex].name;
  return {
    onClick: () => startConnection(app, tab, sourceName),
    onMove(pointer) {
      const targetIndex = findNodeAtPoint(scene, pointer);
      gestureState.update(app, tab, { sourceName, pointer, targetIndex });
    },
    onDrop(point) {
      const { targetIndex } = gestureState.get(tab);
      const position = snapToGrid(camera.drawingToGrid(point));
      const isFree = boxes.every((box) => getRelativeDistance(box, point, NEW_NODE_CLEARANCE) > 1);
      if (targetIndex >= 0) connectNodes(app, tab, sourceName, drawing.nodes[targetIndex].name);
      else if (isFree && camera.isInView(position))
        addNode(app, tab, "neuron", position, sourceName);
    },
  };
}

/** @param {Scene} scene @param {Point} start @returns {DragHandlers} */
function createBoxSelectionDrag({ app, tab, drawing, boxes }, start) {
  const previousNames = tab.selection.names;
  return {
    onMove(end) {
      const isInside = (/** @type {Point} */ point) =>
        point.every((value, axis) => (value - start[axis]) * (value - end[axis]) <= 0);
      const names = drawing.nodes
        .filter(({ port }, index) => !port && isInside([boxes[index].x, boxes[index].y]))
        .map((node) => node.name);
      gestureState.update(app, tab, { selectionBox: [start, end] });
      selectNodes(app, tab, [...new Set([...previousNames, ...names])]);
    },
  };
}

/** @param {Scene} scene @param {Point} start @returns {DragHandlers} */
const createPanDrag = ({ app, tab, camera }, start) => ({
  onMove: ([x, y]) =>
    panCanvas(app, tab, [(x - start[0]) * camera.scale, (y - start[1]) * camera.scale]),
});

/** What a press begins depends on what is under it.
 * @param {Scene} scene @param {CanvasEvent} event @param {Point} start @returns {DragHandlers} */
function createDragHandlers(scene, event, start) {
  const { app, tab } = scene;
  const { isMultiSelect, sourceName } = gestureState.get(tab);
  /** @type {SVGElement | null} */
  const part = /** @type {Element} */ (event.target).closest(
    "[data-handle], [data-node], [data-edge]",
  );
  const { handle, node = handle, edge } = part?.dataset ?? {};
  const extendsSelection =
    tab.acceptsGestures && (isMultiSelect || event.shiftKey || event.metaKey || event.ctrlKey);
  if (handle && sourceName === null) return createConnectionDrag(scene, Number(handle));
  if (node) {
    const drag = tab.acceptsGestures
      ? createNodeDrag(scene, Number(node), start)
      : createPanDrag(scene, start);
    return { ...drag, onClick: () => activateNode(scene, Number(node), extendsSelection) };
  }
  const onClick = () => {
    cancelGesture(app, tab);
    if (edge) activateEdge(scene, Number(edge));
    else if (!extendsSelection) clearSelection(app, tab);
  };
  const createDrag = extendsSelection ? createBoxSelectionDrag : createPanDrag;
  return { ...createDrag(scene, start), onClick };
}

/** Two fingers zoom about their midpoint, and pan with it. Points are on the screen.
 * @param {Scene} scene @param {Point} from @param {Point} to @param {Point} otherFinger */
function applyPinch({ app, tab }, from, to, otherFinger) {
  const factor = (getDistance(to, otherFinger) || 1) / (getDistance(from, otherFinger) || 1);
  panCanvas(app, tab, [(to[0] - from[0]) / 2, (to[1] - from[1]) / 2]);
  zoomCanvas(app, tab, factor, [(to[0] + otherFinger[0]) / 2, (to[1] + otherFinger[1]) / 2]);
}

/** Turns the pointer events of one canvas into clicks, drags and pinches. */
export class PointerTracker {
  /** The screen position of each pointer that is down. @type {Map<number, Point>} */
  #pointers = new Map();
  /** @type {(DragHandlers & { start: Point, hasMoved: boolean }) | null} */
  #drag = null;

  /** The event listeners of the canvas's element. @param {Scene} scene */
  createListeners(scene) {
    const { app, tab } = scene;
    return {
      onPointerDown: (/** @type {CanvasEvent} */ event) => this.#handlePointerDown(scene, event),
      onPointerMove: (/** @type {CanvasEvent} */ event) => this.#handlePointerMove(scene, event),
      onPointerUp: (/** @type {CanvasEvent} */ event) => this.#handlePointerUp(scene, event),
      onPointerCancel: () => this.#cancelDrag(scene),
      onKeyDown: (/** @type {KeyboardEvent} */ { key }) => {
        if (key === "Escape" && this.#drag) this.#cancelDrag(scene);
      },
      onWheel(/** @type {EventOn<SVGElement, WheelEvent>} */ event) {
        event.preventDefault();
        // A pinch on a touchpad arrives as a wheel event with Ctrl.
        const factor = Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 600));
        zoomCanvas(app, tab, factor, getPointerOffset(event, event.currentTarget));
      },
      onDblClick(/** @type {EventOn<SVGElement, MouseEvent>} */ event) {
        if (!tab.acceptsGestures || gestureState.get(tab).sourceName !== null) return;
        const position = scene.camera.screenToGrid(getPointerOffset(event, event.currentTarget));
        // Quick taps on two neighboring ports also make a double click, so only a box opens.
        if (tab.selectedCanvasNode?.component !== undefined) openSelectedInstance(app, tab);
        else if (tab.selection.names.length || tab.selection.synapse) focusInspector(app);
        else addNode(app, tab, "neuron", position);
      },
    };
  }

  /** @param {Scene} scene */
  #cancelDrag({ app, tab }) {
    this.#drag = null;
    cancelGesture(app, tab);
  }

  /** @param {Scene} scene @param {CanvasEvent} event */
  #handlePointerDown(scene, event) {
    if (event.button > 1) return;
    const canvas = event.currentTarget;
    const start = getPointerOffset(event, canvas);
    canvas.focus({ preventScroll: true }); // a field that was being typed in commits first
    if (event.isPrimary) this.#pointers.clear();
    this.#pointers.set(event.pointerId, start);
    if (this.#pointers.size > 1) {
      this.#cancelDrag(scene);
    } else {
      const handlers = createDragHandlers(scene, event, scene.camera.screenToDrawing(start));
      this.#drag = { ...handlers, start, hasMoved: false };
    }
    canvas.setPointerCapture(event.pointerId);
  }

  /** @param {Scene} scene @param {CanvasEvent} event */
  #handlePointerMove(scene, event) {
    const { app, tab, camera } = scene;
    const previous = this.#pointers.get(event.pointerId);
    const current = getPointerOffset(event, event.currentTarget);
    const pointer = camera.screenToDrawing(current);
    if (previous) this.#pointers.set(event.pointerId, current);
    const otherFinger = [...this.#pointers.values()].find((point) => point !== current);
    if (previous && otherFinger) {
      applyPinch(scene, previous, current, otherFinger);
    } else if (this.#drag) {
      this.#drag.hasMoved ||= getDistance(this.#drag.start, current) > DRAG_THRESHOLD;
      if (this.#drag.hasMoved) this.#drag.onMove?.(pointer);
    } else if (gestureState.get(tab).sourceName !== null) {
      gestureState.update(app, tab, { pointer, targetIndex: findNodeAtPoint(scene, pointer) });
    }
  }

  /** @param {Scene} scene @param {CanvasEvent} event */
  #handlePointerUp(scene, event) {
    const drag = this.#drag;
    this.#pointers.delete(event.pointerId);
    this.#drag = null;
    if (drag?.hasMoved) {
      drag.onDrop?.(scene.camera.screenToDrawing(getPointerOffset(event, event.currentTarget)));
      cancelGesture(scene.app, scene.tab);
    } else {
      drag?.onClick?.();
    }
  }
}
