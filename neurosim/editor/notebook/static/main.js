// The entry point of the editor's frame in a notebook. Python keeps the edits, so that the frame
// can be reloaded, and needs no storage.

import { createApp } from "neurosim/app/create_app.js";
import { createTransport } from "neurosim/transport.js";

const root = /** @type {HTMLElement} */ (document.getElementById("page"));
const transport = createTransport();

root.textContent = "Running the scenario…";
const boot = await transport.send({ action: "boot" }, {});
root.textContent = boot.error ?? "";
if (!boot.error) {
  const editor = createApp(root, transport, { boot, hasStorage: false, hasLinks: false });
  editor.subscribe((document) => window.parent.postMessage({ document }, "*"));
  window.addEventListener("message", ({ source, data }) => {
    if (source === window.parent && data.document) editor.replaceText(data.document.text);
  });
}
