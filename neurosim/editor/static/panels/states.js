// The state diagram, with the state that the run is in and the transition that led there.

import { TabSlice } from "neurosim/app/tab.js";
import { renderArrow } from "neurosim/canvas/edges.js";
import { renderNodeText, renderShape } from "neurosim/canvas/nodes.js";
import { createEdgeCurves, getPointOnCurve, placeLabels } from "neurosim/canvas/routes.js";
import { LINE_HEIGHT, measureTextWidth } from "neurosim/canvas/shapes.js";
import { CheckboxField } from "neurosim/ui/fields.js";
import { useElementSize, useQuery } from "neurosim/ui/hooks.js";
import { Panel } from "neurosim/ui/panel.js";
import { joinClasses } from "neurosim/ui/text.js";
import { getBoundingCorners } from "neurosim/util/geometry.js";
import { h } from "preact";

/** @typedef {import("neurosim/canvas/shapes.js").Box} Box */

const STATE_GAP = 62; // between two states, for an arrow and its label
const MAX_SCALE = 1.5;

const diagramOptions = new TabSlice({ isMinimal: true });

/** @type {import("neurosim/ui/view_slot.js").View<PropagationProps>} */
export const statesView = {
  getTitle: ({ tab, stage }) => tab.isEditable && stage.isTemporal && "States",
  Component: StatesPanel,
};

/** @param {PropagationProps & { slot: Slot }} props */
function StatesPanel({ app, tab, run, step, isResultHidden, slot }) {
  const [size, bodyRef] = useElementSize();
  const { isMinimal } = diagramOptions.get(tab);
  const { reply: diagram, error } = useQuery(tab, "get_state_diagram", {
    run: run.key,
    minimal: isMinimal,
  });
  const toolbar = h(CheckboxField, {
    label: "minimal",
    help: "Merge the states that behave alike",
    value: isMinimal,
    onCommit: (isChecked) => diagramOptions.update(app, tab, { isMinimal: isChecked }),
  });
  const panelProps = { ...slot, title: "States", toolbar, bodyRef };
  if (!diagram) return h(Panel, panelProps, h("p", { class: "note" }, error));
  const tick = isResultHidden ? step - 1 : step;
  const previousState = tick ? diagram.path[tick - 1] : 0;
  const currentState = diagram.path[tick];
  let transition = "";
  if (currentState === null) {
    transition = "This run has left the diagram: an input is not one of its labels.";
  } else if (currentState !== undefined) {
    transition = `Tick ${tick} leads from q${previousState} to q${currentState}.`;
  }
  const footer = h("p", { class: "caption" }, h("b", {}, transition), ` ${diagram.caption}`);
  return h(
    Panel,
    { ...panelProps, footer },
    h(StateDiagram, { diagram, previousState, currentState, size }),
  );
}

/** @param {{ diagram: StateDiagramReply, previousState: number | null, currentState: number | null,
 *   size: Point }} props */
function StateDiagram({ diagram: { states, transitions }, previousState, currentState, size }) {
  const { boxes, cellSize } = layOutStates(states, size);
  const curves = createEdgeCurves(transitions, boxes, { cellSize });
  const labels = transitions.map((arrow) => arrow.label);
  const { positions } = placeLabels(curves, labels, boxes);
  /** The tail of the arrow into the initial state. @type {Point} */
  const tail = [boxes[0].x - boxes[0].width / 2 - 30, boxes[0].y];
  const extremePoints = [
    tail,
    ...curves.map((curve) => getPointOnCurve(curve, 0.5)),
    ...boxes.flatMap(({ x, y, width, height }) => [
      [x - width / 2, y - height / 2],
      [x + width / 2, y + height / 2],
    ]),
  ];
  return h(
    "svg",
    { id: "states", role: "img", "aria-label": "The state diagram" },
    h(
      "g",
      { transform: formatFittingTransform(extremePoints, size) },
      h("g", { class: "edge" }, renderArrow([tail, tail, tail, [tail[0] + 25, tail[1]]], "excite")),
      transitions.map(({ source, target }, index) => {
        const taken = source === previousState && target === currentState;
        return h(
          "g",
          { class: joinClasses("edge", { taken }) },
          renderArrow(curves[index], "excite"),
        );
      }),
      positions.map(([x, y], index) =>
        h("text", { class: "outlined", x, y, dy: "0.35em" }, labels[index]),
      ),
      boxes.map((box, index) =>
        h(
          "g",
          {
            class: joinClasses("state", { active: index === currentState }),
            transform: `translate(${box.x} ${box.y})`,
          },
          states[index].accepts && renderShape(box, "ring", 4),
          renderShape(box, "outline"),
          renderNodeText(box, states[index].lines.slice(1)),
        ),
      ),
    ),
  );
}

/** Python's circle is stretched to the panel's proportions.
 * @param {StateRecord[]} states @param {Point} panelSize @returns {{ boxes: Box[], cellSize: Point }} */
function layOutStates(states, [panelWidth, panelHeight]) {
  const sizes = states.map(({ lines }) => ({
    width: Math.max(44, 1.2 * Math.max(...lines.map((line) => measureTextWidth(line))) + 12),
    height: Math.max(44, 1.2 * LINE_HEIGHT * lines.length + 6),
  }));
  const minCellWidth = Math.max(...sizes.map((size) => size.width)) + STATE_GAP;
  const cellHeight = Math.max(...sizes.map((size) => size.height)) + STATE_GAP / 2;
  const cellWidth = Math.max(minCellWidth, (cellHeight * panelWidth) / panelHeight);
  const boxes = states.map(({ lines, position: [column, row] }, index) => ({
    ...sizes[index],
    x: column * cellWidth,
    y: row * cellHeight,
    isRound: true,
    nameLines: [lines[0]],
  }));
  return { boxes, cellSize: [cellWidth, cellHeight] };
}

/** The transform that brings all `points` into the panel. @param {number[][]} points @param {Point} size */
function formatFittingTransform(points, size) {
  const [min, max] = getBoundingCorners(points);
  const scale = Math.min(
    MAX_SCALE,
    ...size.map((side, axis) => side / (max[axis] - min[axis] + 24)),
  );
  const origin = size.map((side, axis) => (side - scale * (min[axis] + max[axis])) / 2);
  return `translate(${origin}) scale(${scale})`;
}
