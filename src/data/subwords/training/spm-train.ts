// SentencePiece's own program, for the flags that the built-in trainer lacks.
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

export const SPM_TRAIN_REMEDY = 'install the package sentencepiece from Debian or conda-forge';

interface Failure extends Error {
  code?: string | number;
  stdout: string;
  stderr: string;
}

/** The last line of spm_train's log that says more than that it stopped. */
function reasonIn({ stdout, stderr, message }: Failure): string {
  const isReason = (line: string): boolean =>
    line.trim() !== '' && !line.startsWith('Program terminated');
  return stderr.split('\n').findLast(isReason) ?? stdout.split('\n').find(isReason) ?? message;
}

export function hasSpmTrain(): Promise<boolean> {
  return promisify(execFile)('spm_train', ['--version']).then(
    () => true,
    // Some versions end with a failure after they have printed their name.
    ({ code }: Failure) => typeof code === 'number' && code < 126,
  );
}

/** The model for the file `input`, beside which spm_train writes. Later flags override earlier ones. */
export async function runSpmTrain(
  input: string,
  flags: string[],
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const marianIds = ['--bos_id=-1', '--eos_id=0', '--unk_id=1'];
  const args = [...marianIds, `--input=${input}`, `--model_prefix=${input}`, ...flags];
  await promisify(execFile)('spm_train', args, { maxBuffer: Infinity, signal }).catch(
    (failure: Failure) => {
      signal?.throwIfAborted();
      throw new Error(`spm_train failed: ${reasonIn(failure)}`);
    },
  );
  return readFile(`${input}.model`);
}
