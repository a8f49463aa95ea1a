// The Python environment of reference implementations. Only tests, benchmarks and linters use it.
import { join } from 'node:path';
import { cacheEntry, ensure, isComplete } from '../lib/cache.js';
import { setting } from '../lib/paths.js';
import { capture, progress } from '../lib/process.js';
import { createPrefix } from './conda.js';

// conda-forge's onnx carries the backend test data, and its PyTorch needs no CUDA.
const CONDA_PACKAGES = [
  'python=3.11',
  'pip',
  'numpy=2.4.6',
  'onnx=1.22.0',
  'pillow=12.3.0',
  'pytorch-cpu=2.13.0',
  'torchvision=0.28.0',
];
const PIP_PACKAGES = [
  'ai-edge-litert==2.4.1',
  'huggingface_hub==2.8.0',
  'mypy==2.5.0',
  'onnxruntime==1.32.0',
  'onnxsim==0.8.1',
  'onnxslim==0.1.98',
  'ruff==0.17.8',
  'sentence-transformers==6.3.0',
  'timm==1.0.32',
  'transformers==5.27.1',
];

const prefix = cacheEntry('python', [CONDA_PACKAGES, PIP_PACKAGES]);
const interpreter = join(prefix, 'bin', 'python');

/** The interpreter, if it has been set up. */
export function findPython(): string | undefined {
  return setting('NETFOLD_PYTHON') ?? (isComplete(prefix) ? interpreter : undefined);
}

export async function ensurePython(): Promise<string> {
  const found = findPython();
  if (found) return found;
  await ensure(prefix, 'Installing the Python references', async () => {
    await createPrefix(prefix, CONDA_PACKAGES);
    progress(`Installing ${PIP_PACKAGES.join(', ')}`);
    await capture(interpreter, ['-m', 'pip', 'install', '--no-compile', ...PIP_PACKAGES]);
  });
  return interpreter;
}
