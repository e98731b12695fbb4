// The palette of components: this scenario's, the bundled gates, and the networks in other tabs.

import { addInstance } from "neurosim/actions/canvas.js";
import { getSelfContainedText } from "neurosim/actions/components.js";
import { closeDialog } from "neurosim/actions/view.js";
import { DialogSection } from "neurosim/dialogs/section.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** `getText` returns the scenario that defines it, unless this one does.
 * @typedef {{ name: string, title?: string, getText?: () => string | Promise<string> }} PaletteItem */

const GATE_NAMES = "not and or nand nor xor majority full-adder memory-cell".split(" ");

/** @param {{ tab: Tab }} props */
export function PaletteDialog({ tab }) {
  const app = useApp();
  const definedNames = tab.settings?.components ?? [];
  const examples = app.config?.examples ?? [];
  const gates = GATE_NAMES.flatMap((name) => examples.filter((item) => item.name === name)).map(
    ({ name, title, text }) => ({ name, title, getText: () => text }),
  );
  const otherTabs = app.state.tabs
    .filter((other) => other !== tab && other.acceptsGestures && hasFixedNeurons(other))
    .map((other) => ({
      name: other.original.name,
      title: other.title,
      getText: () => getSelfContainedText(app, other),
    }));

  /** @param {string} sectionTitle @param {PaletteItem[]} items */
  const renderSection = (sectionTitle, items) => {
    const cards = items.map(({ name, title, getText }) => {
      const onClick = async () => {
        closeDialog(app);
        await addInstance(app, tab, name, await getText?.());
      };
      return h(Button, { onClick }, h("b", {}, name), title && h("span", {}, title));
    });
    return cards.length > 0 && h(DialogSection, { title: sectionTitle, layout: "cards" }, cards);
  };
  const isNew = (/** @type {PaletteItem} */ { name }) => !definedNames.includes(name);
  return [
    renderSection(
      "In this scenario",
      definedNames.map((name) => ({ name })),
    ),
    renderSection("From your other tabs", otherTabs.filter(isNew)),
    renderSection("Gates", gates.filter(isNew)),
    h("p", { class: "note" }, "To make your own, select several nodes and press Make component."),
  ];
}

/** @param {Tab} tab */
const hasFixedNeurons = ({ record }) =>
  record?.stages[0].kind === "propagation" &&
  record.stages[0].drawing.nodes.some((node) => !node.isInput);
