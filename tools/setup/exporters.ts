// The Python environments of other projects' exporters, for slow suites and benchmarks. Each wants its own version of
// transformers, so each lies over the reference environment, whose PyTorch it shares.
import { join } from 'node:path';
import { cacheEntry, ensure } from '../lib/cache.js';
import { capture } from '../lib/process.js';
import { ensurePython } from './python.js';

const PACKAGES = {
  genai: ['onnxruntime-genai==0.18.0', 'onnx_ir==1.2.0', 'gguf==0.19.0'],
  optimum: ['optimum-onnx==0.1.0'],
};

export type Exporter = keyof typeof PACKAGES;

/** The interpreter of that exporter's environment. */
export async function ensureExporter(name: Exporter): Promise<string> {
  const base = await ensurePython();
  const prefix = cacheEntry(`exporter-${name}`, [base, PACKAGES[name]]);
  const interpreter = join(prefix, 'bin', 'python');
  await ensure(prefix, `Installing ${PACKAGES[name].join(', ')}`, async () => {
    await capture(base, ['-m', 'venv', '--system-site-packages', '--without-pip', prefix]);
    await capture(interpreter, ['-m', 'pip', 'install', '--no-compile', ...PACKAGES[name]]);
  });
  return interpreter;
}
