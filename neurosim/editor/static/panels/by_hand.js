// The table that a student fills in by hand: a line for each row, with the weights after it.

import { revealStep } from "neurosim/actions/cursor.js";
import { Panel } from "neurosim/ui/panel.js";
import { Hint, joinClasses, WrappingName } from "neurosim/ui/text.js";
import { formatCount } from "neurosim/util/numbers.js";
import { h } from "preact";

const MAX_LINES = 60;
const STICKY_COLUMN_COUNT = 2; // the epoch and the row

/** @param {TrainingProps} props */
export function ByHandPanel(props) {
  const { stage, step, frame } = props;
  const { table } = stage;
  if (!table) return null;
  const steps = Object.keys(stage.frames)
    .map(Number)
    .filter((candidate) => candidate <= step && candidate < stage.end)
    .slice(-MAX_LINES);
  const renderGap = (/** @type {number} */ rowCount, /** @type {number} */ nextStep) =>
    rowCount > 0 &&
    h(
      "tr",
      { key: `gap ${nextStep}`, class: "gap" },
      h("td", { colSpan: table.header.length }, h("span", {}, `⋮ ${formatCount(rowCount, "row")}`)),
    );
  const lines = steps.flatMap((lineStep, index) => [
    renderGap(lineStep - (steps[index - 1] ?? -1) - 1, lineStep),
    renderStepLine(props, table, lineStep, index === steps.length - 1),
  ]);
  const isAfterLastLine = !frame.row && step > 0;
  const headings = table.header.map((name, column) =>
    h(
      "th",
      // A long heading gets the width to take two lines, and so leaves the height to the rows.
      {
        class: getColumnClass(table, column),
        style: { minWidth: column < STICKY_COLUMN_COUNT ? "" : `${0.7 * name.length}ch` },
      },
      h(WrappingName, { name }),
    ),
  );
  const hint = `${stage.usesZScores ? "in z-scores; " : ""}the weights are those after each row`;
  return h(
    Panel,
    {
      name: "by-hand",
      title: "By hand",
      flex: 2.6,
      toolbar: h(Hint, {}, hint),
      scrollKey: `${step} ${steps.length}`,
    },
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, headings)),
      h(
        "tbody",
        {},
        lines,
        isAfterLastLine &&
          renderGap(Math.min(step, stage.end - 1) - (steps.at(-1) ?? 0), stage.end),
      ),
    ),
  );
}

/** @param {ByHandTableHeader} table @param {number} column */
const getColumnClass = ({ groupStarts }, column) =>
  joinClasses("", {
    [`sticky column${column}`]: column < STICKY_COLUMN_COUNT,
    "group-start": groupStarts.includes(column),
  });

/** @param {TrainingProps} props @param {ByHandTableHeader} table @param {number} lineStep
 * @param {boolean} isLast */
function renderStepLine({ app, tab, stage, step, isResultHidden }, table, lineStep, isLast) {
  const cells = stage.frames[lineStep].cells ?? [];
  const previousCells = stage.frames[lineStep - 1]?.cells;
  const renderCell = (/** @type {string} */ text, /** @type {number} */ column) => {
    const className = getColumnClass(table, column);
    if (isResultHidden && lineStep === step && !table.isGiven[column]) {
      return h("td", { class: className }, "?");
    }
    // The line of step 0 has only the parameters.
    const isParameter = column >= STICKY_COLUMN_COUNT && stage.frames[0].cells?.[column];
    const changed = isParameter && previousCells && previousCells[column] !== text;
    return h("td", { class: joinClasses(className, { changed }) }, text);
  };
  return h(
    "tr",
    {
      key: lineStep,
      class: joinClasses("line", { "new-epoch": previousCells?.[0] !== cells[0] }),
      "aria-current": lineStep === step,
      "data-scroll-target": isLast || undefined,
      onClick: () => revealStep(app, tab, lineStep),
    },
    cells.map(renderCell),
  );
}
