// The summary before a training and after it: first the outcome and its reason, then the scores,
// the tables and any notes.

import { FixButtons } from "neurosim/ui/fix_buttons.js";
import { joinClasses, WrappingName } from "neurosim/ui/text.js";
import { h } from "preact";

/** @param {TrainingProps} props */
export function Outcome({ frame: { summary = [], scores = [], tables = [], notes = [] } }) {
  return h(
    "div",
    { class: "lines outcome" },
    h(
      "div",
      { class: "outcome-summary", "data-scroll-target": true },
      summary.map(renderSummaryLine),
    ),
    scores.map((score) => h(Score, { score })),
    tables.map((table) => h(ResultTable, { table })),
    notes.map(renderSummaryLine),
  );
}

/** @param {SummaryLine} line */
const renderSummaryLine = ({ kind, text, fixes }) =>
  h("p", { class: kind }, text, h(FixButtons, { fixes }));

/** @param {{ score: ScoreRecord }} props */
function Score({ score: { title, summary, confusion } }) {
  return h(
    "div",
    { class: "score" },
    h("p", {}, h("b", {}, `${title}: `), summary),
    confusion && h(ConfusionTable, { confusion }),
  );
}

/** @param {{ confusion: ConfusionMatrix }} props */
function ConfusionTable({ confusion: { classes, counts } }) {
  const rows = counts.map((rowCounts, row) => [
    classes[row],
    ...rowCounts.map((count) => count.toLocaleString("en")),
  ]);
  /** @param {string} text @param {number} row @param {number} column */
  const getCellClass = (text, row, column) => {
    if (text === "0") return "muted";
    return row === column ? "success" : "failure";
  };
  return renderTable("confusion", ["true \\ predicted", ...classes], rows, getCellClass);
}

/** @param {{ table: ResultTable }} props */
function ResultTable({ table: { title, header, rows, notes } }) {
  const getCellClass = (/** @type {string} */ text) =>
    joinClasses("", { success: text === "✓", failure: text === "✗" });
  return [
    title ? h("p", { class: "title" }, title) : null,
    renderTable("result-table", header, rows, getCellClass),
    notes.map((note) => h("p", { class: "muted" }, note)),
  ];
}

/** @param {string} className @param {string[]} header
 * @param {string[][]} rows each starts with its heading
 * @param {(text: string, row: number, column: number) => string} getCellClass */
function renderTable(className, header, rows, getCellClass) {
  const headings = header.map((name) => h("th", { scope: "col" }, h(WrappingName, { name })));
  const bodyRows = rows.map(([name, ...cells], row) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, h(WrappingName, { name })),
      cells.map((text, column) => h("td", { class: getCellClass(text, row, column) }, text)),
    ),
  );
  return h(
    "table",
    { class: className },
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, bodyRows),
  );
}
