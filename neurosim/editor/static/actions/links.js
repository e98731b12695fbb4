// A link holds the position, and the scenario too if it can be edited. All of it is in the URL's
// fragment, which a browser sends to no server.

import { getSelfContainedText, openInstancePath } from "neurosim/actions/components.js";
import { setCursor } from "neurosim/actions/cursor.js";
import { waitForOperations } from "neurosim/actions/editing.js";
import { selectNodes } from "neurosim/actions/selection.js";
import { setPredicting } from "neurosim/actions/stepping.js";
import { addTab, createTab, showTab } from "neurosim/actions/tabs.js";
import { closeDialog, openDialog, showMessage } from "neurosim/actions/view.js";
import { getPosition } from "neurosim/app/position.js";
import { compressText, decompressText } from "neurosim/util/encoding.js";
import { clamp } from "neurosim/util/numbers.js";

const getPageUrl = () => location.href.split("#")[0];

/** @param {App} app @param {Tab} tab */
async function buildLink(app, tab) {
  const { state } = app;
  const position = getPosition(tab);
  const fields = {
    tab: state.tabs.indexOf(tab) + 1,
    stage: tab.stage && tab.record?.stages.indexOf(tab.stage),
    run: position?.runKey,
    step: position?.step,
    node: tab.selectedCanvasIndex + 1,
    predict: Number(state.isPredicting),
    name: tab.isEditable && tab.original.name,
    text: tab.isEditable && (await compressText(await getSelfContainedText(app, tab))),
    spec: tab.original.spec && (await compressText(tab.original.spec)),
  };
  const entries = Object.entries(fields).filter(([, value]) => value);
  const query = new URLSearchParams(entries.map(([key, value]) => [key, String(value)]));
  for (const name of tab.scope?.path ?? []) query.append("inside", name);
  return `${getPageUrl()}#${query}`;
}

/** @param {string} url */
function parseLink(url) {
  const query = new URLSearchParams(url.slice(url.indexOf("#") + 1));
  const getInteger = (/** @type {string} */ key) =>
    Math.max(Number.parseInt(query.get(key) ?? "", 10) || 0, 0);
  return {
    tabIndex: getInteger("tab") - 1,
    stageIndex: getInteger("stage"),
    runKey: query.get("run") ?? "",
    step: getInteger("step"),
    nodeIndex: getInteger("node") - 1,
    instancePath: query.getAll("inside"),
    isPredicting: query.has("predict"),
    name: query.get("name") ?? "shared",
    compressedText: query.get("text"),
    compressedSpec: query.get("spec"),
  };
}

/** Where the browser denies the clipboard, a dialog shows the link. @param {App} app @param {Tab} tab */
export async function copyLink(app, tab) {
  await waitForOperations(tab);
  const url = await buildLink(app, tab);
  try {
    await navigator.clipboard.writeText(url);
  } catch {
    openDialog(app, "link", { url });
    return;
  }
  const dataFile = tab.settings?.data?.file;
  const subject = tab.isEditable ? "this scenario, at this step," : "this step";
  const caveat = dataFile ? ` It does not hold the data of ${dataFile}.` : "";
  closeDialog(app);
  showMessage(app, `A link to ${subject} is copied.${caveat}`);
}

/** The editor then removes the fragment from the URL, or a reload would open its text again.
 * @param {App} app */
export function followLocation(app) {
  if (!app.hasLinks || !location.hash || app.state.student === null) return;
  followLink(app, location.hash);
  if (app.config) history.replaceState(null, "", getPageUrl());
}

/** @param {App} app @param {string} url */
export async function followLink(app, url) {
  const link = parseLink(url);
  const { tabs } = app.state;
  let tab = tabs[clamp(link.tabIndex, 0, tabs.length - 1)];
  if (app.config && link.compressedText) {
    const [text, spec] = await Promise.all([
      decompressText(link.compressedText),
      link.compressedSpec && decompressText(link.compressedSpec),
    ]).catch(() => {
      throw new Error("This link is damaged, or was cut short. Ask for it again.");
    });
    const dataFiles =
      tab.original.name === link.name ? { files: tab.files, paths: tab.original.paths } : {};
    const matchingTab = [tab, ...app.state.tabs].find(
      (other) => other.text === text && (other.original.spec ?? null) === spec,
    );
    tab = matchingTab ?? createTab(app, link.name, text, { ...dataFiles, spec });
  }
  const { stageIndex, runKey, step, isPredicting } = link;
  setPredicting(app, isPredicting);
  setCursor(app, tab, { stageIndex, runKey, step, isResultHidden: isPredicting });
  app.updateTab(tab, { fallback: { runKey: "", step: 0 } });
  await (app.state.tabs.includes(tab) ? showTab(app, tab) : addTab(app, tab));
  if (tab.scope) await openInstancePath(app, tab, link.instancePath);
  const node = tab.canvasDrawing?.nodes[link.nodeIndex];
  selectNodes(app, tab, node ? [node.name] : []);
}
