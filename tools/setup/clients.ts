// Programs from npm that are written for onnxruntime, and the model folders that transformers.js is given.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { cacheEntry, ensure } from '../lib/cache.js';
import { capture } from '../lib/process.js';
import { ensureExporter } from './exporters.js';
import { hubFolder } from './hub.js';
import { ensureLanguageModels, languageModelFolder } from './language-models.js';
import { ensureNpmPackages } from './npm.js';
import { speechModelFolder } from './speech.js';

const CLIENTS = ['@huggingface/transformers@4.3.2', '@ricky0123/vad-web@0.0.31'];

/** A node_modules folder. They are kept out of package.json, since they bring native builds of onnxruntime and sharp. */
export function ensureClients(): Promise<string> {
  return ensureNpmPackages('clients', CLIENTS);
}

async function ensureClassifier(): Promise<string> {
  const repository = 'microsoft/resnet-50';
  const folder = cacheEntry('classifier', repository);
  return ensure(folder, `Exporting ${repository}`, async () => {
    const flags = [
      '--model',
      await hubFolder(repository, ['*.json', '*.safetensors']),
      '--task',
      'image-classification',
    ];
    await capture(await ensureExporter('optimum'), ['-m', 'optimum.exporters.onnx', ...flags, folder]);
  });
}

/** Fills the folder with links to a model for each pipeline of bench/pipelines. */
export async function linkPipelineModels(folder: string): Promise<void> {
  await ensureLanguageModels(['distilgpt2-optimum']);
  const models = {
    minilm: await hubFolder('Xenova/all-MiniLM-L6-v2', ['*.json', 'onnx/model.onnx', 'onnx/model_quantized.onnx']),
    resnet: await ensureClassifier(),
    whisper: await speechModelFolder('whisper'),
    distilgpt2: languageModelFolder('distilgpt2-optimum'),
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, target] of Object.entries(models)) symlinkSync(target, join(folder, name));
}
