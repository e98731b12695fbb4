// An error in the scenario's text, with buttons that fix it and show its line.

import { setTextVisible } from "neurosim/actions/tabs.js";
import { Button } from "neurosim/ui/buttons.js";
import { FixButtons } from "neurosim/ui/fix_buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ problem: ProblemRecord }} props */
export function Problem({ problem: { message, line, fixes } }) {
  const app = useApp();
  const lineButton =
    line !== null &&
    !app.state.showsText &&
    h(Button, { class: "small", onClick: () => setTextVisible(app, true) }, `Line ${line}`);
  return h("p", { class: "problem" }, message, h(FixButtons, { fixes }), " ", lineButton);
}
