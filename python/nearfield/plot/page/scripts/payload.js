// Decoding the blocks that _page_payload.py writes.

import { getElement } from "./dom.js";

const ARRAY_TYPES = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };

export function decodeBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text); // several times faster
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

export const readBytes = (id) => decodeBase64(getElement(id).textContent);

export function readIntegers({ id, width }) {
  const bytes = readBytes(id);
  if (width !== 3) return new ARRAY_TYPES[width](bytes.buffer);
  const values = new Uint32Array(bytes.length / 3);
  for (let index = 0, offset = 0; index < values.length; index++, offset += 3) {
    values[index] = bytes[offset] | (bytes[offset + 1] << 8) | (bytes[offset + 2] << 16);
  }
  return values;
}

function decompressBlock(id) {
  const stream = new Response(readBytes(id)).body;
  return new Response(stream.pipeThrough(new DecompressionStream("gzip")));
}

export const readManifest = () => decompressBlock("manifest").json();

// Null-terminated strings. They stay in UTF-8 until needed, since a million strings load slowly.
export class StringList {
  static #decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  static async read(id, length) {
    return new StringList(new Uint8Array(await decompressBlock(id).arrayBuffer()), length);
  }

  constructor(bytes, length) {
    const offsets = new Uint32Array(length + 1);
    for (let index = 0; index < length; index++) {
      offsets[index + 1] = bytes.indexOf(0, offsets[index]) + 1;
    }
    Object.assign(this, { bytes, length, offsets });
  }

  at(index) {
    return this.joinRange(index, index + 1);
  }

  // Returns the strings from `start` up to `end`, separated by null characters.
  joinRange(start, end) {
    const bytes = this.bytes.subarray(this.offsets[start], this.offsets[end] - 1);
    return StringList.#decoder.decode(bytes);
  }
}
