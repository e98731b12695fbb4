// The dialog that lists a table's columns, each with its role and some of its cells.

import {
  setColumnRole,
  setPreviewDataKey,
  trainOnPreviewedTable,
} from "neurosim/actions/table_preview.js";
import { Button } from "neurosim/ui/buttons.js";
import { CheckboxField, SelectField } from "neurosim/ui/fields.js";
import { useApp } from "neurosim/ui/hooks.js";
import { formatCount } from "neurosim/util/numbers.js";
import { h } from "preact";

/** @typedef {import("neurosim/actions/table_preview.js").TablePreview} TablePreview */

/** @type {ColumnRole[]} */
const ROLES = ["feature", "category", "target", "ignored"];
const ROLES_HELP =
  "A feature is a number that becomes an input. A category gets one input for each of its " +
  "values. The target is what the network learns to predict.";

/** @param {{ tab: Tab, preview: TablePreview }} props */
export function TablePreviewDialog({ tab, preview }) {
  const app = useApp();
  const { data, columns, rowCount, columnCount, hasHeader, isContinuous } = preview.reply;
  const size = `${formatCount(rowCount, "row")} and ${formatCount(columnCount, "column")}`;
  const omittedCount = columnCount - columns.length;
  return [
    h("p", {}, h("b", {}, data.file), ` has ${size}.`),
    h("p", { class: "note" }, ROLES_HELP),
    h(
      "div",
      { class: "fields" },
      h(CheckboxField, {
        label: "the first row names the columns",
        value: hasHeader,
        onCommit: (isOn) => setPreviewDataKey(app, "header", isOn),
      }),
      h(CheckboxField, {
        label: "the target is an amount, not a class",
        value: isContinuous,
        onCommit: (isOn) => setPreviewDataKey(app, "continuous", isOn),
      }),
    ),
    h(
      "ul",
      { class: "column-list" },
      columns.map((column) => h(ColumnItem, { key: column.index, column })),
    ),
    omittedCount > 0 &&
      h(
        "p",
        { class: "note" },
        `Not listed: ${formatCount(omittedCount, "column")} in the middle.`,
      ),
    h(PreviewResult, { tab, preview }),
  ];
}

/** @param {{ column: ColumnPreview }} props */
function ColumnItem({ column: { index, name, role, cells } }) {
  const app = useApp();
  return h(
    "li",
    { class: `role-${role}` },
    h(SelectField, {
      label: name,
      value: role,
      options: ROLES.map((option) => [option, option]),
      onCommit: (choice) => setColumnRole(app, index, /** @type {ColumnRole} */ (choice)),
    }),
    h(
      "span",
      { class: "sample-cells" },
      cells.map((cell) => h("span", {}, cell)),
    ),
  );
}

/** What would be learned, or why nothing can be, and the buttons that start it.
 * @param {{ tab: Tab, preview: TablePreview }} props */
function PreviewResult({ tab, preview }) {
  const app = useApp();
  const { reply, isPending, isTabData } = preview;
  const disabled = isPending || reply.problem !== null;
  const trainInTab = () => trainOnPreviewedTable(app, preview, tab);
  const trainInNewTab = () => trainOnPreviewedTable(app, preview);
  const tabHasData = tab.isEditable && Boolean(tab.settings?.data) && !tab.original.spec;
  const renderFix = (/** @type {FixRecord} */ fix) =>
    fix.kind === "set" &&
    h(
      Button,
      { class: "small", onClick: () => setPreviewDataKey(app, String(fix.key[1]), fix.value) },
      fix.label,
    );
  return h(
    "div",
    { class: "dialog-footer" },
    h(
      "div",
      { role: "status", "aria-busy": isPending },
      reply.problem ? h("p", { class: "problem" }, reply.problem) : h("p", {}, reply.summary),
      reply.notes.map(({ message, fixes }) =>
        h("p", { class: "note" }, message, " ", fixes.map(renderFix)),
      ),
    ),
    tabHasData &&
      !isTabData &&
      h(
        Button,
        { disabled, title: `Replace the data of “${tab.title}”`, onClick: trainInTab },
        "Use in this tab",
      ),
    h(
      Button,
      { class: "primary", disabled, onClick: isTabData ? trainInTab : trainInNewTab },
      "Train",
    ),
  );
}
