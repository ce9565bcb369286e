// tfjs is CommonJS. Node would scan all of it for names before an `import`, which in each thread takes
// twice as long as running it, so it is required here, and imported from here.
import tf = require('@tensorflow/tfjs-core');
import cpu = require('@tensorflow/tfjs-backend-cpu');

export { cpu, tf };

/** `tf.tidy` for a result that holds no tensor, which tfjs would search for them element by element. */
export function tidyValues<T>(action: () => T): T {
  let result!: T;
  tf.tidy(() => void (result = action()));
  return result;
}
