// Finds the compiled addon, of which there is one build for each instruction set.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

/** What Node cannot ask of the operating system. Each build has it beside its kernels. */
export interface SystemAddon {
  /** The builds that this CPU can run, fastest first. */
  readonly instructionSets: string[];
  floatsToCacheLine(array: Float32Array): number;
  preferLargePages(array: Float32Array): void;
  /** Gives the system the memory of an array whose contents are no longer needed. */
  releasePages(array: Float32Array): void;
  /** Memory for several processes: a descriptor for a child to inherit, and a view of so many floats. */
  createSharedFile(): number;
  mapSharedFile(descriptor: number, length: number): Float32Array;
  /** flock(2), until the descriptor is closed. False if another has the lock; throws if there are none. */
  tryLockFile(descriptor: number): boolean;
  getAffinity(mask: Int32Array): void;
  setAffinity(cores: Int32Array): void;
}

/** Both fields are missing where the addon was not compiled. */
export interface Build<Addon = SystemAddon> {
  instructionSet?: string;
  addon?: Addon;
}

function pathOf(instructionSet: string): string {
  return fileURLToPath(new URL(`../../build/${instructionSet}.node`, import.meta.url));
}

export function loadAddon(instructionSet: string): SystemAddon {
  return createRequire(import.meta.url)(pathOf(instructionSet)) as SystemAddon;
}

function chooseBuild(): Build {
  const wanted = process.env.GRAPHGROUP_INSTRUCTION_SET;
  if (wanted === 'none' || !existsSync(pathOf('portable'))) return {};
  const usable = loadAddon('portable').instructionSets;
  if (wanted && !usable.includes(wanted)) {
    throw new Error(`GRAPHGROUP_INSTRUCTION_SET is ${wanted}; this CPU runs ${usable.join(', ')}`);
  }
  const instructionSet = wanted || usable[0];
  return { instructionSet, addon: loadAddon(instructionSet) };
}

let chosen: Build | undefined;

/** The fastest build for this CPU. */
export function nativeBuild(): Build {
  return (chosen ??= chooseBuild());
}
