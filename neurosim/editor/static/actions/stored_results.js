// Stores a tab's record. After a reload it is displayed at once, and a training is not repeated.

/** The rows on either side of the cursor that are stored with it. */
const STORED_STEP_RADIUS = 12;
const SAVE_DEBOUNCE_MS = 500;

/** All that a record is computed from. @param {App} app @param {Tab} tab @param {string | null} text */
function getResultFingerprint(app, { original: { name, spec, row }, files }, text) {
  return JSON.stringify([app.config?.protocolDigest, name, spec ?? null, row, files, text]);
}

/** @param {Tab} tab */
const getResultKey = ({ student, original }) => JSON.stringify([student, original.key]);

/** @param {App} app @param {Tab} tab */
export function scheduleResultSave(app, tab) {
  app.setTimer(`result ${getResultKey(tab)}`, () => saveResult(app, tab), SAVE_DEBOUNCE_MS);
}

/** @param {App} app @param {Tab} tab */
export function saveResult(app, tab) {
  const { record, problems, settings } = tab;
  // A reload opens the top level, and the problems must be those of the record's own text.
  if (!record || tab.scope?.path.length || tab.evaluatedText !== tab.recordText) return;
  const stages = record.stages.map((stage) =>
    stage.kind === "training" ? keepStepsNear(stage, tab.step) : stage,
  );
  const reply = { record: { ...record, stages }, problems, settings };
  const fingerprint = getResultFingerprint(app, tab, tab.recordText);
  app.storage?.results.putReply(getResultKey(tab), fingerprint, reply);
}

/** Displays any stored record of the tab's text, or else of its last valid text.
 * @param {App} app @param {Tab} tab */
export function restoreResult(app, tab) {
  for (const text of [tab.text, tab.recordText]) {
    const fingerprint = getResultFingerprint(app, tab, text);
    const reply = app.storage?.results.getReply(getResultKey(tab), fingerprint);
    if (!reply) continue;
    const { record, problems, settings } = reply;
    app.updateTab(tab, { record, recordText: text, settings, isRecordRestored: true });
    // Python runs any other text again, which is quick, and prepares it for the first edit.
    if (record?.stages[0]?.kind === "training" && text === tab.text) {
      app.updateTab(tab, { problems, evaluatedText: text });
    }
    return;
  }
}

/** Returns a copy with the start, the outcome and the rows near `step`.
 * @param {TrainingStage} stage @param {number} step @returns {TrainingStage} */
function keepStepsNear(stage, step) {
  const center = Math.min(step, stage.end);
  const frames = Object.entries(stage.frames).filter(
    ([position, frame]) => !frame.row || Math.abs(Number(position) - center) <= STORED_STEP_RADIUS,
  );
  const stateKeys = frames.flatMap(([, { before, after }]) => [before, after]);
  const states = stateKeys.map((key) => [key, stage.states[key]]);
  return { ...stage, frames: Object.fromEntries(frames), states: Object.fromEntries(states) };
}
