// Buttons that add and remove hidden layers and their neurons, in a network built from data.

import { submitEdits } from "neurosim/actions/editing.js";
import { IconButton } from "neurosim/ui/buttons.js";
import { h } from "preact";

/** @param {{ app: App, tab: Tab, stage: TrainingStage }} props */
export function LayerBar({ app, tab, stage: { hiddenSizes } }) {
  const hasTask = Boolean(tab.original.spec || tab.starterText);
  if (!hiddenSizes || !tab.isEditable || hasTask) return null;
  /** @param {number | null} layer null for the number of layers
   * @param {number} count @param {string} addTitle @param {string} removeTitle */
  const renderCounter = (layer, count, addTitle, removeTitle) => {
    // The edit is relative, so that each of several quick clicks counts.
    const changeCount = (/** @type {1 | -1} */ change) =>
      submitEdits(app, tab, { op: "resize_hidden_layers", layer, change });
    const minCount = layer === null ? 0 : 1;
    return h(
      "span",
      { class: "counter" },
      h(IconButton, {
        icon: "minus",
        title: removeTitle,
        disabled: !tab.acceptsGestures || count <= minCount,
        onClick: () => changeCount(-1),
      }),
      h("b", {}, count),
      h(IconButton, {
        icon: "plus",
        title: addTitle,
        disabled: !tab.acceptsGestures,
        onClick: () => changeCount(1),
      }),
    );
  };
  return h(
    "div",
    { class: "layer-bar" },
    h("span", {}, "hidden layers"),
    renderCounter(null, hiddenSizes.length, "Add a hidden layer", "Remove the last hidden layer"),
    hiddenSizes.length > 0 && h("span", {}, "neurons"),
    hiddenSizes.map((size, layer) =>
      renderCounter(
        layer,
        size,
        `Add a neuron to layer ${layer + 1}`,
        `Remove a neuron from layer ${layer + 1}`,
      ),
    ),
  );
}
