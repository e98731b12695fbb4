// Sets the stage, run and step that a tab requests.

import { getDisplayedEpoch, getPosition } from "neurosim/app/position.js";

/** @typedef {Partial<Pick<Tab, "stageIndex" | "runKey" | "step" | "isResultHidden">>} CursorChange */
/** A move relative to the cursor. It may ask Python for its target, and gives null for none.
 * @typedef {() => CursorChange | null | Promise<CursorChange | null>} Move */

/** Moves the cursor, and cancels any pending moves.
 * @param {App} app @param {Tab} tab @param {CursorChange} change */
export function setCursor(app, tab, change) {
  rememberDisplayedPosition(app, tab);
  app.updateTab(tab, { ...change, pendingMoves: [] });
  app.update({ animation: null });
}

/** @param {App} app @param {Tab} tab */
export function rememberDisplayedPosition(app, tab) {
  const position = getPosition(tab);
  if (!position) return;
  app.updateTab(tab, {
    fallback: { runKey: position.runKey, step: position.displayedStep },
    playedEpoch: getDisplayedEpoch(tab),
  });
}

/** Under Predict, the step's result is hidden. @param {App} app @param {Tab} tab @param {number} step */
export function goToStep(app, tab, step) {
  setCursor(app, tab, { step, isResultHidden: app.state.isPredicting });
}

/** The step's result is shown even under Predict. @param {App} app @param {Tab} tab @param {number} step */
export function revealStep(app, tab, step) {
  setCursor(app, tab, { step, isResultHidden: false });
}

/** @param {App} app @param {Tab} tab @param {number} stageIndex */
export function selectStage(app, tab, stageIndex) {
  setCursor(app, tab, { stageIndex, step: 0, isResultHidden: false });
  app.updateTab(tab, { camera: null });
}

/** Runs `move` after those before it, so that no key press is lost while Python is asked.
 * Resolves to whether it moved the cursor.
 * @param {App} app @param {Tab} tab @param {Move} move */
export async function enqueueMove(app, tab, move) {
  const isIdle = !tab.pendingMoves.length;
  app.updateTab(tab, { pendingMoves: [...tab.pendingMoves, () => move()] });
  if (!isIdle) return false;
  let hasMoved = false;
  while (tab.pendingMoves.length) {
    const [nextMove] = tab.pendingMoves;
    let change;
    try {
      change = await nextMove();
    } catch (error) {
      if (tab.pendingMoves[0] !== nextMove) return false;
      app.updateTab(tab, { pendingMoves: [] });
      throw error;
    }
    if (tab.pendingMoves[0] !== nextMove) return false; // `setCursor` has cancelled it
    const pendingMoves = tab.pendingMoves.slice(1);
    if (change) setCursor(app, tab, change);
    hasMoved = change !== null;
    app.updateTab(tab, { pendingMoves });
  }
  return hasMoved;
}
