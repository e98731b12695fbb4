// The inspector's fields for what a node emits over the ticks of the displayed run.

import { editRun } from "neurosim/actions/runs.js";
import { getPropagationPosition } from "neurosim/app/position.js";
import { TextField } from "neurosim/ui/fields.js";
import { h } from "preact";

/** @typedef {import("neurosim/canvas/inspector/inspector.js").NodeFieldProps} NodeFieldProps */

/** @param {NodeFieldProps} props */
export const StimulusField = (props) => renderPatternField(props, "stimulus", "emits");

/** It would reveal the answer under Predict. @param {NodeFieldProps} props */
export function ExpectedPatternField(props) {
  const { app, tab } = props.scene;
  if (!tab.canEditChecks || app.state.isPredicting) return null;
  return renderPatternField(props, "trace", "should emit");
}

/** @param {NodeFieldProps} props @param {"stimulus" | "trace"} part @param {string} label */
function renderPatternField({ scene: { app, tab }, node: { name } }, part, label) {
  const { stage } = tab;
  if (stage?.kind !== "propagation" || tab.scope?.component) return null;
  const { run } = getPropagationPosition(tab, stage);
  return h(TextField, {
    label,
    variant: "wide",
    placeholder: "such as 0110, or 1... to hold",
    help: "From tick 0: bits, or numbers with spaces between. Three dots hold the last.",
    value: run[part][name] ?? "",
    onCommit: (text) =>
      editRun({ app, tab, stage, run }, (target) => ({
        op: "set_pattern",
        ...target,
        part,
        name,
        text,
      })),
  });
}
