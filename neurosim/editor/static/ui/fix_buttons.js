// The buttons that follow the advice of a message with one click.

import { setScenarioKey } from "neurosim/actions/editing.js";
import { openColumnChooser } from "neurosim/actions/table_preview.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ fixes?: FixRecord[] }} props */
export function FixButtons({ fixes = [] }) {
  const app = useApp();
  const { tab } = app.state;
  if (!tab.canEditChecks) return null; // an assignment's settings are the teacher's
  /** @param {string} label @param {() => unknown} onClick */
  const renderButton = (label, onClick) => [" ", h(Button, { class: "small fix", onClick }, label)];
  return fixes.map((fix) => {
    if (fix.kind === "set") {
      return renderButton(fix.label, () => setScenarioKey(app, tab, fix.key, fix.value));
    }
    if (!tab.settings?.data?.file) return null;
    return renderButton("Choose columns…", () => openColumnChooser(app, tab));
  });
}
