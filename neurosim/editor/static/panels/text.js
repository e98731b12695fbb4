// The scenario's text. A text area lies over a mirror of it that has line numbers and highlights.

import { setTypedText } from "neurosim/actions/editing.js";
import { getFileName } from "neurosim/actions/files.js";
import { useApp } from "neurosim/ui/hooks.js";
import { Panel } from "neurosim/ui/panel.js";
import { Hint, joinClasses } from "neurosim/ui/text.js";
import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const MAX_NUMBERED_LINES = 3000;

/** @param {{ tab: Tab }} props */
export function TextPanel({ tab }) {
  const app = useApp();
  const textAreaRef = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useLayoutEffect(() => {
    if (textAreaRef.current) patchTextArea(textAreaRef.current, tab.text);
  });
  // The panel does not scroll away from where the user is typing.
  const isTyping = tab.history.typingTime > 0 && document.activeElement === textAreaRef.current;
  const scrollLine = isTyping ? null : tab.problems[0]?.line;
  const problems = tab.problems.map(({ message, line }) =>
    h("p", { class: "problem" }, line !== null && h("b", {}, `Line ${line}: `), message),
  );
  return h(
    Panel,
    {
      name: "source",
      title: "Text",
      flex: 0.85,
      toolbar: h(Hint, {}, getFileName(tab)),
      footer: h("div", { class: "problem-list", role: "status" }, problems),
      scrollKey: tab.problems[0]?.line,
    },
    h(
      "div",
      { class: "text-editor" },
      h("div", { class: "mirror", "aria-hidden": true }, renderMirrorLines(tab, scrollLine)),
      h("textarea", {
        ref: textAreaRef,
        id: "text",
        "aria-label": "The scenario's text",
        spellcheck: false,
        autocapitalize: "off",
        placeholder: "What you draw is written here, and what you write here is drawn.",
        onInput: (/** @type {EventOn<HTMLTextAreaElement>} */ { currentTarget }) =>
          setTypedText(app, tab, currentTarget.value),
      }),
    ),
  );
}

/** Lines with an error are highlighted, and so are those that the last gesture wrote.
 * @param {Tab} tab @param {number | null} scrollLine */
function renderMirrorLines({ text, history, problems }, scrollLine) {
  const lines = text.split("\n");
  if (lines.length > MAX_NUMBERED_LINES) return h("div", {}, `${text} `);
  const previousText = history.typingTime ? text : (history.past.at(-1) ?? text);
  const previousLines = new Set(previousText.split("\n"));
  return lines.map((line, index) => {
    const lineNumber = index + 1;
    const className = joinClasses("line", {
      invalid: problems.some((problem) => problem.line === lineNumber),
      changed: line !== "" && !previousLines.has(line),
    });
    const props = {
      "data-line": lineNumber,
      "data-scroll-target": lineNumber === scrollLine || undefined,
    };
    return h("div", { class: className, ...props }, line || " ");
  });
}

/** Replaces only what differs, so that the caret stays where it is.
 * @param {HTMLTextAreaElement} textArea @param {string} text */
function patchTextArea(textArea, text) {
  const oldText = textArea.value;
  if (oldText === text) return;
  const maxLength = Math.min(oldText.length, text.length);
  let prefixLength = 0;
  while (prefixLength < maxLength && oldText[prefixLength] === text[prefixLength])
    prefixLength += 1;
  let suffixLength = 0;
  while (
    suffixLength < maxLength - prefixLength &&
    oldText.at(-1 - suffixLength) === text.at(-1 - suffixLength)
  ) {
    suffixLength += 1;
  }
  const replacement = text.slice(prefixLength, text.length - suffixLength);
  textArea.setRangeText(replacement, prefixLength, oldText.length - suffixLength);
}
