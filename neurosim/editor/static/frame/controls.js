// The bottom of the page: the buttons that step, and the conventions.

import { canPlayEpochs } from "neurosim/actions/epoch_playback.js";
import {
  applyUserMove,
  cycleSpeed,
  getTimeline,
  seekStep,
  stepBack,
  stepForward,
  togglePlayback,
} from "neurosim/actions/stepping.js";
import { openDialog } from "neurosim/actions/view.js";
import { getPosition, isAtEnd } from "neurosim/app/position.js";
import { RateField, TrainingSpeedField } from "neurosim/frame/playback_fields.js";
import { Button, Icon, IconButton } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ tab: Tab }} props */
export function Controls({ tab }) {
  const app = useApp();
  const position = getPosition(tab);
  if (!position) return null;
  const { isPlaying, speed } = app.state;
  const backwardProps = { disabled: position.step === 0 };
  const forwardProps = { disabled: isAtEnd(tab) };
  const jumpButtons = getTimeline(app, tab)?.jumps.map(({ label, key, move }) =>
    h(
      Button,
      {
        key,
        class: "jump",
        title: `On to the next one (${key.toUpperCase()})`,
        onClick: () => applyUserMove(app, tab, move),
        ...forwardProps,
      },
      `${label} »`,
    ),
  );
  return h(
    "section",
    { id: "controls", class: tab.stage?.kind, "aria-label": "Stepping" },
    h(IconButton, {
      id: "first",
      icon: "first",
      title: "To the start (Home)",
      onClick: () => seekStep(app, tab, 0),
      ...backwardProps,
    }),
    h(IconButton, {
      id: "back",
      icon: "back",
      title: "Back (←)",
      onClick: () => stepBack(app, tab),
      ...backwardProps,
    }),
    h(
      Button,
      {
        id: "forward",
        class: "primary",
        title: "Forward (→)",
        onClick: () => stepForward(app, tab),
        ...forwardProps,
      },
      position.isResultHidden ? "Reveal" : "Step",
      h(Icon, { name: "forward" }),
    ),
    h(IconButton, {
      id: "last",
      icon: "last",
      title: "To the end (End)",
      onClick: () => seekStep(app, tab, Infinity),
      ...forwardProps,
    }),
    h(IconButton, {
      id: "play",
      icon: isPlaying ? "pause" : "play",
      title: "Play or pause (Space)",
      "aria-pressed": isPlaying,
      onClick: () => togglePlayback(app, tab),
    }),
    canPlayEpochs(app, tab)
      ? h(
          "div",
          { class: "playback-fields" },
          h(TrainingSpeedField, { tab }),
          h(RateField, { tab }),
        )
      : h(
          Button,
          { id: "speed", title: "Speed of play", onClick: () => cycleSpeed(app) },
          `${speed}×`,
        ),
    jumpButtons,
    h(
      "div",
      { class: "position-bar" },
      h(Scrubber, { tab, position }),
      h("output", { id: "position", "aria-live": isPlaying ? "off" : "polite" }, position.label),
    ),
  );
}

/** @param {{ tab: Tab, position: import("neurosim/app/position.js").Position }} props */
function Scrubber({ tab, position: { step, lastStep, availableSteps, label } }) {
  const app = useApp();
  return h("input", {
    id: "scrubber",
    type: "range",
    max: availableSteps ? availableSteps.length - 1 : lastStep,
    value: String(availableSteps?.indexOf(step) ?? step),
    "aria-label": "Step",
    "aria-valuetext": label,
    onInput: (/** @type {EventOn<HTMLInputElement>} */ { currentTarget: { valueAsNumber } }) =>
      seekStep(app, tab, availableSteps?.[valueAsNumber] ?? valueAsNumber),
  });
}

/** It has a fixed height, so that nothing moves when its text changes. A click shows it all.
 * @param {{ tab: Tab }} props */
export function Footer({ tab: { stage, record } }) {
  const app = useApp();
  const omissions = record?.omissions.join(" ");
  return h(
    "footer",
    {},
    stage &&
      h(
        Button,
        { title: "Show all of this", onClick: () => openDialog(app, "conventions") },
        omissions ? h("span", { id: "left-out" }, h("b", {}, "Left out: "), `${omissions} `) : null,
        h("span", { id: "conventions" }, h("b", {}, "Conventions: "), stage.conventions.join("; ")),
      ),
  );
}
