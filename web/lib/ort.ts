// "netfold/ort": onnxruntime-web's interface, with netfold as its only backend.
import { env, InferenceSession, registerBackend, Tensor } from './libraries/onnxruntime-common.js';
import { backend, CPU_PROVIDERS, OTHER_PROVIDERS, refusal } from './ort/backend.js';

for (const name of CPU_PROVIDERS) registerBackend(name, backend, 0);
// A provider with a negative priority is tried only if it is asked for.
for (const name of OTHER_PROVIDERS) registerBackend(name, refusal, -1);

export * from './libraries/onnxruntime-common.js';
export default { env, InferenceSession, registerBackend, Tensor };
