// The status of a problem set's part, in its tab and in the task bar.

import { showTab } from "neurosim/actions/tabs.js";
import { getPartStatus, PART_STATUS_LABELS } from "neurosim/app/problem_set.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";

/** @param {{ status: import("neurosim/app/problem_set.js").PartStatus }} props */
export function StatusSymbol({ status }) {
  const { symbol, description } = PART_STATUS_LABELS[status];
  return h("b", { class: `part-status ${status}`, role: "img", "aria-label": description }, symbol);
}

/** A tab's title where only text fits, as in a drop-down list. @param {Tab} tab */
export function formatTitleWithStatus(tab) {
  if (!tab.original.spec) return tab.title;
  return `${PART_STATUS_LABELS[getPartStatus(tab)].symbol} ${tab.title}`;
}

/** A numbered button for each part, which fits where the header has no space for tabs.
 * @param {{ parts: readonly Tab[] }} props */
export function PartButtons({ parts }) {
  const app = useApp();
  const buttons = parts.map((part, index) =>
    h(
      Button,
      {
        key: part.original.key,
        class: "small",
        title: part.title,
        "aria-current": part === app.state.tab,
        onClick: () => showTab(app, part),
      },
      `${index + 1} `,
      h(StatusSymbol, { status: getPartStatus(part) }),
    ),
  );
  return h("div", { class: "part-buttons", role: "group", "aria-label": "Parts" }, buttons);
}
