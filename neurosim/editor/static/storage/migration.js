// Reads what version 0.2.0 wrote to localStorage. Nothing is removed from there, because sites built
// with that version may still be in use on the same origin.

import { settingKeys, UNKNOWN_SOURCE } from "neurosim/storage/snapshots.js";
import { listKeys, readItem } from "neurosim/storage/web_storage.js";

/** @typedef {import("neurosim/storage/snapshots.js").Snapshot} Snapshot */

const WORK_PREFIX = "neurosim work ";
const TABS_PREFIX = "neurosim tabs ";
const SITE_KEY_DIGEST = / [0-9a-f]{16}(?=,|$)/g;

/** The snapshots and settings that have not been imported yet.
 * @param {(key: string) => unknown} getSetting */
export function readLegacyEntries(getSetting) {
  /** @type {Snapshot[]} */
  const snapshots = [];
  /** @type {Map<string, unknown>} */
  const settings = new Map();
  for (const key of listKeys("localStorage")) {
    if (key.startsWith(WORK_PREFIX)) {
      const work = readItem("localStorage", key);
      // The marker keeps a snapshot that the user has deleted from being imported again.
      const marker = `imported ${key}`;
      if (!work?.original || getSetting(marker) === work.text) continue;
      settings.set(marker, work.text);
      snapshots.push(convertWork(work));
    } else if (key.startsWith(TABS_PREFIX)) {
      const tabs = readItem("localStorage", key);
      const names = key.slice(TABS_PREFIX.length).replace(SITE_KEY_DIGEST, "");
      const settingKey = settingKeys.openTabs("", [names]);
      if (!tabs?.own || getSetting(settingKey)) continue;
      settings.set(settingKey, {
        originals: tabs.own.map(convertOriginal),
        currentId: tabs.current,
        position: tabs.place,
        showsText: tabs.showsText,
      });
    }
  }
  return { snapshots, settings };
}

/** @param {SourceRecord} original @returns {SourceRecord} */
const convertOriginal = (original) =>
  original.key.startsWith("own ") ? original : { ...original, sourceId: UNKNOWN_SOURCE };

/** @param {Values} work @returns {Snapshot} */
function convertWork({ original, title, text, recordText, files, past, time }) {
  return {
    id: `imported ${original.key} ${time}`,
    student: "",
    original: convertOriginal(original),
    title,
    text,
    recordText,
    files,
    past,
    future: [],
    pendingOperations: [],
    renames: [],
    editTime: time,
    writeTime: time,
  };
}
