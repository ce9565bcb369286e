// What a file's first bytes say it is, so that an error can give the true cause.

/** Enough for every signature. */
export const SIGNATURE_BYTES = 10;

/** Each has what the file is, and a command that prints it as it is wanted. */
const SIGNATURES: [start: RegExp, form: string, command: string][] = [
  [/^1f8b/, 'compressed with gzip', 'gzip -dc'],
  [/^fd377a585a00/, 'compressed with xz', 'xz -dc'],
  [/^425a683.(314159265359|177245385090)/, 'compressed with bzip2', 'bzip2 -dc'],
  [/^(28b52ffd|502a4d18)/, 'compressed with zstd', 'zstd -dc'],
  [/^04224d18/, 'compressed with lz4', 'lz4 -dc'],
  [/^504b0304/, 'a ZIP archive', 'unzip -p'],
  [/^(fffe0000|0000feff)/, 'UTF-32, not UTF-8', 'iconv -f UTF-32 -t UTF-8'],
  [/^(fffe|feff)/, 'UTF-16, not UTF-8', 'iconv -f UTF-16 -t UTF-8'],
  // Without a byte-order mark, Latin letters in UTF-16 would pass for UTF-8.
  [/^([2-7].00){4}/, 'UTF-16, not UTF-8', 'iconv -f UTF-16LE -t UTF-8'],
  [/^(00[2-7].){4}/, 'UTF-16, not UTF-8', 'iconv -f UTF-16BE -t UTF-8'],
];

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

export const SHORTLIST_MAGIC = 0xf11a48d5013417f5n;

export function isBinaryShortlist(head: Buffer): boolean {
  return head.length >= 8 && head.readBigUInt64LE() === SHORTLIST_MAGIC;
}

/** Fails if the file that begins with `head` must first go through a command, which `advise` is given. */
export function requirePlain(head: Buffer, advise: (command: string) => string): void {
  const hex = head.toString('hex', 0, SIGNATURE_BYTES);
  const found = SIGNATURES.find(([start]) => start.test(hex));
  if (found) throw new Error(`it is ${found[1]}. ${advise(found[2])}`);
}

/** Enough to know a Git LFS pointer, or any signature. */
export const POINTER_BYTES = 64;

/** A clone made without Git LFS has a few lines of text in place of each large file. */
export function requireNoPointer(head: Buffer): void {
  if (head.toString('latin1', 0, POINTER_BYTES).startsWith('version https://git-lfs')) {
    throw new Error(
      'it is only a Git LFS pointer to the file. Install Git LFS, and run "git lfs pull" in its folder',
    );
  }
}
