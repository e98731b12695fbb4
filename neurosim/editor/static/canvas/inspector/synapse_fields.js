// The inspector's fields for a synapse.

import { submitEdits } from "neurosim/actions/editing.js";
import { getSynapseId } from "neurosim/actions/selection.js";
import { OptionField } from "neurosim/ui/option_field.js";
import { h } from "preact";

/** @typedef {import("neurosim/canvas/inspector/inspector.js").SynapseFieldProps} SynapseFieldProps */

/** @param {SynapseFieldProps} props @param {string} key @param {JsonValue} value */
export const setSynapseOption = ({ scene: { app, tab, drawing }, edge }, key, value) =>
  submitEdits(app, tab, { op: "set_synapse", ...getSynapseId(drawing, edge), key, value });

/** @param {SynapseFieldProps} props */
export function SynapseTitle({ scene, edge }) {
  const { source, target } = getSynapseId(scene.drawing, edge);
  return h("b", {}, `${source} → ${target}`);
}

/** @param {SynapseFieldProps} props */
export function SynapseOptionFields(props) {
  const forms = props.scene.app.config?.forms;
  const parameterFields = forms?.synapseParameters[String(props.edge.options.type)] ?? [];
  return forms?.synapse.concat(parameterFields).map((option) =>
    h(OptionField, {
      key: option.key,
      option:
        option.key === "weight" && props.edge.options.type
          ? { ...option, label: "initial weight" }
          : option,
      value: props.edge.options[option.key] ?? option.default,
      onCommit: (value) => setSynapseOption(props, option.key, value),
    }),
  );
}
