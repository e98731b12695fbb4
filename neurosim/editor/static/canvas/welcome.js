// The instructions on an empty canvas.

import { submitEdits } from "neurosim/actions/editing.js";
import { openDialog } from "neurosim/actions/view.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ tab: Tab }} props */
export function Welcome({ tab }) {
  const app = useApp();
  const startTraining = () =>
    submitEdits(app, tab, { op: "set_data", source: { logic: "a and b" } });
  return h(
    "div",
    { class: "welcome" },
    h("h3", {}, "Draw a network"),
    h(
      "ol",
      {},
      h("li", {}, "Add two inputs and a neuron, with the buttons above."),
      h("li", {}, "Drag from each input to the neuron."),
      h("li", {}, "Give the neuron a threshold, and watch the truth table."),
    ),
    h(
      "p",
      {},
      h(Button, { onClick: () => openDialog(app, "open") }, "Open an example"),
      h(Button, { onClick: startTraining }, "Let a neuron learn"),
    ),
  );
}
