// The notebook's side of the widget. It relays messages between the editor's frame and the kernel.
// The frame keeps the editor's styles and keys apart from the notebook's and from other widgets'.

/** The part of anywidget's model that is used here.
 * @typedef {object} WidgetModel
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(message: object) => void} send
 * @property {(event: string, listener: (message: any) => void) => void} on
 */

/** @param {{ model: WidgetModel, el: HTMLElement }} context */
function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "neurosim editor";
  frame.allow = "fullscreen";
  frame.setAttribute("sandbox", "allow-scripts allow-downloads allow-forms");
  frame.srcdoc = "<p style='font: 1rem sans-serif; color: gray'>Waiting for the kernel…</p>";
  const updateHeight = () => {
    frame.style.cssText = `width: 100%; height: ${model.get("height")}px; border: 0`;
  };
  updateHeight();
  el.append(frame);

  // The page is requested, and not stored in the model, so that it is not saved with the notebook.
  const pageRequestId = `page ${Math.random()}`;
  model.on("msg:custom", (message) => {
    if (message.id !== pageRequestId) frame.contentWindow?.postMessage(message, "*");
    else if (message.line) frame.srcdoc = JSON.parse(message.line);
  });
  model.send({ id: pageRequestId, request: { action: "page" } });

  let isOwnChange = false;
  /** @param {MessageEvent} event */
  const relayFrameMessage = ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    if (!data.document) return model.send(data);
    isOwnChange = true;
    model.set("_document", data.document);
    isOwnChange = false;
    model.save_changes();
  };
  window.addEventListener("message", relayFrameMessage);
  model.on("change:height", updateHeight);
  model.on("change:_document", () => {
    // Another view of the same widget was edited.
    if (!isOwnChange) frame.contentWindow?.postMessage({ document: model.get("_document") }, "*");
  });
  return () => window.removeEventListener("message", relayFrameMessage);
}

export default { render };
