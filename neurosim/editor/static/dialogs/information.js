// The dialogs that only show a text.

import { DialogSection } from "neurosim/dialogs/section.js";
import { h } from "preact";
import { useEffect, useRef } from "preact/hooks";

/** Only a page that has Python inside it has these. */
export const getLicencesText = () => document.getElementById("licences")?.textContent;

export const LicencesDialog = () => h("pre", { class: "licences" }, getLicencesText());

/** @param {string[]} items */
const renderList = (items) =>
  h(
    "ul",
    {},
    items.map((item) => h("li", {}, item)),
  );

/** @param {{ tab: Tab }} props */
export function ConventionsDialog({ tab: { stage, record } }) {
  const omissions = record?.omissions ?? [];
  return [
    renderList(stage?.conventions ?? []),
    omissions.length > 0 &&
      h(DialogSection, { title: "Left out", layout: "" }, renderList(omissions)),
  ];
}

/** @param {{ url: string }} props */
export function LinkDialog({ url }) {
  const ref = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useEffect(() => ref.current?.select(), []);
  return h("textarea", {
    ref,
    id: "address",
    readOnly: true,
    "aria-label": "The link",
    value: url,
  });
}
