// Opening, closing and restoring tabs.

import { getStudentSnapshots, loadSnapshot } from "neurosim/actions/autosave.js";
import { hasPendingOperations, replayOperations } from "neurosim/actions/editing.js";
import { refreshAssignmentRecords, refreshRecord } from "neurosim/actions/evaluation.js";
import { mergeSource } from "neurosim/actions/sources.js";
import { pausePlayback } from "neurosim/actions/stepping.js";
import { restoreResult } from "neurosim/actions/stored_results.js";
import { showMessage } from "neurosim/actions/view.js";
import { getPosition } from "neurosim/app/position.js";
import { TabState } from "neurosim/app/tab.js";
import { findLatest, hasEdits, settingKeys, UNKNOWN_SOURCE } from "neurosim/storage/snapshots.js";
import { createId } from "neurosim/util/encoding.js";
import { clamp } from "neurosim/util/numbers.js";

/** @typedef {import("neurosim/storage/snapshots.js").Snapshot} Snapshot */

/** Unlike `original.key`, this does not change with the version of a source. @param {Tab} tab */
export const getTabId = ({ isSource, original }) => (isSource ? original.sourceId : original.key);

/** @param {App} app @param {Tab} tab */
export function showTab(app, tab) {
  pausePlayback(app);
  app.update({ tab, dialog: null, enlargedPanel: "", showsTrainingOptions: false });
  saveOpenTabs(app);
  return refreshRecord(app, tab);
}

/** Adds and shows `tab`. It replaces an unused empty canvas. @param {App} app @param {Tab} tab */
export function addTab(app, tab) {
  const { tab: current, tabs } = app.state;
  const isUnused = current.isEditable && !current.text && !current.editTime;
  app.update({ tabs: [...tabs.filter((other) => !(isUnused && other === current)), tab] });
  return showTab(app, tab);
}

/** @param {App} app @param {string} name @param {string} text @param {Partial<SourceRecord>} fields
 * @returns {Tab} */
export function createTab(app, name = "network", text = "", fields = {}) {
  const key = `own ${createId()}`;
  const original = { key, name, text, files: {}, paths: {}, notes: [], row: null, ...fields };
  return new TabState(app, original, text ? undefined : app.config?.blank);
}

/** Puts `replacement`, if any, in the position of `tab`. Returns the tab that is then there.
 * @param {App} app @param {Tab} tab @param {Tab} [replacement] */
export function removeTab(app, tab, replacement) {
  const index = app.state.tabs.indexOf(tab);
  const tabs = app.state.tabs.toSpliced(index, 1, ...(replacement ? [replacement] : []));
  if (!tabs.length) tabs.push(createTab(app));
  app.update({ tabs });
  return tabs[clamp(index, 0, tabs.length - 1)];
}

/** Its snapshots stay listed under Open. @param {App} app @param {Tab} tab */
export function closeTab(app, tab) {
  if (app.storage && tab.text !== tab.original.text) {
    showMessage(app, "Closed. You can get it back under Open.");
  }
  showTab(app, removeTab(app, tab));
}

/** @param {App} app @param {boolean} showsText */
export function setTextVisible(app, showsText) {
  app.update({ showsText, enlargedPanel: "" });
  saveOpenTabs(app);
}

/** Writes only after a change, so that an idle window does not overwrite the list of another.
 * @param {App} app */
export function saveOpenTabs(app) {
  const { student, sources, tabs, tab, showsText } = app.state;
  if (!app.storage || student === null || !tab) return;
  const position = getPosition(tab);
  const openTabs = {
    originals: tabs.filter(({ isSource }) => !isSource).map(({ original }) => original),
    currentId: getTabId(tab),
    position: {
      stageNumber: tab.stageIndex,
      runKey: position?.runKey || tab.runKey,
      step: position?.step ?? tab.step,
    },
    showsText,
  };
  const json = JSON.stringify([student, openTabs]);
  if (json === app.state.storedOpenTabs) return;
  const sourceIds = sources.map((source) => source.sourceId);
  app.storage.putSetting(settingKeys.openTabs(student, sourceIds), openTabs);
  app.update({ storedOpenTabs: json });
}

