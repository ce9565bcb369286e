// What reading and writing Marian's .bin have in common. The fork is browsermt/marian-dev, Firefox's.
//
// A file has a version, the number of items, four numbers for each item (the length of its name, its
// type, its axes and the length of its data), all names, all shapes, padding, and all data.

export const VERSION = { plain: 1, encrypted: 2 };

/** Of each number before the names, and of the one that gives the length of the padding. */
export const NUMBER_BYTES = 8;

/** The data of each item begins at a multiple of this. */
export const ALIGNMENT = 256;

/** The low byte of a type is the width of an element. */
export const TYPE = {
  int8: 0x101,
  float16: 0x402,
  float32: 0x404,
  intgemm8: 0x10001,
  intgemm16: 0x10002,
  forkIntgemm8: 0x4101,
  forkIntgemm16: 0x4102,
};

/** An intgemm matrix lies transposed, under its own shape, unless it is a table of embeddings. */
export function liesTransposed(name: string): boolean {
  return !name.includes('Wemb');
}
