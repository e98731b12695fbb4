// The selected nodes or synapse of a tab.

/** @typedef {import("neurosim/app/tab.js").SynapseId} SynapseId */

/** @param {App} app @param {Tab} tab @param {string[]} names @param {SynapseId | null} synapse */
function setSelection(app, tab, names, synapse) {
  const { selection } = tab;
  const isUnchanged =
    JSON.stringify([selection.names, selection.synapse]) === JSON.stringify([names, synapse]);
  if (!isUnchanged) app.updateTab(tab, { selection: { names, synapse, id: selection.id + 1 } });
}

/** @param {App} app @param {Tab} tab @param {string[]} names */
export const selectNodes = (app, tab, names) => setSelection(app, tab, names, null);

/** Selects a node by its name in the whole network, or nothing if the canvas lacks it.
 * @param {App} app @param {Tab} tab @param {string} name */
export function selectNetworkNode(app, tab, name) {
  const { scope, stage } = tab;
  const index = stage?.drawing.nodes.findIndex((node) => node.name === name) ?? -1;
  const canvasName = scope ? scope.nodes[scope.nodeIndices.indexOf(index)]?.name : name;
  selectNodes(app, tab, canvasName ? [canvasName] : []);
}

/** @param {App} app @param {Tab} tab @param {SynapseId} synapse */
export const selectSynapse = (app, tab, synapse) => setSelection(app, tab, [], synapse);

/** @param {App} app @param {Tab} tab */
export const clearSelection = (app, tab) => setSelection(app, tab, [], null);

/** The name of a node after any renames that the displayed record does not have yet.
 * @param {Tab} tab @param {string} name */
export function getCurrentName(tab, name) {
  return tab.renames.reduce((current, [from, to]) => (current === from ? to : current), name);
}

/** Keeps a node selected when the new record has it under another name, whether that came from
 * the inspector, from typing, or from undo. @param {App} app @param {Tab} tab
 * @param {NodeRecord[]} previousNodes */
export function followRenamedNodes(app, tab, previousNodes) {
  const names = tab.canvasDrawing?.nodes.map((node) => node.name) ?? [];
  const previousNames = previousNodes.map((node) => node.name);
  const findNewName = (/** @type {string} */ name) => {
    if (names.includes(name)) return name;
    if (names.includes(getCurrentName(tab, name))) return getCurrentName(tab, name);
    const newNames = names.filter((candidate) => !previousNames.includes(candidate));
    const isRename =
      names.length === previousNames.length &&
      newNames.length === 1 &&
      previousNames.includes(name);
    return isRename ? newNames[0] : name;
  };
  const { selection } = tab;
  const synapse = selection.synapse && {
    ...selection.synapse,
    source: findNewName(selection.synapse.source),
    target: findNewName(selection.synapse.target),
  };
  app.updateTab(tab, {
    selection: { ...selection, names: selection.names.map(findNewName), synapse },
  });
}

/** @param {DrawingRecord} drawing @param {EdgeRecord} edge @returns {SynapseId} */
export function getSynapseId({ nodes }, { source, target, index }) {
  return { source: nodes[source].name, target: nodes[target].name, index };
}

/** The index in `drawing.edges` of the selected synapse, or else -1.
 * @param {Tab} tab @param {DrawingRecord} drawing */
export function findSelectedEdgeIndex({ selection: { synapse } }, { nodes, edges }) {
  if (!synapse) return -1;
  return edges.findIndex(
    ({ source, target, index }) =>
      nodes[source].name === synapse.source &&
      nodes[target].name === synapse.target &&
      index === synapse.index,
  );
}
