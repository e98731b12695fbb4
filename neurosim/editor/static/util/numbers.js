// Arithmetic, and formatting and parsing numbers.

/** @param {number} value @param {number} min @param {number} max */
export const clamp = (value, min, max) => Math.max(min, Math.min(value, max));

/** From `start` up to, but without, `stop`. @param {number} start @param {number} stop */
export const range = (start, stop) =>
  Array.from({ length: Math.max(stop - start, 0) }, (_, index) => start + index);

/** With a real minus sign. @param {number} value */
export const formatNumber = (value) => String(value).replace("-", "−");

/** With an exponent where the number would be long. @param {number} value */
export function formatAxisNumber(value) {
  const isLong = value !== 0 && (Math.abs(value) >= 1e6 || Math.abs(value) < 1e-3);
  if (!isLong) return formatNumber(value);
  return value.toExponential().replace("+", "").replaceAll("-", "−");
}

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} time in milliseconds @param {"short" | "medium"} timeStyle */
export const formatDateTime = (time, timeStyle = "short") =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle });

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2}(,\d{3})+$/;

/** Parses 0.5, 0,5, 1/2 and −1, and throws an error for anything ambiguous. @param {string} text */
export function parseNumber(text) {
  const parts = text.split("/").map((part) => part.normalize("NFKC").replace(/[−–]/g, "-").trim());
  if (parts.some((part) => THOUSANDS.test(part))) {
    throw new Error(`${text} could mean two things. Write it with a point, or with no comma.`);
  }
  const [numerator, denominator = 1] = parts.map((part) => Number(part.replace(",", ".")));
  const isValid = parts.length <= 2 && parts.every((part) => DECIMAL.test(part));
  if (isValid && Number.isFinite(numerator / denominator)) return numerator / denominator;
  throw new Error(`“${text}” is not a number. Write one such as 2, −0.5 or 1/3.`);
}

/** @param {string} text */
export function parseInteger(text) {
  const value = parseNumber(THOUSANDS.test(text) ? text.replaceAll(",", "") : text);
  if (!Number.isInteger(value)) throw new Error(`${text} is not a whole number.`);
  return value;
}

/** Round numbers to mark on an axis. @param {number} min @param {number} max @param {number} maxCount */
export function computeAxisTicks(min, max, maxCount) {
  const minSpacing = (max - min) / Math.max(maxCount, 2);
  const power = 10 ** Math.floor(Math.log10(minSpacing));
  const spacing = power * ([1, 2, 5].find((factor) => factor * power >= minSpacing) ?? 10);
  const multiples = range(Math.ceil(min / spacing), Math.floor(max / spacing) + 1);
  return multiples.map((multiple) => Number((multiple * spacing).toPrecision(12)));
}

/** At most `size` of the indices below `length`, with `index` near their middle. The window moves
 * by a quarter of its size at a time. @param {number} index @param {number} length @param {number} size */
export function getIndexWindow(index, length, size) {
  const stride = size / 4;
  const start = clamp((Math.floor(index / stride) - 2) * stride, 0, length - size);
  return range(start, Math.min(start + size, length));
}
