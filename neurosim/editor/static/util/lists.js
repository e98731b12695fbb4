// Lists of sizes, columns or classes, as a field shows them and as people type them.

const INTEGER = /^-?\d+$/;
const SPACED_INTEGERS = /^-?\d+([\s;]+-?\d+)*$/;
const LIST_ITEM = /\s*(?:["“]([^"“”]*)["”]|([^,]+))\s*/g;

/** An item that has a comma is quoted. @param {JsonValue} value */
export const formatList = (value) =>
  [value ?? []]
    .flat()
    .map((item) => (String(item).includes(",") ? `"${item}"` : item))
    .join(", ");

/** A column or a class may be a name or an integer. @param {string} text */
export const parseListItem = (text) => (INTEGER.test(text) ? Number(text) : text);

/** Reads `4, 4`, `4 4`, `[4, 4]` and `"Surname, name", body mass`. An empty list gives null.
 * @param {string} text @param {boolean} allowsScalar whether a single item needs no list */
export function parseList(text, allowsScalar) {
  const body = text.replace(/^\[(.*)\]$/, "$1");
  const items = [...body.matchAll(LIST_ITEM)].flatMap(([, quotedItem, plainItem = ""]) => {
    if (quotedItem !== undefined) return [quotedItem];
    const item = plainItem.trim();
    const words = SPACED_INTEGERS.test(item) ? item.split(/[\s;]+/) : [item];
    return words.filter(Boolean).map(parseListItem);
  });
  if (items.length === 1 && allowsScalar) return items[0];
  return items.length ? items : null;
}
