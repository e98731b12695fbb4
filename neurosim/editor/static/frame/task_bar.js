// The bar above an assignment: its task, and the button that hands it in.

import { handInProblemSet } from "neurosim/actions/hand_in.js";
import { copyAnswerIntoTab, findConflictingAssignment } from "neurosim/actions/saved_work.js";
import { addTab, createTab, showTab } from "neurosim/actions/tabs.js";
import { listProblemSetTabs } from "neurosim/app/problem_set.js";
import { PartButtons } from "neurosim/frame/part_status.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ tab: Tab }} props */
export function TaskBar({ tab }) {
  const app = useApp();
  const { original, starterText, files, text } = tab;
  if (original.spec) return h(AssignmentBar, { tab });
  if (!starterText) return null;
  const { name, paths } = original;
  const openAssignment = () =>
    addTab(app, createTab(app, name, starterText, { spec: text, files, paths }));
  return renderTaskSection(
    "This text has no neurons, so it is an assignment.",
    h(Button, { onClick: openAssignment }, "Try it as a student"),
  );
}

/** A link or a snapshot carries a copy of the checks, which may be outdated. @param {{ tab: Tab }} props */
function AssignmentBar({ tab }) {
  const app = useApp();
  const defaultTask = tab.settings ? "Draw a network that passes every check." : "";
  const task = tab.settings?.task.trim() || defaultTask;
  const prependWarning = (/** @type {string} */ warning) => [h("b", {}, `${warning}\n`), task];
  const assignment = findConflictingAssignment(app, tab);
  if (assignment) {
    const copyAnswer = () => {
      copyAnswerIntoTab(app, assignment, tab);
      showTab(app, assignment);
    };
    return renderTaskSection(
      prependWarning(`These are not the checks of this page’s “${assignment.title}”.`),
      h(Button, { class: "primary", onClick: copyAnswer }, "Copy my answer there"),
    );
  }
  const { sourceId, siteName = "the assignment" } = tab.original;
  const warning = `These checks are a stored copy. Open ${siteName} for the current ones.`;
  const parts = listProblemSetTabs(app, tab);
  const isProblemSet = parts.length > 1;
  const title = `Download the file to hand in${isProblemSet ? ", with all parts" : ""}`;
  const props = { id: "hand-in", class: "primary", title };
  return renderTaskSection(sourceId && !tab.isSource ? prependWarning(warning) : task, [
    isProblemSet && h(PartButtons, { parts }),
    h(Button, { ...props, onClick: () => handInProblemSet(app, tab) }, "Hand in"),
  ]);
}

/** @param {Children} task @param {Children} button */
const renderTaskSection = (task, button) =>
  h("section", { id: "task", "aria-label": "Task" }, h("p", { tabindex: 0 }, task), button);
