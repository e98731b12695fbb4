// The path to the open instance, by which the user goes back out.

import { openInstancePath } from "neurosim/actions/components.js";
import { Button } from "neurosim/ui/buttons.js";
import { h } from "preact";

/** @param {{ scene: Scene }} props */
export function ScopeBar({ scene: { app, tab } }) {
  if (!tab.scope?.path.length) return null;
  const { path, component, instanceCount } = tab.scope;
  const outerLevels = ["Top level", ...path.slice(0, -1)].map((name, depth) => {
    const onClick = () => openInstancePath(app, tab, path.slice(0, depth));
    const props = { class: "small", title: name, disabled: !tab.acceptsGestures, onClick };
    return [h(Button, props, name), "›"];
  });
  const subject = instanceCount > 1 ? `all ${instanceCount} instances of` : "the component";
  return h(
    "div",
    { class: "scope-bar", role: "group", "aria-label": "The open instance" },
    outerLevels,
    h("b", { title: path.at(-1) }, path.at(-1)),
    h("span", { class: "muted" }, `Edits change ${subject} ${component}.`),
  );
}
