// The bar under the drawing: the fields of what is selected, or else what to do next.

import { findSelectedEdgeIndex } from "neurosim/actions/selection.js";
import { cancelGesture, gestureState } from "neurosim/canvas/gesture_state.js";
import { ComponentNameField, PortSourceField } from "neurosim/canvas/inspector/instance_fields.js";
import * as nodeFields from "neurosim/canvas/inspector/node_fields.js";
import { ExpectedPatternField, StimulusField } from "neurosim/canvas/inspector/pattern_fields.js";
import { SynapseOptionFields, SynapseTitle } from "neurosim/canvas/inspector/synapse_fields.js";
import { CommandButtons } from "neurosim/commands/buttons.js";
import { Button } from "neurosim/ui/buttons.js";
import { formatCount } from "neurosim/util/numbers.js";
import { h } from "preact";

/** @typedef {{ scene: Scene, node: NodeRecord, nodeIndex: number }} NodeFieldProps */
/** @typedef {{ scene: Scene, edge: EdgeRecord }} SynapseFieldProps */
/** @typedef {((props: any) => Children)[]} FieldList */

// The fields for each kind of selection. One that does not apply returns null.

/** @type {FieldList} */
const INPUT_FIELDS = [nodeFields.NameField, StimulusField];
/** @type {FieldList} */
const NEURON_FIELDS = [
  nodeFields.NameField,
  nodeFields.ThresholdField,
  nodeFields.FirstWeightFields,
  nodeFields.OutputField,
];
/** Under More. @type {FieldList} */
const NEURON_DETAIL_FIELDS = [
  nodeFields.RemainingWeightFields,
  nodeFields.NeuronOptionFields,
  nodeFields.NewSynapseField,
  ExpectedPatternField,
];
/** @type {FieldList} */
const SYNAPSE_FIELDS = [SynapseTitle, SynapseOptionFields];
/** @type {FieldList} */
const INSTANCE_FIELDS = [nodeFields.NameField, ComponentNameField];
/** @type {FieldList} */
const OUTPUT_PORT_FIELDS = [nodeFields.NameField, nodeFields.OutputField];
/** For several nodes; their props have only `scene`. @type {FieldList} */
const MULTI_SELECTION_FIELDS = [SelectionCount];

/** @param {Scene} scene @returns {{ props: object, fields: FieldList, details?: FieldList } | null} */
function getSelectionForm(scene) {
  const { tab, drawing } = scene;
  const edge = drawing.edges[findSelectedEdgeIndex(tab, drawing)];
  const nodeIndex = edge ? edge.target : tab.selectedCanvasIndex;
  const node = drawing.nodes[nodeIndex];
  const props = { scene, node, nodeIndex };
  if (node?.port)
    return { props, fields: node.port.isInput ? [PortSourceField] : OUTPUT_PORT_FIELDS };
  if (edge) return { props: { scene, edge }, fields: SYNAPSE_FIELDS };
  if (node?.component !== undefined) return { props, fields: INSTANCE_FIELDS };
  if (node?.isInput) return { props, fields: INPUT_FIELDS };
  if (node) return { props, fields: NEURON_FIELDS, details: NEURON_DETAIL_FIELDS };
  if (tab.selection.names.length > 1) return { props: { scene }, fields: MULTI_SELECTION_FIELDS };
  return null;
}

/** @param {{ scene: Scene }} props */
export function Inspector({ scene }) {
  const { app, tab } = scene;
  const { sourceName, draggedPositions } = gestureState.get(tab);
  const isIdle = tab.acceptsGestures && sourceName === null && !draggedPositions.size;
  const form = isIdle ? getSelectionForm(scene) : null;
  if (!form) return h("div", { class: "inspector" }, h("p", { class: "advice" }, getAdvice(scene)));
  const isExpanded = app.state.showsInspectorDetails;
  const renderFields = (/** @type {FieldList} */ fields) =>
    fields.map((Field) => h(Field, form.props));
  const toggleDetails = () => app.update({ showsInspectorDetails: !isExpanded });
  return h(
    "div",
    { key: tab.selection.id, class: "inspector", role: "group", "aria-label": "What is selected" },
    renderFields(form.fields),
    h(
      "div",
      { class: "actions" },
      form.details && h(Button, { onClick: toggleDetails, "aria-expanded": isExpanded }, "More"),
      h(CommandButtons, { tab, location: "inspector" }),
    ),
    form.details && isExpanded && h("div", { class: "fields details" }, renderFields(form.details)),
  );
}

/** @param {{ scene: Scene }} props */
function SelectionCount({ scene }) {
  return h("b", {}, `${formatCount(scene.tab.selection.names.length, "node")} selected`);
}

/** @param {Scene} scene @returns {Children} */
function getAdvice({ app, tab, drawing }) {
  const { sourceName } = gestureState.get(tab);
  if (!tab.acceptsGestures) {
    return "This is the last good network. Mend the text, or undo, to go on drawing.";
  }
  if (sourceName !== null) {
    return [
      `Choose the neuron that gets a synapse from ${sourceName}. `,
      h(Button, { class: "small", onClick: () => cancelGesture(app, tab) }, "Cancel"),
    ];
  }
  if (!drawing.nodes.length) return "Start with the Input and Neuron buttons above.";
  if (drawing.nodes.every((node) => node.isInput)) return "Now add a neuron.";
  if (drawing.nodes.some((node) => node.component !== undefined)) {
    return "Drag from ⊕ to an input of a box. Double-click a box to look inside.";
  }
  if (!drawing.edges.length) return "To connect, drag from the ⊕ of a node to a neuron.";
  if (tab.stage?.kind !== "training") {
    return "Click a neuron or a synapse to change it. Drag from ⊕ to connect.";
  }
  if (tab.stage.usesZScores)
    return "These weights are for z-scores. Click a neuron for its working.";
  return "Click a neuron for its working and starting weights.";
}
