// The transport from the editor's frame to a notebook's kernel, through widget.js.

const ACKNOWLEDGMENT_TIMEOUT_MS = 3000;
const WAITING_MESSAGE =
  "Waiting for the notebook's kernel. If it has restarted, save your work, and run the cell again.";

/** @returns {Transport} */
export function createTransport() {
  /** @type {Map<string, (line: string | undefined) => void>} */
  const listenersById = new Map();
  const idPrefix = Math.random(); // every view of a widget receives all of its replies
  let requestCount = 0;
  /** @type {(status: TransportStatus) => void} */
  let reportStatus = () => {};

  window.addEventListener("message", ({ source, data }) => {
    if (source === window.parent) listenersById.get(data.id)?.(data.line);
  });

  return {
    connect(onStatus) {
      reportStatus = onStatus;
    },
    send(request, { onProgress, signal }) {
      signal?.throwIfAborted();
      const id = `${idPrefix} ${requestCount++}`;
      const timer = setTimeout(
        () => reportStatus({ activity: WAITING_MESSAGE, error: "" }),
        ACKNOWLEDGMENT_TIMEOUT_MS,
      );
      return new Promise((resolve, reject) => {
        listenersById.set(id, (line) => {
          clearTimeout(timer);
          if (!line) return reportStatus({ activity: "", error: "" }); // the acknowledgment
          const message = JSON.parse(line);
          if (message.progress) onProgress?.(message.progress);
          else resolve(message);
        });
        signal?.addEventListener("abort", () => {
          window.parent.postMessage({ id }, "*");
          reject(signal.reason);
        });
        window.parent.postMessage({ id, request }, "*");
      }).finally(() => {
        clearTimeout(timer);
        listenersById.delete(id);
      });
    },
  };
}
