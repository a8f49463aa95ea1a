// A program for onnxruntime-web. The tests run it as it is, and with only its import changed.
import * as ort from 'onnxruntime-web';

export interface Outcome {
  inputs: readonly ort.InferenceSession.ValueMetadata[];
  outputs: Record<string, ort.Tensor>;
}

function pattern(type: ort.Tensor.Type, dims: readonly number[]): ort.Tensor {
  const steps = Array.from({ length: dims.reduce((a, b) => a * b, 1) }, (_, i) => (i * 37 + (i >> 5)) % 256);
  if (type === 'int64') return new ort.Tensor('int64', [16000n], dims);
  // These bits are the halves from 0.5 to 1.
  if (type === 'float16')
    return new ort.Tensor(
      'float16',
      Uint16Array.from(steps, (step) => 0x3800 + 4 * step),
      dims,
    );
  return new ort.Tensor(
    'float32',
    Float32Array.from(steps, (step) => step / 256),
    dims,
  );
}

export async function run(model: Uint8Array, shapes: readonly number[][]): Promise<Outcome> {
  ort.env.wasm.numThreads = 1;
  ort.env.logLevel = 'error';
  const options: ort.InferenceSession.SessionOptions = {
    executionProviders: ['wasm'],
    graphOptimizationLevel: 'basic',
  };
  const session: ort.InferenceSession = await ort.InferenceSession.create(model, options);
  const feeds: Record<string, ort.Tensor> = {};
  for (const [i, input] of session.inputMetadata.entries()) {
    if (input.isTensor) feeds[input.name] = pattern(input.type, shapes[i]!);
  }
  const outcome = { inputs: session.inputMetadata, outputs: await session.run(feeds, session.outputNames) };
  await session.release();
  return outcome;
}
