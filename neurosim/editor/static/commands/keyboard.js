// Runs the command of a key, and names keys for the user.

import { getAvailableCommands } from "neurosim/commands/registry.js";
import { doesElementTakeKey } from "neurosim/ui/focus.js";

/** @type {Record<string, string>} */
const KEY_LABELS = {
  arrowleft: "←",
  arrowright: "→",
  arrowup: "↑",
  arrowdown: "↓",
  pageup: "Page Up",
  pagedown: "Page Down",
  escape: "Esc",
  delete: "Del",
  " ": "Space",
  "-": "−",
};

/** Such as "Ctrl+Z". @param {string} key as in `Command.keys` */
export const formatKey = (key) =>
  key
    .split(/(?<=\w)\+/)
    .map((part) => KEY_LABELS[part] ?? part[0].toUpperCase() + part.slice(1))
    .join("+");

/** Caps Lock makes no difference, and ⌘ counts as Ctrl. @param {KeyboardEvent} event */
function normalizeKey({ key, ctrlKey, metaKey, shiftKey }) {
  const hasControl = ctrlKey || metaKey;
  const parts = [];
  if (hasControl) parts.push("ctrl");
  // Otherwise Shift is part of the character, as in "?".
  if (shiftKey && (hasControl || key.startsWith("Arrow"))) parts.push("shift");
  return [...parts, key.toLowerCase()].join("+");
}

/** @param {App} app @param {KeyboardEvent} event */
export function handleKeyDown(app, event) {
  const { tab, dialog } = app.state;
  // A browser's autofill sends an event that has no key.
  if (!tab || dialog || !event.key || event.altKey || event.isComposing) return;
  const key = normalizeKey(event);
  const command = getAvailableCommands(tab).find(({ keys }) => keys.includes(key));
  if (!command || doesElementTakeKey(/** @type {HTMLElement} */ (event.target), key, command))
    return;
  event.preventDefault();
  if (command.isEnabled?.(tab) ?? true) command.run(app, tab, key);
}
