// The buttons of the commands at one location.

import { formatKey } from "neurosim/commands/keyboard.js";
import { getAvailableCommands } from "neurosim/commands/registry.js";
import { Button, IconButton } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** The inspector omits a disabled command, which does not apply to the selection.
 * @param {{ tab: Tab, location: import("neurosim/commands/registry.js").CommandButton["location"] }} props */
export function CommandButtons({ tab, location }) {
  const app = useApp();
  return getAvailableCommands(tab).map(({ button, keys, description, isEnabled, run }) => {
    if (button?.location !== location) return null;
    const disabled = !(isEnabled?.(tab) ?? true);
    if (disabled && location === "inspector") return null;
    const { icon, label, isPressed } = button;
    const shortcut = keys.length ? ` (${formatKey(keys[0])})` : "";
    const props = { disabled, "aria-pressed": isPressed?.(tab), onClick: () => run(app, tab, "") };
    if (icon) return h(IconButton, { ...props, icon, title: label + shortcut });
    const title = description[0].toUpperCase() + description.slice(1) + shortcut;
    return h(Button, { ...props, title }, label);
  });
}
