// The module itself is a fixture, because processes that run kernels load it too.
export * from '../fixtures/backends.js';
