// Who owns the keyboard. A control gets only the keys that it needs; all others are commands.

const TEXT_INPUT = "input[type=text]";
const UNDO_KEYS = ["ctrl+z", "ctrl+shift+z", "ctrl+y"];
const SELECT_KEYS = ["arrowup", "arrowdown", " ", "enter"];
const CARET_KEYS = ["arrowleft", "arrowright", "arrowup", "arrowdown", "home", "end"];

/**
 * Whether the focused `element` takes `key`, so that `command` must not run.
 * @param {HTMLElement} element @param {string} key as in `Command.keys` @param {Command} command
 */
export function doesElementTakeKey(element, key, command) {
  if (command.worksWhileTyping) return false;
  if (element.matches("textarea")) return !UNDO_KEYS.includes(key);
  if (element.matches(TEXT_INPUT)) {
    if (UNDO_KEYS.includes(key)) return "unsaved" in element.dataset;
    if (CARET_KEYS.includes(key)) return !("submitted" in element.dataset);
    return key !== "pageup" && key !== "pagedown";
  }
  if (element.matches("select")) {
    // Any other letter finds an option by its initial.
    const isCommand = command.isStepKey || key === "escape" || UNDO_KEYS.includes(key);
    return SELECT_KEYS.includes(key) || !isCommand;
  }
  return key === " " && element.matches("button, summary, input[type=checkbox]");
}

/** After Enter a field keeps the focus, but nobody is typing in it, so the arrow keys step.
 * @param {HTMLElement} input @param {boolean} isSubmitted */
export function markFieldSubmitted(input, isSubmitted) {
  input.toggleAttribute("data-submitted", isSubmitted);
}

/** Submits the text of the focused field. Returns whether the field held unsaved text. */
export function commitFocusedField() {
  const field = document.activeElement;
  if (!(field instanceof HTMLInputElement && "unsaved" in field.dataset)) return false;
  field.blur();
  return true;
}

/** @param {Element | null | undefined} input */
export function focusAndSelectText(input) {
  if (!(input instanceof HTMLInputElement)) return;
  input.focus();
  input.select();
}

/** A control that was operated with a pointer gives up the focus, so that Space plays and ↓ steps.
 * One that was operated with the keyboard keeps it. @param {HTMLElement} root @param {AbortSignal} signal */
export function releaseFocusAfterPointerUse(root, signal) {
  let isUsingPointer = false;
  const options = { capture: true, signal };
  const trackInputDevice = (/** @type {Event} */ { type }) => {
    isUsingPointer = type === "pointerdown";
  };
  /** @param {string} selector */
  const createBlurListener =
    (selector) =>
    (/** @type {Event} */ { target }) => {
      if (!isUsingPointer || !(target instanceof Element)) return;
      /** @type {HTMLElement | null} */ (target.closest(selector))?.blur();
    };
  addEventListener("pointerdown", trackInputDevice, options);
  addEventListener("keydown", trackInputDevice, options);
  root.addEventListener("click", createBlurListener("button, summary, [type=checkbox]"), options);
  root.addEventListener("change", createBlurListener("select"), options);
}
