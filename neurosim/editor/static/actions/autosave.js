// Converts between tabs and their snapshots in the browser's storage.

import { sortNewestFirst } from "neurosim/storage/snapshots.js";
import { createId } from "neurosim/util/encoding.js";

/** @typedef {import("neurosim/storage/snapshots.js").Snapshot} Snapshot */

const MAX_STACK_CHARACTERS = 200_000; // of the stored undo stack, and of the redo stack

/** The current student's snapshots, newest first. @param {App} app */
export function getStudentSnapshots({ storage, state }) {
  const snapshots = storage?.getSnapshots() ?? [];
  return sortNewestFirst(snapshots.filter(({ student }) => student === state.student));
}

/** Stores `tab` after an action of the user, which makes it the latest state of its scenario.
 * @param {App} app @param {Tab} tab */
export function saveUserEdit(app, tab) {
  // The clock may have been set back.
  app.updateTab(tab, { editTime: Math.max(Date.now(), tab.editTime + 1) });
  app.update({ showsRestoredNotice: false });
  saveSnapshot(app, tab);
}

/** Stores `tab` with its `editTime` unchanged, so it cannot displace a later edit elsewhere.
 * @param {App} app @param {Tab} tab */
export function saveSnapshot(app, tab) {
  const { student, original, title, text, recordText, files, history, editTime } = tab;
  const maxSteps = Math.ceil(MAX_STACK_CHARACTERS / (text.length + 2000));
  const id = tab.snapshotId ?? createId();
  app.updateTab(tab, { snapshotId: id, storedTitle: title });
  app.storage?.putSnapshot({
    id,
    student,
    original,
    title,
    text,
    recordText,
    files,
    past: history.past.slice(-maxSteps),
    future: history.future.slice(-maxSteps),
    pendingOperations: [...tab.pendingOperations],
    renames: [...tab.renames],
    editTime,
    writeTime: Date.now(),
  });
}

/** Only Python parses the title, so it is known some time after the edit.
 * @param {App} app @param {Tab} tab */
export function updateStoredTitle(app, tab) {
  if (tab.snapshotId && tab.title !== tab.storedTitle) saveSnapshot(app, tab);
}

/** Leaves the stored state of `tab` as an earlier copy: the next write creates a new snapshot.
 * @param {App} app @param {Tab} tab */
export function detachSnapshot(app, tab) {
  app.updateTab(tab, { snapshotId: null });
}

/** Sets the text and history of `tab` from `snapshot`, and writes nothing.
 * @param {App} app @param {Tab} tab @param {Snapshot} snapshot */
export function loadSnapshot(app, tab, { title, text, past, future, files, editTime }) {
  detachSnapshot(app, tab);
  const history = { text, past, future, typingTime: 0 };
  app.updateTab(tab, { history, files, editTime, storedTitle: title });
}
