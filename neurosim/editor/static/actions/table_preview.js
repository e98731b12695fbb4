// The preview of a table, in which the user picks the role of each column before training on it.

import { submitEdits } from "neurosim/actions/editing.js";
import { addTab, createTab } from "neurosim/actions/tabs.js";
import { closeDialog, openDialog } from "neurosim/actions/view.js";

/**
 * The props of the preview's dialog.
 * @typedef {object} TablePreview
 * @property {Required<Omit<TablePreviewRequest, "uploads">>} request all choices so far
 * @property {TablePreviewReply} reply to the last request that was answered
 * @property {boolean} isPending whether `reply` is to an earlier request
 * @property {boolean} isTabData whether the displayed tab already learns from this file
 */

/** @param {App} app @param {{ data: ScenarioTable, files: Record<string, string> }} source
 * @param {boolean} isTabData */
export async function openTablePreview(app, source, isTabData = false) {
  const request = { ...source, roles: {} };
  const reply = await app.client.send("preview_table", request, { tab: app.state.tab });
  openDialog(app, "table", { preview: { request, reply, isPending: false, isTabData } });
}

/** Previews the file that `tab` learns from. @param {App} app @param {Tab} tab */
export const openColumnChooser = (app, tab) =>
  openTablePreview(app, { data: tab.settings?.data ?? {}, files: tab.files }, true);

/** @param {App} app @returns {TablePreview | undefined} undefined if its dialog is closed */
const getOpenPreview = (app) => app.state.dialog?.props?.preview;

/** @param {App} app @param {number} columnIndex @param {ColumnRole} role */
export function setColumnRole(app, columnIndex, role) {
  return updatePreviewRequest(app, ({ data, roles }) => ({
    roles: { ...roles, [columnIndex]: role },
    data: role === "target" ? { ...data, continuous: undefined } : data,
  }));
}

/** Sets a key of `[data]`, such as `header`. @param {App} app @param {string} key
 * @param {JsonValue} value */
export function setPreviewDataKey(app, key, value) {
  return updatePreviewRequest(app, ({ data, roles }) => ({
    data: { ...data, [key]: value },
    roles: key === "sheet" ? {} : roles, // another sheet has other columns
  }));
}

/** A change that Python rejects is reverted.
 * @param {App} app
 * @param {(request: TablePreview["request"]) => Partial<TablePreview["request"]>} getChanges */
async function updatePreviewRequest(app, getChanges) {
  const previous = getOpenPreview(app);
  if (!previous) return;
  const request = { ...previous.request, ...getChanges(previous.request) };
  let preview = { ...previous, request, isPending: true };
  openDialog(app, "table", { preview });
  try {
    preview = { ...preview, reply: await app.client.send("preview_table", request) };
  } catch (error) {
    preview = previous;
    throw error;
  } finally {
    const isLatest = getOpenPreview(app)?.request === request;
    if (isLatest) openDialog(app, "table", { preview: { ...preview, isPending: false } });
  }
}

/** Trains on the previewed table in `tab`, or else in a new tab.
 * @param {App} app @param {TablePreview} preview @param {Tab} [tab] */
export function trainOnPreviewedTable(app, { request, reply }, tab) {
  const targetTab = tab ?? createTab(app, reply.data.file.replace(/\.\w+$/, ""));
  if (!tab) addTab(app, targetTab);
  closeDialog(app);
  const files = { ...targetTab.files, ...request.files };
  app.updateTab(targetTab, { files, evaluatedText: null });
  return submitEdits(app, targetTab, { op: "set_data", source: reply.data });
}
