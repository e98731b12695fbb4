// Messages, dialogs, and other state of the page as a whole.

import { readItem, writeItem } from "neurosim/storage/web_storage.js";

const THEME_KEY = "neurosim theme";
const MESSAGE_BASE_MS = 3000;
const MESSAGE_MS_PER_CHARACTER = 60;

/** Shows a message for as long as it takes to read. @param {App} app @param {string} message */
export function showMessage(app, message) {
  const durationMs = MESSAGE_BASE_MS + MESSAGE_MS_PER_CHARACTER * message.length;
  app.setTimer("message", () => app.update({ message: "" }), durationMs);
  app.update({ message });
}

/** @param {App} app @param {string} name in dialogs/registry.js @param {Values} [props] */
export const openDialog = (app, name, props) => app.update({ dialog: { name, props } });

/** @param {App} app */
export const closeDialog = (app) => app.update({ dialog: null });

export function toggleFullScreen() {
  if (document.fullscreenElement) return document.exitFullscreen();
  return document.documentElement.requestFullscreen();
}

export function restoreTheme() {
  document.documentElement.style.colorScheme = readItem("localStorage", THEME_KEY) ?? "";
}

export function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  writeItem("localStorage", THEME_KEY, style.colorScheme);
}
