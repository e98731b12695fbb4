// A titled box, and the rows and columns that lay such boxes out.

import { IconButton } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { joinClasses } from "neurosim/ui/text.js";
import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * @typedef {object} PanelProps
 * @property {string} name its CSS class, and its id for enlarging
 * @property {string} title
 * @property {number} [flex] its part of the row or column that it is in
 * @property {Children} [viewSelect] replaces the title; see ui/view_slot.js
 * @property {Children} [toolbar]
 * @property {Children} [header] above the body
 * @property {Children} [footer]
 * @property {import("preact").RefObject<any>} [bodyRef] from `useElementSize`
 * @property {import("preact").RefObject<any>} [panelRef]
 * @property {unknown} [scrollKey] when it changes, the body scrolls to its element that has the
 *   attribute `data-scroll-target`
 * @property {Children} [children]
 */

const OVERFLOW_TOLERANCE = 6; // pixels

/** @param {PanelProps} props */
export function Panel(props) {
  const { name, title, flex = 1, viewSelect, toolbar, footer, scrollKey, children } = props;
  const app = useApp();
  const defaultBodyRef = useRef(null);
  const bodyRef = props.bodyRef ?? defaultBodyRef;
  const lastScrollKey = useRef("");
  useLayoutEffect(() => {
    const body = bodyRef.current;
    const key = `${scrollKey} ${body.clientHeight}`;
    if (key !== lastScrollKey.current) scrollToTarget(body);
    lastScrollKey.current = key;
    markOverflow(body);
  });
  const isEnlarged = app.state.enlargedPanel === name;
  return h(
    "section",
    {
      ref: props.panelRef,
      class: joinClasses(`panel ${name}`, { enlarged: isEnlarged }),
      style: `--flex: ${flex}`,
      "aria-label": title,
    },
    h(
      "div",
      { class: "heading" },
      viewSelect || h("h2", {}, title),
      h("div", { class: "panel-toolbar" }, toolbar),
      h(IconButton, {
        icon: isEnlarged ? "shrink" : "enlarge",
        title: isEnlarged ? "Show all panels (Esc)" : "Enlarge",
        class: "square muted enlarge",
        onClick: () => app.update({ enlargedPanel: isEnlarged ? "" : name }),
      }),
    ),
    props.header,
    h(
      "div",
      { class: "panel-viewport" },
      h(
        "div",
        { ref: bodyRef, class: "panel-body", onScroll: () => markOverflow(bodyRef.current) },
        children,
      ),
    ),
    footer,
  );
}

/** Content that continues past the panel's edge gets a label, and a tab stop to scroll it by.
 * @param {HTMLElement} body */
function markOverflow(body) {
  const hiddenHeight = body.scrollHeight - body.clientHeight;
  const hiddenWidth = body.scrollWidth - body.clientWidth;
  let label = "";
  if (hiddenHeight - body.scrollTop > OVERFLOW_TOLERANCE) label = "more ↓";
  else if (hiddenWidth - body.scrollLeft > OVERFLOW_TOLERANCE) label = "more →";
  const { dataset } = /** @type {HTMLElement} */ (body.parentElement);
  if (dataset.overflow !== label) dataset.overflow = label;
  if (hiddenHeight > 0 || hiddenWidth > 0) body.setAttribute("tabindex", "0");
  else body.removeAttribute("tabindex");
}

/** A column heading is scrolled to horizontally, and anything else vertically; both clear of the
 * table's sticky headings. @param {HTMLElement} body */
function scrollToTarget(body) {
  const target = body.querySelector("[data-scroll-target]");
  if (!target) return;
  const viewport = body.getBoundingClientRect();
  const box = target.getBoundingClientRect();
  if (target.matches("th")) {
    const left = viewport.left + (body.querySelector("th")?.clientWidth ?? 0);
    const rightOverflow = box.right + box.width - viewport.right;
    body.scrollLeft += Math.min(box.left - left, 0) + Math.max(rightOverflow, 0);
  } else {
    const top = viewport.top + (body.querySelector("thead")?.clientHeight ?? 0);
    const bottomOverflow = box.bottom - viewport.top - body.clientHeight;
    body.scrollTop += Math.min(box.top - top, 0) + Math.max(bottomOverflow, 0);
  }
}

/** Panels side by side. @param {{ flex: number, children?: Children }} props */
export const Row = ({ flex, children }) =>
  h("div", { class: "row", style: `--flex: ${flex}` }, children);

/** Panels above each other. @param {{ flex: number, children?: Children }} props */
export const Column = ({ flex, children }) =>
  h("div", { class: "column", style: `--flex: ${flex}` }, children);
