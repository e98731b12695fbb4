// Rows that are pictures: the displayed row, and each neuron's weights laid out in the same way.

import { useElementSize } from "neurosim/ui/hooks.js";
import { Panel } from "neurosim/ui/panel.js";
import { Hint, joinClasses } from "neurosim/ui/text.js";
import { range } from "neurosim/util/numbers.js";
import { h } from "preact";

const TITLE = "Weights as pictures";
const MAX_SHADE = 9;

/** @type {import("neurosim/ui/view_slot.js").View<TrainingProps>} */
export const pixelsView = {
  getTitle: ({ stage }) => !stage.plane && stage.pixels !== null && TITLE,
  Component: PixelsPanel,
};

/** @param {TrainingProps & { slot: Slot }} props */
function PixelsPanel({ app, stage, frame, weights, slot }) {
  const [[width, height], bodyRef] = useElementSize();
  const { rem } = app.state.viewport;
  const { size, neurons } = /** @type {WeightImages} */ (stage.pixels);
  const [rowCount, columnCount] = size;
  const images = [frame.row?.pixels ?? [], ...weights.pictures];
  const captions = ["this row", ...neurons];
  const getPixelSize = (/** @type {number} */ imagesPerRow) =>
    Math.min(
      (width / imagesPerRow - 0.6 * rem) / columnCount,
      (height / Math.ceil(images.length / imagesPerRow) - 1.5 * rem) / rowCount,
    );
  const imagesPerRow = range(1, images.length + 1).reduce((best, candidate) =>
    getPixelSize(candidate) > getPixelSize(best) ? candidate : best,
  );
  const pixelSize = Math.max(getPixelSize(imagesPerRow), 0.5);
  const imageWidth = pixelSize * columnCount;
  const imageHeight = pixelSize * rowCount;
  const tiles = images.map((shades, index) => {
    const x = ((index % imagesPerRow) + 0.5) * (width / imagesPerRow) - imageWidth / 2;
    const y = Math.floor(index / imagesPerRow) * (imageHeight + 1.5 * rem) + 1.3 * rem;
    return h(
      "g",
      { class: index ? "tile" : "tile input-image", transform: `translate(${x} ${y})` },
      h("text", { class: "caption", x: imageWidth / 2, y: -0.3 * rem }, captions[index]),
      renderPixels(shades, columnCount, pixelSize),
      h("rect", { class: "gridline", width: imageWidth, height: imageHeight }),
    );
  });
  const toolbar = h(Hint, {}, "discs are negative");
  const picture = h("svg", { role: "img", "aria-label": TITLE }, tiles);
  return h(Panel, { ...slot, title: TITLE, toolbar, bodyRef }, picture);
}

/** One path for each shade: squares if it is positive, and discs if it is negative.
 * @param {number[]} shades @param {number} columnCount @param {number} size */
export function renderPixels(shades, columnCount, size) {
  const paths = new Map();
  const r = 0.45 * size;
  shades.forEach((shade, index) => {
    if (!shade) return;
    const x = (index % columnCount) * size;
    const y = Math.floor(index / columnCount) * size;
    const shape =
      shade < 0
        ? `M${x + size / 2 - r} ${y + size / 2}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`
        : `M${x} ${y}h${size}v${size}h${-size}z`;
    paths.set(shade, (paths.get(shade) ?? "") + shape);
  });
  return [...paths].map(([shade, d]) => {
    const className = joinClasses("shade", { negative: shade < 0 });
    return h("path", { key: shade, class: className, opacity: Math.abs(shade) / MAX_SHADE, d });
  });
}
