// The speed at which a training is played, and its learning rate from the displayed epoch on.

import {
  EPOCHS_PER_SECOND,
  getEpochsPerSecond,
  setRateFromDisplayedEpoch,
} from "neurosim/actions/epoch_playback.js";
import { SPEEDS, setTrainingSpeed } from "neurosim/actions/stepping.js";
import { getTrainingFrame, isAtEnd } from "neurosim/app/position.js";
import { SelectField } from "neurosim/ui/fields.js";
import { useApp } from "neurosim/ui/hooks.js";
import { formatCount, formatNumber } from "neurosim/util/numbers.js";
import { h } from "preact";

const RATES = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10];
/** Each value is the epochs per second, and the factor for playing row by row. */
const SPEED_OPTIONS = [
  ...SPEEDS.map((factor) => [`0 ${factor}`, factor > 1 ? `rows, ${factor}×` : "row by row"]),
  ...EPOCHS_PER_SECOND.map((speed) => [`${speed} 1`, `${formatCount(speed, "epoch")}/s`]),
];

/** @param {{ tab: Tab }} props */
export function TrainingSpeedField({ tab }) {
  const app = useApp();
  const speed = getEpochsPerSecond(app, tab);
  return h(SelectField, {
    label: "speed",
    variant: "select playback",
    help: "How fast Play goes, if the computer can keep up",
    value: speed ? `${speed} 1` : `0 ${app.state.speed}`,
    options: SPEED_OPTIONS,
    onCommit(value) {
      const [epochsPerSecond, factor] = value.split(" ").map(Number);
      setTrainingSpeed(app, tab, epochsPerSecond, factor);
    },
  });
}

/** @param {{ tab: Tab }} props */
export function RateField({ tab }) {
  const app = useApp();
  const frame = getTrainingFrame(tab);
  if (!frame || tab.original.spec) return null;
  const rate = tab.epochPlayback?.pendingRate ?? frame.rate;
  const rates = [...new Set([...RATES, rate])].sort((a, b) => a - b);
  return h(SelectField, {
    label: "rate",
    name: "rate from this epoch on",
    variant: "select playback",
    help: "The learning rate from this epoch on. It can be changed during Play",
    value: String(rate),
    options: rates.map((option) => [String(option), formatNumber(option)]),
    isDisabled: isAtEnd(tab) || !tab.acceptsGestures,
    onCommit: (value) => setRateFromDisplayedEpoch(app, tab, Number(value)),
  });
}
