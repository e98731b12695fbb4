// Saving and exporting files.

import { getSelfContainedText } from "neurosim/actions/components.js";
import { waitForOperations } from "neurosim/actions/editing.js";
import { refreshRecord } from "neurosim/actions/evaluation.js";
import { closeDialog, showMessage } from "neurosim/actions/view.js";
import { getScenarioFields } from "neurosim/app/client.js";
import { getPosition } from "neurosim/app/position.js";
import { decodeBase64 } from "neurosim/util/encoding.js";
import { capturePng, captureSvg } from "neurosim/util/screenshot.js";

const MAX_PICTURE_NAME_LENGTH = 80;
const DOWNLOAD_URL_LIFETIME_MS = 60_000;

/** @param {string} name @param {BlobPart} content */
export function downloadFile(name, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_URL_LIFETIME_MS);
}

/** An answer must not take the name of its assignment, which may be in the same directory.
 * @param {Tab} tab */
export const getFileName = ({ original }) =>
  `${original.name}${original.spec ? "-answer" : ""}.toml`;

/** It needs no Python, so it works when the server has stopped. @param {App} app @param {Tab} tab */
export async function saveScenario(app, tab) {
  await waitForOperations(tab);
  const { paths, files, spec } = tab.original;
  const data = spec ? null : tab.settings?.data;
  let text = await getSelfContainedText(app, tab);
  // The download's directory is unknown, so data files get absolute paths where those are known.
  for (const [key, file] of [
    [["data", "file"], data?.file],
    [["data", "test", "file"], data?.test?.file],
  ]) {
    if (!file) continue;
    /** @type {EditMessage[]} */
    const edits = [{ op: "set", key, value: paths[file] }];
    const isPathKnown = paths[file] && files[file] === tab.files[file];
    const reply =
      isPathKnown && (await app.client.send("rewrite", { text, edits }).catch(() => null));
    if (reply) text = reply.text;
    else showMessage(app, `To run it, keep ${getFileName(tab)} in the same folder as ${file}.`);
  }
  downloadFile(getFileName(tab), text);
  await refreshRecord(app, tab); // the user may have typed since the last evaluation
  const [problem] = tab.problems;
  if (problem && !tab.isOutdated) {
    const location = problem.line === null ? "" : ` on line ${problem.line}`;
    showMessage(
      app,
      `Saved, but it will not run until you fix the error${location}: ${problem.message}`,
    );
  }
}

/** @param {App} app @param {Tab} tab @param {string} suffix */
export async function exportNetwork(app, tab, suffix) {
  await waitForOperations(tab);
  const request = { ...getScenarioFields(tab, tab.text), suffix };
  closeDialog(app); // it would cover the progress of a long export
  const { content } = await app.client.send("export", request, { tab });
  downloadFile(tab.original.name + suffix, decodeBase64(content));
}

/** Saves the displayed panels as a picture. @param {App} app @param {Tab} tab
 * @param {"svg" | "png"} format */
export async function saveScreenshot(app, tab, format) {
  app.update({ dialog: null, animation: null });
  await new Promise(requestAnimationFrame);
  const caption = `${tab.title}: ${getPosition(tab)?.label ?? ""}`;
  const name = caption
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .slice(0, MAX_PICTURE_NAME_LENGTH);
  const capture = format === "svg" ? captureSvg : capturePng;
  downloadFile(`${name}.${format}`, await capture(app.root, caption));
}
