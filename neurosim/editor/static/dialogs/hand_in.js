// What was handed in for a problem set, with the result of each part.

import { downloadAnswers } from "neurosim/actions/hand_in.js";
import { getPartStatus } from "neurosim/app/problem_set.js";
import { StatusSymbol } from "neurosim/frame/part_status.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ parts: readonly Tab[], reply: HandInReply }} props */
export function HandInDialog({ parts, reply }) {
  const passCount = reply.parts.filter((part) => part.passed).length;
  const verb = passCount === 1 ? "passes" : "pass";
  const points = reply.points && `, for ${reply.points} points`;
  const items = reply.parts.map((verdict, index) =>
    h(PartItem, { key: verdict.name, part: parts[index], verdict }),
  );
  return [
    h(
      "p",
      {},
      "Send the downloaded ",
      h("b", {}, reply.fileName),
      ` to your teacher. ${passCount} of its ${parts.length} parts ${verb}${points}.`,
    ),
    h("ul", { class: "verdict-list" }, items),
    h("p", { class: "note" }, "To go on at another computer, drop that file on the editor there."),
  ];
}

/** @param {{ part: Tab, verdict: PartVerdict }} props */
function PartItem({ part, verdict: { passed, points, problem } }) {
  const app = useApp();
  const isUnstarted = getPartStatus(part) === "unstarted";
  const failureStatus = isUnstarted ? "unstarted" : "failed";
  const note = isUnstarted ? "You have not started this part." : problem;
  const buttonProps = {
    class: "small",
    "aria-label": `Download only ${part.title}`,
    onClick: () => downloadAnswers(app, [part]),
  };
  return h(
    "li",
    {},
    h(StatusSymbol, { status: passed ? "passed" : failureStatus }),
    h(
      "div",
      {},
      h("b", {}, part.title),
      points && `: ${points} points`,
      note && h("p", { class: "note" }, note),
    ),
    h(Button, buttonProps, "Download only this"),
  );
}
