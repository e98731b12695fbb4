// Base64, compression and random ids.

const MAX_DECOMPRESSED_LENGTH = 4_000_000;

/** `crypto.randomUUID` is undefined on a site that is served without HTTPS. */
export const createId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {Uint8Array} bytes */
export const encodeBase64 = (bytes) =>
  btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** @param {string} base64 */
export const decodeBase64 = (base64) =>
  Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** Returns `text` deflated, in base64url. @param {string} text */
export async function compressText(text) {
  const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  return encodeBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} base64url */
export async function decompressText(base64url) {
  const bytes = decodeBase64(base64url.replaceAll("-", "+").replaceAll("_", "/"));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    text += chunk.value;
    if (text.length > MAX_DECOMPRESSED_LENGTH) {
      throw new Error(`the text has more than ${MAX_DECOMPRESSED_LENGTH} characters`);
    }
  }
  return text;
}
