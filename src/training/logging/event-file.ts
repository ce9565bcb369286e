// TensorBoard's event files: `Event` messages of TensorFlow's event.proto, in TFRecord frames.
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';

const EVENT = { wallTime: 1, step: 2, fileVersion: 3, summary: 5, sessionLog: 7 };
const SUMMARY = { value: 1 };
const VALUE = { tag: 1, simpleValue: 2 };
const SESSION_LOG = { status: 1 };
const STATUS_START = 1;

const CASTAGNOLI = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** The bytes, followed by their CRC-32C, rotated and offset as TFRecord has it. */
function withChecksum(bytes: Uint8Array): Uint8Array {
  const crc = ~bytes.reduce((sum, byte) => CASTAGNOLI[(sum ^ byte) & 0xff] ^ (sum >>> 8), ~0);
  const masked = (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
  return new BinaryWriter().raw(bytes).fixed32(masked).finish();
}

function eventAt(step: number): BinaryWriter {
  const event = new BinaryWriter();
  event.tag(EVENT.wallTime, WireType.Bit64).double(Date.now() / 1000);
  return event.tag(EVENT.step, WireType.Varint).int64(step);
}

/** Nothing is buffered, so a TensorBoard that is running sees each event at its next reload. */
export class EventFile {
  readonly #descriptor: number;

  /** TensorBoard reads a folder's files in the order of their names, which is here that of time. */
  constructor(folder: string) {
    mkdirSync(folder, { recursive: true });
    const name = `events.out.tfevents.${(Date.now() / 1000).toFixed(3)}.${hostname()}.${process.pid}`;
    this.#descriptor = openSync(join(folder, name), 'a');
  }

  /** The file's first events. They make readers forget what older files have from `step` on. */
  start(step: number): void {
    this.#write(
      eventAt(0).tag(EVENT.fileVersion, WireType.LengthDelimited).string('brain.Event:2'),
    );
    const event = eventAt(step).tag(EVENT.sessionLog, WireType.LengthDelimited).fork();
    this.#write(event.tag(SESSION_LOG.status, WireType.Varint).int32(STATUS_START).join());
  }

  addScalars(step: number, scalars: Record<string, number>): void {
    const event = eventAt(step).tag(EVENT.summary, WireType.LengthDelimited).fork();
    for (const [tag, value] of Object.entries(scalars)) {
      event.tag(SUMMARY.value, WireType.LengthDelimited).fork();
      event.tag(VALUE.tag, WireType.LengthDelimited).string(tag);
      // The writer refuses a number beyond float32, which rounding turns into an infinity.
      event.tag(VALUE.simpleValue, WireType.Bit32).float(Math.fround(value)).join();
    }
    this.#write(event.join());
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #write(event: BinaryWriter): void {
    const data = event.finish();
    const length = new BinaryWriter().fixed64(data.length).finish();
    writeFileSync(this.#descriptor, Buffer.concat([withChecksum(length), withChecksum(data)]));
  }
}
