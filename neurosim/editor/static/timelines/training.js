// Moving through a training, whose steps are the rows that it presents. The editor's record holds
// only some of them, and the others are fetched as they are needed.

import { refreshRecord } from "neurosim/actions/evaluation.js";
import { showMessage } from "neurosim/actions/view.js";
import { getDisplayedEpoch, getTrainingFrame, getTrainingPosition } from "neurosim/app/position.js";
import { range } from "neurosim/util/numbers.js";

const PREFETCH_RADIUS = 4; // steps on either side of the cursor
const LONG_TRAINING_STEPS = 100;
const UNCHANGED_DURATION_FACTOR = 0.05; // playing skims the rows of a long training that change nothing

/** @param {App} app @param {Tab} tab @param {TrainingStage} stage
 * @returns {import("neurosim/actions/stepping.js").Timeline} */
export function createTrainingTimeline(app, tab, stage) {
  const frame = getTrainingFrame(tab);
  const isSkimmed = frame?.before === frame?.after && stage.end > LONG_TRAINING_STEPS;
  const moveVertically = async (/** @type {number} */ direction) =>
    findEpochEnd(app, tab, await waitForPlayedStage(app, tab, stage), direction);
  const jumps = [{ label: "Epoch", key: "e", move: () => moveVertically(1) }];
  if (stage.classifies) {
    jumps.unshift({
      label: "Mistake",
      key: "n",
      move: async () => findNextMistake(app, tab, await waitForPlayedStage(app, tab, stage)),
    });
  }
  return { durationFactor: isSkimmed ? UNCHANGED_DURATION_FACTOR : 1, moveVertically, jumps };
}

/** After playback with a new rate, `stage` is that of the old rate until Python has replaced it.
 * @param {App} app @param {Tab} tab @param {TrainingStage} stage */
async function waitForPlayedStage(app, tab, stage) {
  if (getDisplayedEpoch(tab)) await refreshRecord(app, tab);
  return tab.stage?.kind === "training" ? tab.stage : stage;
}

/** The step to fetch next, if any near `step` is missing.
 * @param {Tab} tab @param {TrainingStage} stage @param {number} step */
export function findMissingStep(tab, { frames, end }, step) {
  const playedText = getDisplayedEpoch(tab)?.text ?? tab.recordText;
  if (!tab.isEditable || tab.epochPlayback || playedText !== tab.recordText) return undefined;
  // After a reload Python must train again to supply a row, so wait until the user steps.
  if (step === 0 || (step === end && tab.isRecordRestored)) return undefined;
  const nearbySteps = range(
    Math.max(step - PREFETCH_RADIUS, 0),
    Math.min(step + PREFETCH_RADIUS, end) + 1,
  );
  return [step, ...nearbySteps].find((candidate) => !frames[candidate]);
}

/** @param {TrainingStage} stage @param {TrainingFrames} reply */
export function addFetchedSteps(stage, { frames, states }) {
  Object.assign(stage.frames, frames);
  Object.assign(stage.states, states);
}

/** @param {App} app @param {Tab} tab @param {TrainingStage} stage @param {number} direction */
async function findEpochEnd(app, tab, stage, direction) {
  const { step, availableSteps } = getTrainingPosition(tab, stage);
  if (!stage.frames[step]) {
    addFetchedSteps(
      stage,
      await app.client.sendForRecord(tab, "get_training_steps", { position: step }),
    );
  }
  const [previousEnd, nextEnd] = stage.frames[step].epochEnds;
  if (direction > 0) return { step: nextEnd, isResultHidden: false };
  const availableEnd = availableSteps?.findLast((candidate) => candidate <= previousEnd);
  return { step: availableEnd ?? previousEnd, isResultHidden: false };
}

/** That a row is a mistake implies its output, so Predict does not hide it.
 * @param {App} app @param {Tab} tab @param {TrainingStage} stage */
async function findNextMistake(app, tab, stage) {
  const { step } = getTrainingPosition(tab, stage);
  const laterSteps = Object.keys(stage.frames)
    .map(Number)
    .filter((candidate) => candidate > step);
  // In the editor, an earlier mistake may be among the steps that have not been fetched.
  const searchedSteps = tab.isEditable
    ? laterSteps.filter((candidate, index) => candidate === step + index + 1)
    : laterSteps;
  let mistakeStep = searchedSteps.find((candidate) => stage.frames[candidate].row?.isMistake);
  if (mistakeStep === undefined && tab.isEditable) {
    const reply = await app.client.sendForRecord(tab, "find_mistake", { position: step });
    mistakeStep = reply.position ?? undefined;
  }
  if (mistakeStep) return { step: mistakeStep, isResultHidden: false };
  const isIncomplete = !tab.isEditable && laterSteps.length < stage.end - step;
  showMessage(
    app,
    isIncomplete ? "No later row on this page is a mistake." : "There are no more mistakes.",
  );
  return { step: stage.end, isResultHidden: false };
}
