const LINE_FEED = 0x0a;

/** Whole lines as bytes, so that a corpus can be counted and moved without making strings. */
export class LineBlock {
  /** Line i lies from `bounds[i]` to `bounds[i + 1]`, its line feed included. */
  constructor(
    readonly bytes: Buffer,
    readonly bounds: number[],
  ) {}

  /** The lines of `bytes` that have their line feed. */
  static of(bytes: Buffer): LineBlock {
    const bounds = [0];
    for (let end = 0; (end = bytes.indexOf(LINE_FEED, end) + 1) > 0;) bounds.push(end);
    return new LineBlock(bytes, bounds);
  }

  get count(): number {
    return this.bounds.length - 1;
  }

  slice(first: number, end = this.count): LineBlock {
    return new LineBlock(this.bytes, this.bounds.slice(first, end + 1));
  }

  contents(): Buffer {
    return this.bytes.subarray(this.bounds[0], this.bounds.at(-1));
  }

  lines(): string[] {
    return splitLines(this.contents().toString());
  }
}

/** The lines of a text that ends with a line feed, without their LF or CRLF. */
export function splitLines(text: string): string[] {
  const lines = text.split('\n');
  lines.pop();
  return lines.map((line) => (line.endsWith('\r') ? line.slice(0, -1) : line));
}

/** Line i of each block together. */
export function sideBySide(blocks: LineBlock[]): string[][] {
  const columns = blocks.map((block) => block.lines());
  return columns[0].map((_, row) => columns.map((column) => column[row]));
}