/** Opens the sources, and the tabs that the student had open last time. @param {App} app */
export function restoreTabs(app) {
  const { student, sources } = app.state;
  const snapshots = getStudentSnapshots(app);
  const readOpenTabs = (/** @type {unknown[]} */ ids) =>
    student === null ? undefined : app.storage?.getSetting(settingKeys.openTabs(student, ids));
  // An imported list is stored under the names of a site's sources.
  const openTabs =
    readOpenTabs(sources.map(({ sourceId }) => sourceId)) ??
    readOpenTabs(sources.map(({ name }) => name));
  /** @type {SourceRecord[]} */
  const originals = openTabs?.originals ?? [];
  const tabs = [
    ...sources.map((source) => restoreSourceTab(app, source, snapshots)),
    ...originals.map((original) => restoreTab(app, original, snapshots)),
  ];
  if (!tabs.length) tabs.push(createTab(app));
  const current = openTabs && tabs.find((tab) => getTabId(tab) === openTabs.currentId);
  if (current && openTabs.position) {
    const { stageNumber, runKey, step } = openTabs.position;
    app.updateTab(current, { stageIndex: stageNumber, runKey, step });
  }
  app.update({
    tabs,
    showsText: openTabs?.showsText ?? false,
    showsRestoredNotice: tabs.some(
      (tab) => tab.isEditable && (tab.text !== tab.original.text || hasPendingOperations(tab)),
    ),
  });
  showTab(app, current ?? tabs[0]).then(() => refreshAssignmentRecords(app));
}

/** @param {App} app @param {SourceRecord} original @param {Snapshot[]} snapshots @returns {Tab} */
export function restoreTab(app, original, snapshots) {
  const snapshot = findLatest(snapshots, original);
  if (!snapshot) return createTab(app, original.name, original.text ?? "", original);
  const tab = new TabState(app, snapshot.original);
  loadSnapshot(app, tab, snapshot);
  app.updateTab(tab, { recordText: snapshot.recordText });
  restoreResult(app, tab);
  replayOperations(app, tab, snapshot);
  return tab;
}

/** @param {App} app @param {SourceRecord & Partial<ShowReply>} source @param {Snapshot[]} snapshots */
export function restoreSourceTab(app, source, snapshots) {
  const { record = null, problems, settings = null, starterText, ...original } = source;
  const snapshot = original.text === null ? undefined : findLatest(snapshots, original);
  let tab;
  if (snapshot && hasEdits(snapshot)) {
    tab = restoreTab(app, original, [claimSnapshot(app, snapshot, original, original.key)]);
    mergeSource(app, tab, original);
  } else {
    tab = new TabState(app, original, problems && { record, problems, settings });
    if (snapshot?.text === original.text) loadSnapshot(app, tab, snapshot); // for undo and redo
    app.updateTab(tab, { editTime: snapshot?.editTime ?? 0 });
    restoreResult(app, tab); // it may have the rows at the stored position
  }
  app.updateTab(tab, { isSource: true });
  return tab;
}

/** Assigns an imported snapshot to `source`, so that no other source offers it by name.
 * @param {App} app @param {Snapshot} snapshot @param {SourceRecord} source
 * @param {string} key to store it under */
export function claimSnapshot(app, snapshot, { sourceId, siteName }, key) {
  if (snapshot.original.sourceId !== UNKNOWN_SOURCE) return snapshot;
  const claimed = { ...snapshot, original: { ...snapshot.original, key, sourceId, siteName } };
  app.storage?.putSnapshot(claimed);
  return claimed;
}

/** Shows later edits from other windows. It writes nothing, so an idle window loses no edit.
 * @param {App} app */
export function syncTabs(app) {
  const snapshots = getStudentSnapshots(app);
  for (const tab of app.state.tabs) {
    const latest = snapshots.find(({ original }) => original.key === tab.original.key);
    if (!latest || latest.editTime <= tab.editTime) continue;
    if (hasPendingOperations(tab) || latest.pendingOperations.length) continue;
    if (JSON.stringify(latest.files) !== JSON.stringify(tab.files)) {
      app.updateTab(tab, { evaluatedText: null });
    }
    // A spec that the user has opened becomes an assignment in each window separately.
    if (!tab.isSource) app.updateTab(tab, { original: latest.original });
    loadSnapshot(app, tab, latest);
    if (tab === app.state.tab) refreshRecord(app, tab);
  }
  refreshAssignmentRecords(app);
  app.notifyListeners(); // the list of saved work, or the storage's status, may have changed
}
