// Prints the folder of the cuBLAS that the cuda addon needs, or nothing. For LD_LIBRARY_PATH.
import { CUDA_ADDON } from '#dist/backends/cuda/addon.js';
import { cublasFolders, cublasNeededBy } from './cublas.js';

const major = cublasNeededBy(CUDA_ADDON);
const folder = major && cublasFolders(major).next().value;
if (folder) console.log(folder);
