// The arithmetic of a tick: of every neuron, or of the selected one with the causes behind it.

import { revealNetworkNode } from "neurosim/actions/components.js";
import { goToStep } from "neurosim/actions/cursor.js";
import { Practice } from "neurosim/panels/practice.js";
import { Button } from "neurosim/ui/buttons.js";
import { Panel } from "neurosim/ui/panel.js";
import { Hint, joinClasses, Spans } from "neurosim/ui/text.js";
import { formatCount } from "neurosim/util/numbers.js";
import { h } from "preact";

const MAX_LINES = 40;
const MAX_CAUSES = 400;
const MAX_INDENT_DEPTH = 6;
const MAX_UNSORTED_NEURONS = 8;

/** @param {PropagationProps} props */
export function WhyPanel(props) {
  const { tab, stage, isResultHidden } = props;
  let lines;
  let hint;
  if (isResultHidden) {
    lines = renderQuestion(props);
    hint = tab.isEditable ? "type each output, if you like" : "";
  } else if (tab.selectedNodeIndex < 0) {
    lines = renderAllNeurons(props);
    hint = "click a neuron to follow its causes";
  } else {
    lines = renderCauses(props);
    hint = "nearest causes first; Esc for all neurons";
  }
  const omittedCount = lines.length - MAX_LINES;
  return h(
    Panel,
    { name: "working", title: "Why", toolbar: stage.drawing.edges.length > 0 && h(Hint, {}, hint) },
    h(
      "div",
      { class: "lines" },
      lines.slice(0, MAX_LINES),
      omittedCount > 0 &&
        h("p", { class: "muted" }, `… and ${formatCount(omittedCount, "more line")}`),
    ),
  );
}

/** One neuron's sum and its result. Other props become attributes.
 * @param {{ subject: Children, arithmetic: ExplanationRecord | NeuronArithmetic, isOn: boolean } & Values} props */
export function DecisionLine({ subject, arithmetic: { arithmetic, result }, isOn, ...attributes }) {
  return h(
    "p",
    attributes,
    h("b", {}, subject),
    ": ",
    h(Spans, { spans: arithmetic }),
    result ? [": ", h("span", { class: joinClasses("result", { on: isOn }) }, result)] : null,
  );
}

/** @param {PropagationProps} props @param {number} nodeIndex @param {number} tick */
const getExplanation = ({ stage, run }, nodeIndex, tick) =>
  stage.explanations[run.ticks[tick].explanationIndices[nodeIndex]];

/** @param {PropagationProps} props @param {number} nodeIndex @param {number} tick @param {Children} subject */
function renderDecision(props, nodeIndex, tick, subject, depth = 0) {
  const explanation = getExplanation(props, nodeIndex, tick);
  const decision = h(DecisionLine, {
    subject,
    arithmetic: explanation,
    isOn: props.run.ticks[tick].on[nodeIndex] === "1",
    class: explanation.isIdle && !depth ? "muted" : "",
    style: `--depth: ${Math.min(depth, MAX_INDENT_DEPTH)}`,
  });
  const weightChanges = depth ? [] : (explanation.weightChanges ?? []);
  const changeLines = weightChanges.map((spans) =>
    h("p", { style: "--depth: 1" }, h(Spans, { spans })),
  );
  return [decision, ...changeLines];
}

/** The indices of the neurons on the canvas, or of those inside the selected instance.
 * @param {Tab} tab @param {PropagationStage} stage */
function listDisplayedNeurons(tab, { drawing: { nodes } }) {
  const box = tab.selectedCanvasNode;
  const path = [...(tab.scope?.path ?? []), box?.name];
  const isDisplayed = (/** @type {number} */ index) =>
    box?.component === undefined
      ? tab.isNodeOnCanvas(index)
      : path.every((name, depth) => nodes[index].instancePath?.[depth] === name);
  return [...nodes.keys()].filter((index) => !nodes[index].isInput && isDisplayed(index));
}

/** @param {PropagationProps} props */
function renderQuestion({ tab, stage, run, step }) {
  const names = listDisplayedNeurons(tab, stage).map((index) => stage.drawing.nodes[index].name);
  const updatedName = stage.memory?.neurons[run.recall?.updatedNeurons[step] ?? -1];
  const question = updatedName ? `Does ${updatedName} fire` : "Which neurons fire";
  const headings = updatedName ? [updatedName] : names.slice(-MAX_LINES);
  return [
    h("p", { class: "question" }, `${question} at tick ${step}?`),
    h(Practice, { tab, headings, step, runKey: run.key }),
  ];
}

/** In a large network, the neurons that receive a signal come first. @param {PropagationProps} props */
function renderAllNeurons(props) {
  const { tab, stage, step } = props;
  const { nodes } = stage.drawing;
  const indices = listDisplayedNeurons(tab, stage);
  if (!indices.length) {
    return [h("p", { class: "muted" }, "Each neuron's arithmetic will be written out here.")];
  }
  const getRank = (/** @type {number} */ index) =>
    getExplanation(props, index, step).isIdle ? 1 : 0;
  if (indices.length > MAX_UNSORTED_NEURONS) indices.sort((a, b) => getRank(a) - getRank(b));
  return indices.flatMap((index) => renderDecision(props, index, step, nodes[index].label));
}

/** A breadth-first search, so that the direct causes follow the node. @param {PropagationProps} props */
function renderCauses(props) {
  const { app, tab, stage, step } = props;
  const start = { nodeIndex: tab.selectedNodeIndex, tick: step, depth: 0 };
  const visited = new Map([[`${start.nodeIndex} ${step}`, start]]);
  for (const { nodeIndex, tick, depth } of visited.values()) {
    if (visited.size > MAX_CAUSES) break;
    for (const [causeIndex, delay] of getExplanation(props, nodeIndex, tick).causes) {
      const key = `${causeIndex} ${tick - delay}`;
      if (tick < delay || visited.has(key)) continue;
      visited.set(key, { nodeIndex: causeIndex, tick: tick - delay, depth: depth + 1 });
    }
  }
  return [...visited.values()].flatMap(({ nodeIndex, tick, depth }) => {
    const { name, label } = stage.drawing.nodes[nodeIndex];
    const text = `${label} at tick ${tick}`;
    const onClick = () => {
      goToStep(app, tab, tick);
      revealNetworkNode(app, tab, name);
    };
    const subject = tab.isNodeOnCanvas(nodeIndex)
      ? text
      : h(Button, { class: "reveal", title: "Show it on the canvas", onClick }, text);
    return renderDecision(props, nodeIndex, tick, subject, depth);
  });
}
