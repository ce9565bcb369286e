// A line at the bottom of the terminal, above which all other output passes.
const ERASE = '\r\x1b[J';
const LINE_FEED = 10;

export class StatusLine {
  readonly #write = process.stderr.write.bind(process.stderr);
  readonly #restorers: (() => void)[];
  #isShown = false;
  /** Other output has left a line unfinished, which drawing would wipe out. */
  #isMidLine = false;

  /** `format` gives the text, in at most so many characters. */
  constructor(private readonly format: (width: number) => string) {
    // The streams are wrapped, not the logger, since a hook or a custom model may print too.
    const terminals = [process.stdout, process.stderr].filter(({ isTTY }) => isTTY);
    this.#restorers = terminals.map((stream) => this.#wrapWrite(stream));
  }

  draw(): void {
    if (this.#isMidLine || this.#restorers.length === 0) return;
    // Some terminals wrap as soon as the last column is written. One of unknown size has 0.
    const text = this.format((process.stderr.columns || 80) - 1);
    if (!text && !this.#isShown) return;
    // The cursor rests at the start, so that erasing gets all of a line that a narrowed window has wrapped.
    this.#write(`\r${text}\x1b[J\r`);
    this.#isShown = true;
  }

  /** Removes the line for good. */
  close(): void {
    this.#erase();
    for (const restore of this.#restorers.splice(0)) restore();
  }

  #erase(): void {
    if (this.#isShown) this.#write(ERASE);
    this.#isShown = false;
  }

  #wrapWrite(stream: NodeJS.WriteStream): () => void {
    const { write } = stream;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      this.#erase();
      const hasRoom = Reflect.apply(write, stream, [chunk, ...rest]) as boolean;
      const end = chunk.at(-1);
      if (end !== undefined) this.#isMidLine = end !== '\n' && end !== LINE_FEED;
      this.draw();
      return hasRoom;
    };
    return () => (stream.write = write);
  }
}
