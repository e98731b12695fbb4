// The stored form of a user's edits, and queries on a list of snapshots.

/**
 * The state of one scenario after an edit. A window overwrites only snapshots that it has created
 * since it loaded, so no window or student can destroy the edits of another.
 * @typedef {object} Snapshot
 * @property {string} id
 * @property {string} student the student's name, or ""
 * @property {SourceRecord} original its `key` groups the snapshots of one scenario
 * @property {string} title
 * @property {string} text
 * @property {string | null} recordText the last text that Python could draw
 * @property {Record<string, string>} files
 * @property {string[]} past the undo stack
 * @property {string[]} future the redo stack
 * @property {Operation[]} pendingOperations not yet applied to `text`; replayed after a load
 * @property {[string, string][]} renames that `pendingOperations` may not account for
 * @property {number} editTime of the user's last action, in milliseconds
 * @property {number} writeTime breaks a tie in `editTime`
 */

/** The `sourceId` of a snapshot from version 0.2.0, which recorded none. */
export const UNKNOWN_SOURCE = "unknown";

/** @param {Snapshot[]} snapshots */
export const sortNewestFirst = (snapshots) =>
  snapshots.toSorted((a, b) => b.editTime - a.editTime || b.writeTime - a.writeTime);

/** @param {Snapshot} snapshot */
export const hasEdits = ({ text, original, pendingOperations }) =>
  text !== original.text || pendingOperations.length > 0;

/** The starting text of an assignment is derived from its spec, so only the spec is compared.
 * @param {SourceRecord} a @param {SourceRecord} b */
const hasSameContent = (a, b) =>
  a.name === b.name &&
  (a.spec ?? a.text) === (b.spec ?? b.text) &&
  JSON.stringify(a.files) === JSON.stringify(b.files);

/** The snapshot to restore for `original`.
 * @param {Snapshot[]} snapshots newest first @param {SourceRecord} original */
export function findLatest(snapshots, original) {
  const isImported = (/** @type {SourceRecord} */ stored) =>
    stored.sourceId === UNKNOWN_SOURCE && original.sourceId && hasSameContent(stored, original);
  return (
    snapshots.find((snapshot) => snapshot.original.key === original.key) ??
    snapshots.find((snapshot) => isImported(snapshot.original))
  );
}

/** Whether `stored` is a version of `source`, or has the same content on another site.
 * @param {SourceRecord} stored @param {SourceRecord} source */
export const isVersionOf = (stored, source) =>
  Boolean(stored.sourceId) &&
  (stored.sourceId === source.sourceId || hasSameContent(stored, source));

/** The snapshot to offer for a source that has none of its own.
 * @param {Snapshot[]} snapshots newest first @param {SourceRecord} source */
export function findOffer(snapshots, source) {
  const edited = snapshots.filter(hasEdits);
  // An imported snapshot can only be matched by name, until a source has claimed it.
  const isUnclaimed = (/** @type {SourceRecord} */ stored) =>
    stored.sourceId === UNKNOWN_SOURCE && stored.name === source.name;
  return (
    edited.find(({ original }) => isVersionOf(original, source)) ??
    edited.find(({ original }) => isUnclaimed(original))
  );
}

/** For each scenario, its distinct edited states, newest first.
 * @param {Snapshot[]} snapshots newest first */
export function groupByScenario(snapshots) {
  /** @type {Map<string, Snapshot[]>} */
  const groups = new Map();
  for (const snapshot of snapshots.filter(hasEdits)) {
    const group = groups.get(snapshot.original.key) ?? [];
    groups.set(snapshot.original.key, group);
    const isDuplicate = group.some(
      ({ text, editTime }) =>
        editTime === snapshot.editTime ||
        (text === snapshot.text && !snapshot.pendingOperations.length),
    );
    if (!isDuplicate) group.push(snapshot);
  }
  return [...groups.values()];
}

/** Each student who has edits, with the time of the last one. @param {Snapshot[]} snapshots */
export function getLastEditTimes(snapshots) {
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const { student, editTime } of sortNewestFirst(snapshots.filter(hasEdits)))
    if (!times.has(student)) times.set(student, editTime);
  return times;
}

/** The keys of the settings of one student. */
export const settingKeys = {
  /** @param {string} student @param {unknown[]} sourceIds */
  openTabs: (student, sourceIds) => JSON.stringify(["open tabs", student, sourceIds.join()]),
  /** @param {string} student @param {string} key */
  offerAnswered: (student, key) => JSON.stringify(["offer answered", student, key]),
};
