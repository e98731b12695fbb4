// Undo and redo. The text is the only state of a scenario, so its history is a list of texts.

/** `typingTime` is that of the last keystroke, or 0 if `text` was not typed.
 * @typedef {Readonly<{ text: string, past: string[], future: string[], typingTime: number }>} History */

const MAX_UNDO_STEPS = 500;
const TYPING_PAUSE_MS = 1000; // keystrokes that follow more closely are undone together

/** @param {string} text @returns {History} */
export const createHistory = (text) => ({ text, past: [], future: [], typingTime: 0 });

/** @param {History} history @param {string} text @returns {History} */
export function pushText(history, text, isTyped = false) {
  if (text === history.text) return history;
  const continuesTyping = isTyped && Date.now() - history.typingTime < TYPING_PAUSE_MS;
  const past = continuesTyping
    ? history.past
    : [...history.past.slice(-MAX_UNDO_STEPS), history.text];
  return { text, past, future: [], typingTime: isTyped ? Date.now() : 0 };
}

/** @param {History} history @returns {History} */
export function undoText(history) {
  const { past, future } = history;
  const text = past.at(-1);
  if (text === undefined) return history;
  return { text, past: past.slice(0, -1), future: [...future, history.text], typingTime: 0 };
}

/** @param {History} history @returns {History} */
export function redoText(history) {
  const { past, future } = history;
  const text = future.at(-1);
  if (text === undefined) return history;
  return { text, past: [...past, history.text], future: future.slice(0, -1), typingTime: 0 };
}
