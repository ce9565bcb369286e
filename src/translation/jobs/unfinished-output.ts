// A job's output grows in OUTPUT.unfinished/, beside a record of how much of it is safely on the disk.
// Only the whole output gets its name, by a rename. The caller sees to it that there is one writer.
import { createReadStream, existsSync, statSync } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { crc32, gzip } from 'node:zlib';
import { inContext } from '../../common/errors.js';
import { checksumOf, isSealed, requireUnbrokenSeal, sealed } from '../../io/checksum.js';
import { removeUnfinished, replaceFile, syncFolder } from '../../io/files.js';

interface Progress<State> {
  /** Of the text that `state` accounts for. What follows that text is dropped. */
  bytes: number;
  crc: number;
  /** Whether only the rename is left. */
  isWhole: boolean;
  state: State;
}

async function beginsWith(path: string, { bytes, crc }: Progress<unknown>): Promise<boolean> {
  if (!existsSync(path)) return false;
  const head =
    bytes === 0 ? [] : createReadStream(path, { end: bytes - 1, highWaterMark: 2 ** 20 });
  const found = await checksumOf(head);
  return found.bytes === bytes && Number.parseInt(found.crc32, 16) === crc;
}

export class UnfinishedOutput<State> {
  readonly folder: string;
  private readonly textPath: string;
  private readonly progressPath: string;
  private file?: FileHandle;
  private bytes = 0;
  private crc = 0;

  /** `path` has no links in it. */
  constructor(
    private readonly path: string,
    private readonly isGzipped: boolean,
  ) {
    this.folder = `${path}.unfinished`;
    this.textPath = join(this.folder, 'text');
    this.progressPath = join(this.folder, 'progress');
  }

  /** What an earlier run has saved. `isPublished` says that it ended between its rename and its cleaning up. */
  async recover(): Promise<{ state: State; isPublished: boolean } | undefined> {
    if (!existsSync(this.progressPath)) return undefined;
    const text = await readFile(this.progressPath, 'utf8');
    let progress: Progress<State>;
    try {
      if (!isSealed(text)) throw new Error('it has no checksum');
      requireUnbrokenSeal(text);
      progress = JSON.parse(text.slice(text.indexOf('\n'))) as Progress<State>;
    } catch (cause) {
      throw new Error(`${this.progressPath} is damaged. To start again, delete ${this.folder}`, {
        cause,
      });
    }
    const { state, bytes, crc, isWhole } = progress;
    if (isWhole && !existsSync(this.textPath)) {
      const isThere = (await beginsWith(this.path, progress)) && statSync(this.path).size === bytes;
      return isThere ? { state, isPublished: true } : undefined;
    }
    if (!(await beginsWith(this.textPath, progress)))
      throw new Error(`${this.textPath} is damaged. To start again, delete ${this.folder}`);
    this.bytes = bytes;
    this.crc = crc;
    return { state, isPublished: false };
  }

  /** Each text is a gzip member of its own, so the bytes do not depend on where a run has stopped. */
  append(text: string): Promise<void> {
    return this.writing(async (file) => {
      const bytes = this.isGzipped ? await promisify(gzip)(text) : Buffer.from(text);
      if (bytes.length === 0) return;
      await file.appendFile(bytes);
      this.bytes += bytes.length;
      this.crc = crc32(bytes, this.crc);
    });
  }

  /** A later run goes on from here. */
  save(state: State, isWhole = false): Promise<void> {
    return this.writing(async (file) => {
      await file.datasync();
      const progress: Progress<State> = { bytes: this.bytes, crc: this.crc, isWhole, state };
      await replaceFile(this.progressPath, sealed(`${JSON.stringify(progress)}\n`));
    });
  }

  async publish(state: State): Promise<void> {
    // An empty file is no gzip file.
    if (this.bytes === 0) await this.append('');
    await this.save(state, true);
    await this.writing(async () => {
      await this.close();
      await rename(this.textPath, this.path);
      await syncFolder(dirname(this.path));
    });
    await this.remove();
  }

  async remove(): Promise<void> {
    await removeUnfinished([this.progressPath]);
    await rm(this.progressPath);
    // It stays if a user has put something into it.
    await rmdir(this.folder).catch(() => {});
  }

  async close(): Promise<void> {
    await this.file?.close();
    this.file = undefined;
  }

  private async writing(write: (file: FileHandle) => Promise<void>): Promise<void> {
    try {
      await write(this.file ?? (await this.open()));
    } catch (error) {
      throw inContext(`Cannot write ${this.path}`, error);
    }
  }

  private async open(): Promise<FileHandle> {
    await mkdir(this.folder, { recursive: true });
    // A record of an earlier job must not outlast the start of another text.
    if (this.bytes === 0) await rm(this.progressPath, { force: true });
    this.file = await open(this.textPath, 'a');
    await this.file.truncate(this.bytes);
    // The file that is replaced may be private.
    const old = statSync(this.path, { throwIfNoEntry: false });
    if (old) {
      await this.file.chmod(old.mode & 0o777);
      // Only root may give a file away.
      await this.file.chown(old.uid, old.gid).catch(() => {});
    }
    return this.file;
  }
}
