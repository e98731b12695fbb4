// A titled part of a dialog.

import { h } from "preact";

/** @param {{ title?: string, layout?: "fields" | "cards" | "keys" | "", children?: Children }} props */
export const DialogSection = ({ title, layout = "fields", children }) =>
  h("section", {}, title ? h("h3", {}, title) : null, h("div", { class: layout }, children));
