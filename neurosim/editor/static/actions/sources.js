// The scenarios that the page was served with, which may change on disk.

import { detachSnapshot, saveSnapshot, saveUserEdit } from "neurosim/actions/autosave.js";
import { replaceText } from "neurosim/actions/editing.js";
import { refreshRecord } from "neurosim/actions/evaluation.js";
import { pushText } from "neurosim/app/history.js";

const WATCH_INTERVAL_MS = 1000;

/** Polls for changes of the sources' files. @param {App} app @param {string} version */
export async function watchSources(app, version = "") {
  const wasReachable = app.client.isReachable;
  const reply = await app.client
    .send("watch", { version }, { isBackground: true })
    .catch(() => null);
  for (const source of reply?.scenarios ?? []) updateSource(app, source);
  if (reply?.scenarios || (reply && !wasReachable)) refreshRecord(app, app.state.tab);
  app.setTimer("watch", () => watchSources(app, reply?.version ?? version), WATCH_INTERVAL_MS);
}

/** @param {App} app @param {SourceRecord} source as it has just been read */
function updateSource(app, source) {
  const { sourceId } = source;
  const { sources, tabs } = app.state;
  app.update({ sources: sources.map((other) => (other.sourceId === sourceId ? source : other)) });
  const tab = tabs.find(({ isSource, original }) => isSource && original.sourceId === sourceId);
  if (tab?.isEditable) mergeSource(app, tab, source);
}

/** Updates `tab` to `source`, but asks first if that would replace edits.
 * @param {App} app @param {Tab} tab @param {SourceRecord} source */
export function mergeSource(app, tab, source) {
  const previous = tab.original;
  const files = { ...tab.files, ...source.files };
  if (JSON.stringify(files) !== JSON.stringify(tab.files) || source.spec !== previous.spec) {
    app.updateTab(tab, { files, evaluatedText: null });
  }
  if (source.key !== previous.key) detachSnapshot(app, tab);
  const isEdited = tab.text !== previous.text;
  if (source.text === previous.text || (source.spec && isEdited)) {
    // New checks do not replace a student's answer.
    setOriginal(app, tab, source);
  } else if (isEdited && tab.text !== source.text) {
    app.updateTab(tab, { newerSource: source });
  } else {
    setOriginal(app, tab, source);
    app.updateTab(tab, { history: pushText(tab.history, source.text ?? tab.text) });
    // The edits have been saved to the file, so they must not be restored over a later version.
    if (isEdited) saveSnapshot(app, tab);
  }
}

/** @param {App} app @param {Tab} tab @param {SourceRecord} source */
function setOriginal(app, tab, source) {
  app.updateTab(tab, { original: source, newerSource: null });
}

/** @param {App} app @param {Tab} tab @param {SourceRecord} source */
export function loadNewerSource(app, tab, source) {
  setOriginal(app, tab, source);
  replaceText(app, tab, source.text ?? tab.text);
}

/** @param {App} app @param {Tab} tab @param {SourceRecord} source */
export function keepEditsOverSource(app, tab, source) {
  setOriginal(app, tab, source);
  saveUserEdit(app, tab);
}
