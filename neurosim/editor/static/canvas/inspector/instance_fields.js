// The inspector's fields for an instance, and for one of its inputs.

import { setPortSource } from "neurosim/actions/components.js";
import { submitEdits } from "neurosim/actions/editing.js";
import { canSendSignal, findPortSourceIndex } from "neurosim/canvas/instances.js";
import { SelectField, TextField } from "neurosim/ui/fields.js";
import { h } from "preact";

/** @typedef {import("neurosim/canvas/inspector/inspector.js").NodeFieldProps} NodeFieldProps */

/** The nodes from which a synapse or a wire can start, as the options of a list.
 * @param {DrawingRecord} drawing */
export const listSourceOptions = ({ nodes }) =>
  nodes.filter(canSendSignal).map(({ name }) => [name, name]);

/** @param {NodeFieldProps} props */
export const ComponentNameField = ({ scene: { app, tab }, node: { component = "" } }) =>
  h(TextField, {
    label: "component",
    variant: "wide",
    help: "The name of its definition, which all its instances share",
    value: component,
    onCommit: (newName) => submitEdits(app, tab, { op: "rename_component", component, newName }),
  });

/** A way to connect that needs no dragging. @param {NodeFieldProps} props */
export function PortSourceField({ scene: { app, tab, drawing }, node, nodeIndex }) {
  const { port } = node;
  if (!port) return null;
  return h(SelectField, {
    label: `${node.label} comes from`,
    value: drawing.nodes[findPortSourceIndex(drawing, nodeIndex)]?.name ?? "",
    options: [["", "nothing (0)"], ...listSourceOptions(drawing)],
    onCommit: (source) => setPortSource(app, tab, port, source || null),
  });
}
