// The dialog that selects a student.

import { getStudentEditTimes, selectStudent } from "neurosim/actions/students.js";
import { Button } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { formatDateTime } from "neurosim/util/numbers.js";
import { h } from "preact";

const MAX_NAME_LENGTH = 60;

export function StudentsDialog() {
  const app = useApp();
  const cards = [...getStudentEditTimes(app)].map(([name, editTime]) =>
    h(
      Button,
      { key: name, onClick: () => selectStudent(app, name) },
      h("b", {}, name || "No name given"),
      h("span", {}, `Last edit: ${formatDateTime(editTime)}`),
    ),
  );
  const onSubmit = (/** @type {EventOn<HTMLFormElement>} */ event) => {
    event.preventDefault();
    selectStudent(app, String(new FormData(event.currentTarget).get("student")).trim());
  };
  const input = h("input", {
    type: "text",
    name: "student",
    autocomplete: "off",
    required: true,
    pattern: ".*\\S.*",
    maxLength: MAX_NAME_LENGTH,
  });
  return [
    h("p", {}, "Each name has its own work. Anyone who uses this browser can choose any name."),
    cards.length > 0 && h("div", { class: "cards" }, cards),
    h(
      "form",
      { class: "fields", onSubmit },
      h("label", { class: "field wide inline" }, h("span", {}, "New name"), input),
      h("button", { class: "primary" }, "Start"),
    ),
  ];
}
