import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheDir, root } from '../lib/paths.js';
import { capture, progress } from '../lib/process.js';
import { ensureExporter, type Exporter } from './exporters.js';
import { ensurePython } from './python.js';

/** What tools/models/export_language.py makes, and in which environment. */
const EXPORTERS = {
  'smollm2-genai': 'genai',
  'smollm2-genai-int4': 'genai',
  'smollm2-gguf': 'genai',
  'smollm2-optimum': 'optimum',
  'distilgpt2-optimum': 'optimum',
  'flan-t5-small-optimum': 'optimum',
} satisfies Record<string, Exporter>;

export type LanguageModel = keyof typeof EXPORTERS;

export function languageModelFolder(name: LanguageModel): string {
  return join(cacheDir, 'models', name);
}

/** Exports those that the cache lacks. */
export async function ensureLanguageModels(names: readonly LanguageModel[]): Promise<void> {
  const missing = names.filter((name) => !existsSync(languageModelFolder(name)));
  for (const exporter of new Set(missing.map((name) => EXPORTERS[name]))) {
    const own = missing.filter((name) => EXPORTERS[name] === exporter);
    const interpreter = await ensureExporter(exporter);
    progress(`Exporting ${own.join(', ')}`);
    // onnxruntime-genai needs a newer C++ library than some systems have.
    const env = { LD_LIBRARY_PATH: join(dirname(await ensurePython()), '..', 'lib') };
    const script = join(root, 'tools', 'models', 'export_language.py');
    await capture(interpreter, [script, ...own.map(languageModelFolder)], { env });
  }
}
