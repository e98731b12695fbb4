// Editing the runs of a network in time.

import { setCursor } from "neurosim/actions/cursor.js";
import { submitEdits } from "neurosim/actions/editing.js";

/** @typedef {{ app: App, tab: Tab, stage: PropagationStage, run: RunRecord }} RunContext */

const NEW_RUN_TICKS = 8;
const TOP_LEVEL_CASE_KEYS = [
  ["stimulus"],
  ["ticks"],
  ["initial"],
  ["expect", "trace"],
  ["expect", "recall"],
  ["expect", "min_overlap"],
];

/**
 * Submits the edit that `createEdit` makes for the run's case, and displays that case. A row of the
 * truth table is not in the text, so it becomes a new case and the other runs stay as they are.
 * @param {RunContext} context
 * @param {(target: { case: number, start: Record<string, string> }) => EditMessage} createEdit
 */
export function editRun({ app, tab, stage, run }, createEdit) {
  const caseNumber = run.case ?? stage.newCaseNumber;
  setCursor(app, tab, { runKey: `case ${caseNumber}` });
  return submitEdits(app, tab, createEdit({ case: caseNumber, start: run.stimulus }));
}

/** @param {RunContext} context @param {number | null} ticks */
export const setRunLength = (context, ticks) =>
  editRun(context, (target) => ({ op: "set_tick_count", ...target, ticks }));

/** The new run starts with the stimulus of the displayed one. @param {RunContext} context */
export const addRun = (context) =>
  setRunLength({ ...context, run: { ...context.run, case: null } }, NEW_RUN_TICKS);

/** Case 0 is the scenario's own [stimulus]. @param {RunContext} context */
export function deleteRun({ app, tab, run }) {
  if (run.case) return submitEdits(app, tab, { op: "remove", key: ["case", run.case - 1] });
  /** @type {EditMessage[]} */
  const edits = TOP_LEVEL_CASE_KEYS.map((key) => ({
    op: "set",
    key,
    value: null,
  }));
  return submitEdits(app, tab, ...edits);
}
