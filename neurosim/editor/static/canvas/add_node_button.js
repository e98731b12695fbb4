// A button that adds a node. It may be pressed, or dragged on to the canvas.

import { addNode } from "neurosim/actions/canvas.js";
import { cancelGesture, gestureState } from "neurosim/canvas/gesture_state.js";
import { Button, Icon } from "neurosim/ui/buttons.js";
import { getPointerOffset } from "neurosim/util/geometry.js";
import { h } from "preact";
import { useRef } from "preact/hooks";

/** @param {{ scene: Scene, kind: NodeKind, label: string, shortcut: string }} props */
export function AddNodeButton({ scene: { app, tab, camera }, kind, label, shortcut }) {
  const wasDragged = useRef(false);
  /** @typedef {EventOn<HTMLElement, PointerEvent>} ButtonEvent */
  const props = {
    id: `add-${kind}`,
    class: "add-node",
    title: `Add one, or drag it to its place (${shortcut})`,
    disabled: !tab.acceptsGestures,
    onPointerDown(/** @type {ButtonEvent} */ { currentTarget, pointerId }) {
      wasDragged.current = false;
      currentTarget.setPointerCapture(pointerId);
    },
    onPointerMove(/** @type {ButtonEvent} */ event) {
      const canvas = app.root.querySelector("#canvas");
      if (!canvas || !event.currentTarget.hasPointerCapture(event.pointerId)) return;
      const position = camera.screenToGrid(getPointerOffset(event, canvas));
      const dropPosition = camera.isInView(position) ? position : null;
      if (dropPosition) wasDragged.current = true;
      gestureState.update(app, tab, { dropPosition });
    },
    onPointerUp() {
      const { dropPosition } = gestureState.get(tab);
      if (dropPosition) addNode(app, tab, kind, dropPosition);
      cancelGesture(app, tab);
    },
    onClick(/** @type {MouseEvent} */ { detail }) {
      const isKeyPress = detail === 0;
      if (isKeyPress || !wasDragged.current) addNode(app, tab, kind);
    },
  };
  return h(Button, props, h(Icon, { name: kind }), label);
}
