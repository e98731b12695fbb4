// The panels of an associative memory, which replace the network's until the user switches.

import { TabSlice } from "neurosim/app/tab.js";
import { ChecksPanel } from "neurosim/panels/checks.js";
import { EnergyPanel } from "neurosim/panels/energy.js";
import { MemoryPanel } from "neurosim/panels/memory.js";
import { WhyPanel } from "neurosim/panels/why.js";
import { Button } from "neurosim/ui/buttons.js";
import { Column, Row } from "neurosim/ui/panel.js";
import { h } from "preact";

/** Null until the user has switched. A network with stored patterns then starts as a memory. */
const layoutChoice = new TabSlice({ showsMemory: /** @type {boolean | null} */ (null) });

/** @param {PropagationProps} props */
export function shouldShowMemory({ tab, stage, run }) {
  if (!stage.memory || !run.recall) return false;
  return layoutChoice.get(tab).showsMemory ?? stage.memory.patterns.length > 0;
}

/** Requires `shouldShowMemory`. @param {PropagationProps} props */
export function MemoryLayout(props) {
  const { app, tab, stage, run } = props;
  const memory = /** @type {MemoryRecord} */ (stage.memory);
  const memoryProps = { ...props, memory, recall: /** @type {RecallRecord} */ (run.recall) };
  return [
    h(
      Column,
      { flex: 1.35 },
      h(MemoryPanel, { ...memoryProps, flex: 2.9, toolbar: h(LayoutSwitch, props) }),
      h(Row, { flex: 1 }, h(WhyPanel, props)),
    ),
    h(
      Column,
      { flex: 1 },
      h(EnergyPanel, { ...memoryProps, flex: 1.25 }),
      h(ChecksPanel, { app, tab, slot: { name: "checks", flex: 1 } }),
    ),
  ];
}

/** @param {PropagationProps} props */
export function LayoutSwitch(props) {
  const { app, tab, stage } = props;
  if (!stage.memory) return null;
  const showsMemory = shouldShowMemory(props);
  const title = showsMemory ? "Show the neurons and synapses" : "Show the cue and the energy";
  const onClick = () => layoutChoice.update(app, tab, { showsMemory: !showsMemory });
  return h(Button, { class: "align-end", title, onClick }, showsMemory ? "Network" : "Memory");
}
