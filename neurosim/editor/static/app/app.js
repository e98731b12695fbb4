// The store together with its services. Every action takes it as its first argument.

import { RequestClient } from "neurosim/app/client.js";
import { Store } from "neurosim/app/store.js";
import { WorkStorage } from "neurosim/storage/work_storage.js";

/**
 * @typedef {object} AppOptions
 * @property {PageData} boot
 * @property {boolean} [hasStorage] whether edits are stored in the browser, with a warning before
 *   an unstored one is lost; true by default
 * @property {boolean} [hasLinks] whether the URL is read and links are offered; true by default
 */

export class App extends Store {
  /** @type {Map<string, number>} */
  #timerIds = new Map();
  #lifetime = new AbortController();

  /** @param {HTMLElement} root @param {Transport} transport @param {AppOptions} options */
  constructor(root, transport, { boot, hasStorage = true, hasLinks = true }) {
    super(boot.scenarios);
    this.root = root;
    this.transport = transport;
    /** Null in a page that only replays. */
    this.config = boot.editor;
    this.storage = hasStorage && boot.editor ? new WorkStorage() : null;
    this.hasLinks = hasLinks && location.protocol !== "about:"; // a srcdoc frame has no URL
    this.client = new RequestClient(this);
    /** Aborted by `destroy`. Pass it to `addEventListener`. */
    this.signal = this.#lifetime.signal;
  }

  /** Starts a timer, in place of any other with this `name`.
   * @param {string} name @param {() => void} callback @param {number} delayMs */
  setTimer(name, callback, delayMs) {
    this.clearTimer(name);
    if (!this.signal.aborted) this.#timerIds.set(name, setTimeout(callback, delayMs));
  }

  /** @param {string} name */
  clearTimer(name) {
    clearTimeout(this.#timerIds.get(name));
  }

  destroy() {
    this.#lifetime.abort();
    for (const id of this.#timerIds.values()) clearTimeout(id);
    this.client.stopRequests(this.state.requests);
    this.transport.close?.();
    this.storage?.close();
  }
}
