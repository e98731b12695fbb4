// The results of the last few scenarios in IndexedDB, so that a reload need not wait for Python.
// They can be computed again, so a failed read or write is ignored.

import { Database } from "neurosim/storage/database.js";

/** `fingerprint` stands for all that `reply` was computed from.
 * @typedef {{ fingerprint: string, reply: ShowReply, writeTime: number }} StoredResult */

const MAX_RESULTS = 16;

export class ResultCache {
  #database = new Database("neurosim results", ["results"]);
  /** By the key of the scenario. @type {Map<IDBValidKey, StoredResult>} */
  #results = new Map();

  async load() {
    const requests = await this.#database
      .runTransaction("readonly", (store) => ({ keys: store.getAllKeys(), values: store.getAll() }))
      .catch(() => null);
    if (!requests) return;
    const { keys, values } = requests;
    this.#results = new Map(keys.result.map((key, index) => [key, values.result[index]]));
  }

  /** @param {string} key @param {string} fingerprint */
  getReply(key, fingerprint) {
    const result = this.#results.get(key);
    return result?.fingerprint === fingerprint ? result.reply : undefined;
  }

  /** @param {string} key @param {string} fingerprint @param {ShowReply} reply */
  putReply(key, fingerprint, reply) {
    const result = { fingerprint, reply, writeTime: Date.now() };
    this.#results.set(key, result);
    const newestFirst = [...this.#results].sort(([, a], [, b]) => b.writeTime - a.writeTime);
    this.#results = new Map(newestFirst.slice(0, MAX_RESULTS));
    this.#database
      .runTransaction("readwrite", (store) => {
        store.put(result, key);
        for (const [staleKey] of newestFirst.slice(MAX_RESULTS)) store.delete(staleKey);
      })
      .catch(() => {});
  }

  clear() {
    this.#results.clear();
    this.#database.runTransaction("readwrite", (store) => store.clear()).catch(() => {});
  }
}
