// What the canvas shows at one tick. During a step's animation, the signals of the tick before
// first arrive; then the neurons respond, and their own signals set out.

import { range } from "neurosim/util/numbers.js";

const RESTING_FRACTION = 0.25; // of a synapse of delay 1, at the tick at which the signal was sent
const ARRIVAL_FRACTION = 0.9;

/** @param {PropagationProps} props @returns {import("neurosim/canvas/canvas_panel.js").Appearance} */
export function getPropagationAppearance(props) {
  const { app, tab, stage, run, step, isResultHidden } = props;
  const { animation } = app.state;
  const isArriving = step > 0 && (isResultHidden || (animation !== null && !animation.isReveal));
  const tick = run.ticks[isArriving && !isResultHidden ? step - 1 : step];
  const warnings = tab.isEditable ? [...tab.problems, ...stage.diagnostics] : [];
  return {
    labels: (isResultHidden ? run.ticks[step - 1] : tick)?.labels ?? stage.labels,
    widestLabels: findWidestLabels(stage, run),
    pulses: listSignalsInFlight(props, isArriving),
    getNodeStyle(nodeIndex) {
      const { name, isInput } = stage.drawing.nodes[nodeIndex];
      if (isResultHidden && !isInput) return { value: "?", isHidden: true };
      const { suppression } = stage.explanations[tick.explanationIndices[nodeIndex]];
      return {
        value: tick.values[nodeIndex],
        isOn: tick.on[nodeIndex] === "1",
        tag: suppression === "veto" ? "vetoed" : (suppression ?? ""),
        className: suppression ? "suppressed" : "",
        warning: warnings.find((warning) => warning.node === name)?.message,
      };
    },
  };
}

/** The layout leaves space for each weight's longest label, so that it stays still during a run.
 * @param {PropagationStage} stage @param {RunRecord} run */
function findWidestLabels({ labels: { nodeParameters, weights } }, { ticks }) {
  if (!ticks[0]?.labels) return { nodeParameters, weights };
  const findWidestWeight = (/** @type {string} */ initial, /** @type {number} */ edgeIndex) =>
    ticks.reduce((widest, { labels }) => {
      const label = labels?.weights[edgeIndex] ?? "";
      return label.length > widest.length ? label : widest;
    }, initial);
  return { nodeParameters, weights: weights.map(findWidestWeight) };
}

/** @param {PropagationProps} props @param {boolean} isArriving
 * @returns {import("neurosim/canvas/pulses.js").PulseProps[]} */
function listSignalsInFlight({ app, tab, stage, run, step }, isArriving) {
  const currentTick = isArriving ? step - 1 : step;
  const { selectedNodeIndex } = tab;
  return stage.drawing.edges.flatMap(({ source, target, options }, edgeIndex) => {
    if (tab.canvasDrawing?.isDense && target !== selectedNodeIndex) return [];
    const delay = options.delay ?? 1;
    return range(Math.max(currentTick - delay + 1, 0), currentTick + 1).flatMap((sentTick) => {
      const { on, signs, labels = stage.labels } = run.ticks[sentTick];
      const effect = labels.effects[edgeIndex];
      if ((effect === "v" ? on : signs)[source] === "0") return [];
      const isNegative = (signs[source] === "-") !== (effect === "i");
      const age = currentTick - sentTick;
      const restingFraction = (age + RESTING_FRACTION) / delay;
      return {
        key: `${edgeIndex} ${sentTick} ${currentTick} ${isArriving}`,
        edgeIndex,
        kind: effect === "v" ? "veto" : isNegative ? "negative" : "",
        from: restingFraction,
        to: isArriving ? (age + ARRIVAL_FRACTION) / delay : restingFraction,
        durationMs: isArriving ? (app.state.animation?.durationMs ?? 0) : 0,
      };
    });
  });
}
