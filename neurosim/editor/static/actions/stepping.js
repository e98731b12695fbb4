// Stepping and playing the displayed tab.

import { enqueueMove, goToStep, revealStep } from "neurosim/actions/cursor.js";
import {
  getEpochsPerSecond,
  playEpochs,
  stopEpochPlayback,
} from "neurosim/actions/epoch_playback.js";
import { getPosition, isAtEnd } from "neurosim/app/position.js";
import { createPropagationTimeline } from "neurosim/timelines/propagation.js";
import { createTrainingTimeline } from "neurosim/timelines/training.js";
import { clamp } from "neurosim/util/numbers.js";

/** @typedef {import("neurosim/actions/cursor.js").Move} Move */
/**
 * The moves that one kind of stage adds to stepping.
 * @typedef {object} Timeline
 * @property {number} durationFactor how long playing stays on this step, where 1 is usual
 * @property {(direction: number) => ReturnType<Move>} moveVertically for ↓ (1) and ↑ (-1)
 * @property {{ label: string, key: string, move: Move }[]} jumps
 */

const STEP_DURATION_MS = 1300;
const ANIMATION_DURATION_MS = 420;
const PREDICT_DURATION_FACTOR = 1.5;
export const SPEEDS = [1, 3, 10];

/** @param {App} app @param {Tab} tab @returns {Timeline | undefined} */
export function getTimeline(app, tab) {
  const { stage } = tab;
  if (!stage) return undefined;
  if (stage.kind === "training") return createTrainingTimeline(app, tab, stage);
  return createPropagationTimeline(app, tab, stage);
}

/** @param {Tab} tab @param {number} direction */
function getAdjacentStep(tab, direction) {
  const { step = 0, lastStep = 0, availableSteps } = getPosition(tab) ?? {};
  if (!availableSteps) return clamp(step + direction, 0, lastStep);
  return availableSteps[availableSteps.indexOf(step) + direction] ?? step;
}

/** Reveals a hidden result, or else goes to the next step. @param {App} app @param {Tab} tab */
async function advanceWithAnimation(app, tab) {
  let isReveal = false;
  const hasMoved = await enqueueMove(app, tab, () => {
    if (isAtEnd(tab)) return null;
    isReveal = Boolean(getPosition(tab)?.isResultHidden);
    if (isReveal) return { isResultHidden: false };
    return { step: getAdjacentStep(tab, 1), isResultHidden: app.state.isPredicting };
  });
  if (!hasMoved || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const durationMs = ANIMATION_DURATION_MS / app.state.speed;
  app.update({ animation: { durationMs, isReveal } });
  app.setTimer("animation", () => app.update({ animation: null }), durationMs);
}

/** @param {App} app @param {Tab} tab */
export function stepForward(app, tab) {
  pausePlayback(app);
  return advanceWithAnimation(app, tab);
}

/** A move by the user, which pauses playing. @param {App} app @param {Tab} tab @param {Move} move */
export function applyUserMove(app, tab, move) {
  pausePlayback(app);
  return enqueueMove(app, tab, move);
}

/** @param {App} app @param {Tab} tab */
export const stepBack = (app, tab) =>
  applyUserMove(app, tab, () => ({ step: getAdjacentStep(tab, -1), isResultHidden: false }));

/** @param {App} app @param {Tab} tab @param {number} direction */
export const stepVertically = (app, tab, direction) =>
  applyUserMove(app, tab, () => getTimeline(app, tab)?.moveVertically(direction) ?? null);

/** @param {App} app @param {Tab} tab @param {number} step `Infinity` is the last */
export function seekStep(app, tab, step) {
  pausePlayback(app);
  goToStep(app, tab, step);
}

/** @param {App} app @param {boolean} isPredicting */
export function setPredicting(app, isPredicting) {
  for (const tab of app.state.tabs) app.updateTab(tab, { isResultHidden: false });
  app.update({ isPredicting });
}

/** @param {App} app */
export function cycleSpeed(app) {
  app.update({ speed: SPEEDS[(SPEEDS.indexOf(app.state.speed) + 1) % SPEEDS.length] });
}

/** @param {App} app */
export function pausePlayback(app) {
  app.clearTimer("playback");
  app.update({ isPlaying: false });
  if (app.state.tab) stopEpochPlayback(app, app.state.tab);
}

/** With `epochsPerSecond` 0, Play goes row by row, `speed` times as fast as usual.
 * @param {App} app @param {Tab} tab @param {number} epochsPerSecond @param {number} speed */
export function setTrainingSpeed(app, tab, epochsPerSecond, speed) {
  const changesMode = Boolean(getEpochsPerSecond(app, tab)) !== Boolean(epochsPerSecond);
  app.updateTab(tab, { epochsPerSecond });
  app.update({ speed });
  if (!app.state.isPlaying || !changesMode) return;
  pausePlayback(app);
  togglePlayback(app, tab);
}

/** @param {App} app @param {Tab} tab */
async function playEpochsThenPause(app, tab) {
  let hasEnded = true; // also after an error
  try {
    hasEnded = await playEpochs(app, tab);
  } finally {
    if (hasEnded) pausePlayback(app);
  }
}

/** @param {App} app @param {Tab} tab */
export function togglePlayback(app, tab) {
  if (app.state.isPlaying) return pausePlayback(app);
  app.update({ isPlaying: true });
  if (getEpochsPerSecond(app, tab)) return playEpochsThenPause(app, tab);
  if (!isAtEnd(tab)) return playNextStep(app, tab);
  revealStep(app, tab, 0);
  scheduleNextStep(app, tab, 1);
}

/** @param {App} app @param {Tab} tab @param {number} durationFactor */
function scheduleNextStep(app, tab, durationFactor) {
  const delayMs = (STEP_DURATION_MS * durationFactor) / app.state.speed;
  app.setTimer("playback", () => playNextStep(app, tab), delayMs);
}

/** @param {App} app @param {Tab} tab */
async function playNextStep(app, tab) {
  await advanceWithAnimation(app, tab);
  if (!app.state.isPlaying || isAtEnd(tab)) return pausePlayback(app);
  const durationFactor = app.state.isPredicting
    ? PREDICT_DURATION_FACTOR
    : (getTimeline(app, tab)?.durationFactor ?? 1);
  scheduleNextStep(app, tab, durationFactor);
}
