// Small pieces of text, and class names.

import { h } from "preact";

/** `base`, and each name whose condition holds.
 * @param {string} base @param {Record<string, unknown>} conditions */
export function joinClasses(base, conditions) {
  return [base, ...Object.keys(conditions).filter((name) => conditions[name])].join(" ");
}

/** Secondary text, which a screenshot omits. @param {{ children?: Children }} props */
export const Hint = ({ children }) => h("span", { class: "hint" }, children);

/** A long name that may wrap after each underscore. @param {{ name: string }} props */
export const WrappingName = ({ name }) =>
  name.split(/(?<=_)/).map((part, index) => [index > 0 && h("wbr", {}), part]);

/** Python's arithmetic, with a class for the role of each span. @param {{ spans: TextSpan[] }} props */
export const Spans = ({ spans }) =>
  spans.map(([text, role]) => (role ? h("span", { class: `is-${role}` }, text) : text));
