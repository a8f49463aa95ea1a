// npm run bench:int4: how close SmolLM2 stays to float in 4 bits, beside onnxruntime's int4, and what quantizing costs.
import { Command } from 'commander';
import { main as build } from '../../tools/commands/build.js';
import { ensureLanguageModels } from '../../tools/setup/language-models.js';

export async function main(args: string[]): Promise<void> {
  const command = new Command('npm run bench:int4 --')
    .option('--no-build', 'measure what is in dist/')
    .parse(args, { from: 'user' });
  if (command.opts<{ build: boolean }>().build) await build([]);
  await ensureLanguageModels(['smollm2-genai', 'smollm2-genai-int4']);
  // Only now, because it imports the package that was just built.
  const { measure } = await import('./measure.js');
  await measure();
}
