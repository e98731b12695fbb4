// Every command. One entry here gives it its keys, its line in the help, and any button.

import { CANVAS_COMMANDS } from "neurosim/commands/canvas.js";
import { COMPONENT_COMMANDS } from "neurosim/commands/components.js";
import { PAGE_COMMANDS } from "neurosim/commands/page.js";
import { STEP_COMMANDS } from "neurosim/commands/stepping.js";

/**
 * @typedef {object} Command
 * @property {string} description for the help
 * @property {string[]} keys `event.key` in lower case, after "ctrl+" and "shift+" if they are held
 * @property {(app: App, tab: Tab, key: string) => unknown} run
 * @property {(tab: Tab) => boolean} [isEnabled]
 * @property {boolean} [isEdit] whether a page that only replays lacks it
 * @property {boolean} [isStepKey] whether it runs while a drop-down list has the focus
 * @property {boolean} [worksWhileTyping]
 * @property {CommandButton} [button]
 */
/**
 * @typedef {object} CommandButton
 * @property {"toolbar" | "inspector" | "zoom"} location on the canvas
 * @property {string} label
 * @property {import("neurosim/ui/buttons.js").IconName} [icon] shown in place of the label
 * @property {(tab: Tab) => boolean} [isPressed]
 */

/** @type {Command[]} */
const COMMANDS = [...STEP_COMMANDS, ...PAGE_COMMANDS, ...COMPONENT_COMMANDS, ...CANVAS_COMMANDS];

/** @param {Tab} tab */
export const getAvailableCommands = (tab) =>
  COMMANDS.filter((command) => tab.isEditable || !command.isEdit);
