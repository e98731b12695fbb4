// Opening, offering and deleting the work that the browser has stored.

import { getStudentSnapshots } from "neurosim/actions/autosave.js";
import { replaceText, replayOperations } from "neurosim/actions/editing.js";
import { refreshRecord } from "neurosim/actions/evaluation.js";
import {
  addTab,
  claimSnapshot,
  getTabId,
  removeTab,
  restoreSourceTab,
  restoreTab,
  saveOpenTabs,
  showTab,
} from "neurosim/actions/tabs.js";
import { showMessage } from "neurosim/actions/view.js";
import { findOffer, isVersionOf, settingKeys } from "neurosim/storage/snapshots.js";

/** @typedef {import("neurosim/storage/snapshots.js").Snapshot} Snapshot */

/** Work on any version of a source opens in that source's tab, under its current checks.
 * @param {App} app @param {Snapshot} snapshot */
export function openSnapshot(app, snapshot) {
  const { original } = snapshot;
  const { tabs } = app.state;
  const openTab =
    tabs.find((tab) => tab.original.key === original.key) ??
    tabs.find((tab) => tab.isSource && tab.isEditable && isVersionOf(original, tab.original));
  const tab = openTab ?? restoreTab(app, original, getStudentSnapshots(app));
  const differs = snapshot.text !== tab.text || snapshot.pendingOperations.length > 0;
  if (differs && snapshot.editTime !== tab.editTime) {
    copyAnswerIntoTab(app, tab, snapshot);
    replayOperations(app, tab, snapshot);
  }
  return openTab ? showTab(app, tab) : addTab(app, tab);
}

/** @param {App} app @param {Tab} tab @param {{ text: string, files: Record<string, string> }} answer */
export function copyAnswerIntoTab(app, tab, { text, files }) {
  if (app.storage && tab.text !== tab.original.text) {
    showMessage(app, "The text that this replaces is kept under Open.");
  }
  app.updateTab(tab, { files: { ...tab.files, ...files, ...tab.original.files } });
  replaceText(app, tab, text);
}

/** Deletes the current student's snapshots with this `key`, and resets their tab.
 * @param {App} app @param {string} key */
export async function deleteSavedWork(app, key) {
  const snapshots = getStudentSnapshots(app).filter(({ original }) => original.key === key);
  const deletion = app.storage?.deleteSnapshots(snapshots.map(({ id }) => id));
  const tab = app.state.tabs.find(({ original }) => original.key === key);
  if (tab) {
    const source = app.state.sources.find(({ sourceId }) => sourceId === getTabId(tab));
    const successor = removeTab(app, tab, source && restoreSourceTab(app, source, []));
    if (tab === app.state.tab) app.update({ tab: successor });
    saveOpenTabs(app);
    refreshRecord(app, app.state.tab);
  }
  app.update({ showsRestoredNotice: false });
  await deletion;
}

/** The student's work on another version of an unedited source, until she answers the offer.
 * @param {App} app @param {Tab} tab */
export function getOfferedSnapshot(app, tab) {
  const { student, original } = tab;
  if (!tab.isSource || !tab.isEditable || tab.editTime) return undefined;
  if (app.storage?.getSetting(settingKeys.offerAnswered(student, original.key))) return undefined;
  const otherSources = app.state.sources.filter((source) => source.key !== original.key);
  const candidates = getStudentSnapshots(app).filter(
    (snapshot) => !otherSources.some((source) => isVersionOf(snapshot.original, source)),
  );
  return findOffer(candidates, original);
}

/** @param {App} app @param {Tab} tab @param {Snapshot} snapshot */
export function acceptOfferedSnapshot(app, tab, snapshot) {
  claimSnapshot(app, snapshot, tab.original, snapshot.original.key);
  copyAnswerIntoTab(app, tab, snapshot);
  replayOperations(app, tab, snapshot);
}

/** @param {App} app @param {Tab} tab */
export function declineOfferedSnapshot(app, tab) {
  app.storage?.putSetting(settingKeys.offerAnswered(tab.student, tab.original.key), true);
  app.notifyListeners();
}

/** For an answer from a link or another site: a source with its name but with other checks.
 * @param {App} app @param {Tab} tab */
export function findConflictingAssignment(app, { isSource, original }) {
  const sameNameTabs = app.state.tabs.filter(
    (tab) => tab.isSource && tab.original.spec && tab.original.name === original.name,
  );
  if (isSource || sameNameTabs.some((tab) => tab.original.spec === original.spec)) return undefined;
  return sameNameTabs.at(-1);
}
