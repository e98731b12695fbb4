// The displayed panels as one picture. Styles become attributes, since slide programs read no CSS.

import { h, render } from "preact";

const SVG_STYLES = (
  "fill fill-opacity fill-rule stroke stroke-opacity stroke-width stroke-dasharray " +
  "stroke-linecap stroke-linejoin opacity font-size font-weight text-anchor paint-order transform"
).split(" ");
const OMITTED_ELEMENTS =
  ".hint, .hit-area, .handle, .halo, .zoom, .inspector, .field:not(.view-select), .welcome, " +
  ".practice, .panel-toolbar button, .enlarge, .check button, details, title, textarea";
const OMITTED_ATTRIBUTES = /^(class|style|id|role|tabindex|aria-|data-)/;
const STICKY_ELEMENTS = "thead, .row-header, .sticky";
const MARGIN = 8;
const CAPTION_HEIGHT = 40;
const PNG_SCALE = 2;

/** @param {Element} element @returns {Children} */
function copySvgElement(element) {
  if (element.matches(OMITTED_ELEMENTS)) return null;
  const style = getComputedStyle(element);
  const attributes = [...element.attributes]
    .filter(({ name }) => !OMITTED_ATTRIBUTES.test(name))
    .map(({ name, value }) => [name, value]);
  const styles = SVG_STYLES.map((name) => [name, style.getPropertyValue(name)]).filter(
    ([name, value]) => name !== "transform" || value !== "none",
  );
  const children = [...element.childNodes].map((child) =>
    child instanceof Element ? copySvgElement(child) : child.nodeValue,
  );
  return h(element.localName, Object.fromEntries([...attributes, ...styles]), children);
}

/** An element's background and borders. @param {DOMRect} box @param {CSSStyleDeclaration} style */
function copyBackground({ x, y, width, height, right, bottom }, style) {
  const rx = Number.parseFloat(style.borderTopLeftRadius);
  const isOpaque = style.backgroundColor !== "rgba(0, 0, 0, 0)";
  const sides = {
    top: `M${x} ${y}H${right}`,
    bottom: `M${x} ${bottom}H${right}`,
    left: `M${x} ${y}V${bottom}`,
  };
  const borders = Object.entries(rx ? {} : sides).map(([side, d]) => {
    const thickness = style.getPropertyValue(`border-${side}-width`);
    const stroke = style.getPropertyValue(`border-${side}-color`);
    return thickness !== "0px" && h("path", { d, stroke, "stroke-width": thickness });
  });
  return [isOpaque && h("rect", { x, y, width, height, rx, fill: style.backgroundColor }), borders];
}

/** @param {CSSStyleDeclaration} style */
const getFontAttributes = ({ color, fontSize, fontWeight }) => ({
  fill: color,
  "font-size": fontSize,
  "font-weight": fontWeight,
  dy: "0.35em",
});

/** Each word at the position that the browser gave it.
 * @param {Node} textNode @param {CSSStyleDeclaration} style */
function copyTextNode(textNode, style) {
  return [...(textNode.nodeValue ?? "").matchAll(/\S+/g)].map(({ 0: word, index }) => {
    const wordRange = new Range();
    wordRange.setStart(textNode, index);
    wordRange.setEnd(textNode, index + word.length);
    const { x, y, width, height } = wordRange.getBoundingClientRect();
    const layout = { x, y: y + height / 2, textLength: width, lengthAdjust: "spacingAndGlyphs" };
    return h("text", { ...layout, ...getFontAttributes(style) }, word);
  });
}

/** @param {Element} element @param {DOMRect} panelBox @returns {Children} */
function copyHtmlElement(element, panelBox) {
  const { x, y, width, height, bottom } = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const isVisible = width > 0 && bottom >= panelBox.top && y <= panelBox.bottom;
  if (!isVisible || element.matches(OMITTED_ELEMENTS)) return null;
  if (element.localName === "svg") {
    return h("svg", { x, y, width, height }, [...element.children].map(copySvgElement));
  }
  if (element instanceof HTMLSelectElement) {
    const label = element.selectedOptions[0]?.text;
    const text = h("text", { y: "50%", ...getFontAttributes(style) }, label);
    return h("svg", { x, y, width, height }, text);
  }
  // Sticky headings are drawn last, over the cells that scroll under them.
  const getLayer = (/** @type {Node} */ node) =>
    node instanceof Element && node.matches(STICKY_ELEMENTS) ? 1 : 0;
  const children = [...element.childNodes]
    .sort((a, b) => getLayer(a) - getLayer(b))
    .map((child) =>
      child instanceof Element ? copyHtmlElement(child, panelBox) : copyTextNode(child, style),
    );
  const content = [copyBackground(element.getBoundingClientRect(), style), children];
  if (element.matches(".panel-body")) {
    return h("svg", { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` }, content);
  }
  return style.opacity === "1" ? content : h("g", { opacity: style.opacity }, content);
}

/** Returns the panels in `root` as SVG text. @param {Element} root @param {string} caption */
export function captureSvg(root, caption) {
  const enlarged = root.querySelector(".enlarged");
  const panels = enlarged ? [enlarged] : [...root.querySelectorAll(".panel:not(.source)")];
  const boxes = panels.map((panel) => panel.getBoundingClientRect());
  const x = Math.min(...boxes.map((box) => box.x)) - MARGIN;
  const y = Math.min(...boxes.map((box) => box.y)) - CAPTION_HEIGHT;
  const width = Math.max(...boxes.map((box) => box.right)) + MARGIN - x;
  const height = Math.max(...boxes.map((box) => box.bottom)) + MARGIN - y;
  const { fontFamily, backgroundColor, color } = getComputedStyle(document.body);
  const picture = h(
    "svg",
    { width, height, viewBox: `${x} ${y} ${width} ${height}`, "font-family": fontFamily },
    h("rect", { x, y, width, height, fill: backgroundColor }),
    h("text", { x: x + 10, y: y + 27, fill: color, "font-size": 20, "font-weight": 700 }, caption),
    panels.map((panel, index) => copyHtmlElement(panel, boxes[index])),
  );
  const container = document.createElement("div");
  render(picture, container);
  // XML cannot hold control characters, which a name may have.
  return new XMLSerializer().serializeToString(container.children[0]).replace(/\p{Cc}/gu, " ");
}

/** @param {Element} root @param {string} caption @returns {Promise<Blob>} */
export async function capturePng(root, caption) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(captureSvg(root, caption))}`;
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
