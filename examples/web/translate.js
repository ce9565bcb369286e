// Translates in the browser, with files from this folder alone. In a copy of the folder:
//   graphgroup export -m MODEL --to onnx -o model
//   npm install --ignore-scripts
//   npm start
const [text, button, status, output] = ['textarea', 'button', '#status', 'output'].map((selector) =>
  document.querySelector(selector),
);

async function loadTranslator() {
  const { env, pipeline } =
    await import('./node_modules/@huggingface/transformers/dist/transformers.min.js');
  env.allowRemoteModels = false;
  env.allowLocalModels = true;
  env.localModelPath = './';
  // Its cache would keep an old model after a new export.
  env.useBrowserCache = false;
  env.backends.onnx.wasm.wasmPaths = new URL(
    'node_modules/onnxruntime-web/dist/',
    import.meta.url,
  ).href;
  // q8 is the 8-bit files, and fp32 the others.
  return pipeline('translation', 'model', { dtype: 'q8' });
}

async function translateLines(translator) {
  output.value = '';
  for (const line of text.value.split('\n')) {
    // The pipeline would stop at 256 tokens. Without that limit, the model's own holds.
    const [{ translation_text: translation }] = await translator(line, { max_new_tokens: null });
    output.value += `${translation}\n`;
    // Lets the browser draw it.
    await new Promise((resolve) => setTimeout(resolve));
  }
}

try {
  const translator = await loadTranslator();
  button.addEventListener('click', async () => {
    button.disabled = true;
    status.textContent = 'Translating…';
    try {
      await translateLines(translator);
      status.textContent = '';
    } catch (error) {
      status.textContent = `Cannot translate: ${error.message ?? error}`;
    }
    button.disabled = false;
  });
  status.textContent = '';
  button.disabled = false;
} catch (error) {
  status.textContent = `Cannot load the model. This folder needs model/ and node_modules/: see translate.js. ${error.message ?? error}`;
}
