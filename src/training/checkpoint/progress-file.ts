// model.npz.progress.yml. It also holds the checkpoint's format and checksums, because Marian passes
// over keys that it does not know here, and drops them when it saves files that they no longer fit.
import { prettifyError, z } from 'zod';
import { requireUnbrokenSeal, sealed } from '../../io/checksum.js';
import { readFileWith } from '../../io/small-files.js';
import { formatYaml, parseYaml } from '../../io/yaml.js';
import { type Progress, progressSchema } from '../schedule/progress.js';

const FORMAT = 2;

const checksum = z.object({ bytes: z.coerce.number(), crc32: z.string() });
const checksumsSchema = z.object({ model: checksum, optimizer: checksum });
const formatSchema = z.object({ 'checkpoint-format': z.coerce.number().int().optional() });

export type Checksums = z.infer<typeof checksumsSchema>;

export interface ProgressFile {
  progress: Progress;
  /** Marian's files have none. */
  checksums?: Checksums;
}

/** Marian writes these first and last. Without them, a file that is cut short would mean a fresh start. */
const REQUIRED = ['epochs', 'batches', 'seed-corpus'];

export function formatProgressFile({ progress, checksums }: ProgressFile): string {
  return sealed(formatYaml({ 'checkpoint-format': FORMAT, checksums, ...progress }));
}

function parseWith<T>(schema: z.ZodType<T>, values: unknown): T {
  const result = schema.safeParse(values);
  if (result.success) return result.data;
  throw new Error(prettifyError(result.error).replaceAll(/\s+/g, ' '));
}

/** Not damage: the files are good, for another version. */
export class LaterFormatError extends Error {}

function parseProgressFile(text: string): ProgressFile {
  const values = parseYaml(text);
  // The format comes first, since a later one may be sealed in another way.
  const format = parseWith(formatSchema, values)['checkpoint-format'] ?? FORMAT;
  if (format > FORMAT) {
    throw new LaterFormatError(
      `the checkpoint has format ${format}, and this graphgroup reads up to format ${FORMAT}. ` +
        'Resume it with a later graphgroup',
    );
  }
  requireUnbrokenSeal(text);
  const missing = REQUIRED.find((key) => !(key in values));
  if (missing) throw new Error(`it is cut short: it has no "${missing}"`);
  const { checksums } = parseWith(z.object({ checksums: checksumsSchema.optional() }), values);
  return { progress: parseWith(progressSchema, values), checksums };
}

export function readProgressFile(path: string): ProgressFile {
  return readFileWith(path, 'progress file', parseProgressFile);
}
