// The hooks through which components reach the app, Python, and the size of their elements.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";

const SIZE_BEFORE_LAYOUT = /** @type {Point} */ ([400, 300]);

export const AppContext = createContext(/** @type {App} */ (/** @type {unknown} */ (null)));

export const useApp = () => useContext(AppContext);

/**
 * Python's reply to a request about the displayed record. The request is sent after rendering, and
 * again when `fields` or the record change. Until then the previous result is returned, so that
 * nothing flickers.
 * @template {keyof Actions} Action
 * @param {Tab} tab @param {Action} action
 * @param {Actions[Action]["request"] | null} fields null sends nothing
 * @param {(reply: Actions[Action]["reply"]) => void} [onReply]
 * @returns {import("neurosim/app/client.js").QueryResult<Actions[Action]["reply"]>}
 */
export function useQuery(tab, action, fields, onReply) {
  const { client } = useApp();
  useLayoutEffect(() => {
    if (fields) client.fetchQuery(tab, action, fields, onReply);
  });
  return tab.queries[action] ?? {};
}

/** Returns an element's width and height in pixels, and the ref to give to that element.
 * @returns {[Point, import("preact").RefObject<any>]} */
export function useElementSize() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [size, setSize] = useState(SIZE_BEFORE_LAYOUT);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return undefined;
    const measureElement = () => {
      const { width, height } = element.getBoundingClientRect();
      if (width) setSize((old) => (old[0] === width && old[1] === height ? old : [width, height]));
    };
    measureElement();
    // Rendering inside the observer's callback could resize another observed element.
    const observer = new ResizeObserver(() => requestAnimationFrame(measureElement));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [size, ref];
}
