import * as tf from '@tensorflow/tfjs-core';
import { activateBackend, registerStockGradients } from '#dist/backends/activate.js';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { loadAddon } from '#dist/system/addon.js';
import { HostBackend } from '#dist/backends/native/host-backend.js';
import { registerNativeBackend } from '#dist/backends/native/register.js';
import { Random } from '#dist/common/random.js';

/** Every build that this CPU runs. Each is registered as a backend under its own name. */
export const instructionSets = nativeKernels().addon?.instructionSets ?? [];

/** The kernels that ran in JavaScript, for each of those backends. */
export const fallbacks = {};

registerStockGradients();
await activateBackend({ backend: 'cpu' });
for (const name of instructionSets) registerAddon(name, loadAddon(name));

export function registerAddon(name, addon) {
  fallbacks[name] = [];
  registerNativeBackend(
    name,
    () => new HostBackend(addon, (kernel) => fallbacks[name].push(kernel)),
  );
}

export async function onBackend(name, action) {
  await tf.setBackend(name);
  let result;
  tf.tidy(() => void (result = action()));
  return result;
}

/** Uniform between -1 and 1. */
export function randomFloats(length, seed) {
  const random = new Random(seed);
  return Float32Array.from({ length }, () => 2 * random.uniform() - 1);
}

export function randomTensor(shape, seed) {
  return tf.tensor(randomFloats(tf.util.sizeFromShape(shape), seed), shape);
}
