// The entry point of a page of its own. A notebook replaces this module and transport.js.

import { createApp } from "neurosim/app/create_app.js";
import { createTransport } from "neurosim/transport.js";

const root = /** @type {HTMLElement} */ (document.getElementById("page"));
const boot = JSON.parse(document.getElementById("boot")?.textContent ?? "");

export const editor = createApp(root, createTransport(), { boot });
