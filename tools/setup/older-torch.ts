// PyTorch 2.6, for the slow suites. It writes the oldest .pt2 that netfold reads, and its optimize_for_mobile works.
import { join } from 'node:path';
import { condaPrefix } from './conda.js';

/** The interpreter. */
export async function ensureOlderTorch(): Promise<string> {
  const prefix = await condaPrefix('torch-2.6', ['python=3.11', 'pytorch-cpu=2.6.0', 'torchvision=0.21.0']);
  return join(prefix, 'bin', 'python');
}
