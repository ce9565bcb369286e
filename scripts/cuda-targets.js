// Which CUDA toolkit to install, and which GPUs to compile for.
import { spawnSync } from 'node:child_process';

/** The first runs on drivers for CUDA 12 and 13, and knows GPUs older than Turing. The second does neither. */
const WIDEST_TOOLKIT = '12.9';
const NEWEST_TOOLKIT = '13.0';
const TURING = 75;

/** A100 and H100. The code for one also runs on later GPUs of its generation. */
const USUAL_ARCHITECTURES = [80, 90];

/**
 * @typedef {object} Machine
 * @property {number | undefined} driver The latest major version of CUDA that the driver runs.
 * @property {number[]} architectures Of its GPUs, such as 90 for sm_90.
 */

/**
 * @param {string} program
 * @param {string[]} args
 */
function outputOf(program, ...args) {
  return spawnSync(program, args, { encoding: 'utf8' }).stdout ?? '';
}

/** @returns {Machine} */
export function describeMachine() {
  const driver = /CUDA (?:UMD )?Version *: (\d+)/.exec(outputOf('nvidia-smi'))?.[1];
  const capabilities = outputOf('nvidia-smi', '--query-gpu=compute_cap', '--format=csv,noheader');
  return {
    driver: driver ? Number(driver) : undefined,
    architectures: (capabilities.match(/^\d+\.\d$/gm) ?? []).map((each) =>
      Number(each.replace('.', '')),
    ),
  };
}

/** @param {Machine} machine */
export function toolkitVersion({ driver, architectures }) {
  const isRecent = driver !== undefined && driver >= 13;
  return isRecent && architectures.every((each) => each >= TURING)
    ? NEWEST_TOOLKIT
    : WIDEST_TOOLKIT;
}

/**
 * The architectures that `nvcc` is to make machine code for, and the machine's that are too old for it.
 * A GPU that is too new for it needs none: its driver compiles the PTX of the last.
 * @param {string} nvcc
 * @param {Machine} machine
 */
export function chooseArchitectures(nvcc, { architectures: present }) {
  const known = (outputOf(nvcc, '--list-gpu-arch').match(/\d+/g) ?? []).map(Number);
  // A build without GPUs is for another machine, which may have any.
  const wanted = [
    ...new Set([...USUAL_ARCHITECTURES, ...(present.length > 0 ? present : [TURING])]),
  ];
  return {
    built: wanted.filter((each) => known.includes(each)).toSorted((a, b) => a - b),
    tooOld: wanted.filter((each) => each < Math.min(...known)),
  };
}

/** @param {number[]} architectures In rising order. */
export function gencodeFlags(architectures) {
  return architectures.map((each) => {
    const code = each === architectures.at(-1) ? `[sm_${each},compute_${each}]` : `sm_${each}`;
    return `-gencode=arch=compute_${each},code=${code}`;
  });
}
