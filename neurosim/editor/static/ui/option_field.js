// The field for one key of the scenario, of the kind that Python's description of it asks for.

import { CheckboxField, NumberField, SelectField, TextField } from "neurosim/ui/fields.js";
import { formatList, parseList, parseListItem } from "neurosim/util/lists.js";
import { h } from "preact";

/** Null is committed to go back to the default.
 * @param {{ option: FormField, value: JsonValue, onCommit: (value: JsonValue) => unknown,
 *   defaultValue?: JsonValue }} props */
export function OptionField({ option, value, onCommit, defaultValue = option.default }) {
  const common = {
    label: option.label,
    help: option.help,
    placeholder: formatList(defaultValue),
  };
  switch (option.kind) {
    case "boolean": {
      const isOnByDefault = defaultValue ?? false;
      return h(CheckboxField, {
        ...common,
        value: value ?? isOnByDefault,
        onCommit: (isOn) => onCommit(isOn === isOnByDefault ? null : isOn),
      });
    }
    case "choice": {
      const isTable = typeof value === "object" && value !== null;
      const selected = isTable ? "as in the text" : String(value ?? defaultValue ?? "");
      return h(SelectField, {
        ...common,
        value: selected,
        options: listChoices(option, String(defaultValue ?? ""), selected),
        onCommit: (text) =>
          onCommit(option.choices.find((choice) => String(choice) === text) ?? null),
      });
    }
    case "list":
    case "items":
      return h(TextField, {
        ...common,
        value: formatList(value),
        onCommit: (text) => onCommit(parseList(text, option.kind === "items")),
      });
    case "text":
      return h(TextField, {
        ...common,
        value: String(value ?? ""),
        onCommit: (text) => onCommit(text ? parseListItem(text) : null),
      });
    default:
      return h(NumberField, { ...common, value, onCommit, isInteger: option.kind === "integer" });
  }
}

/** The option's own choices keep their positions, whichever is the default or is selected.
 * @param {FormField} option @param {string} defaultChoice @param {string} selected */
function listChoices(option, defaultChoice, selected) {
  const choices = option.choices.map(String);
  return [...new Set([...choices, defaultChoice, selected])].map((choice) => [
    choice,
    choice.replaceAll("_", " ") || "–",
  ]);
}
