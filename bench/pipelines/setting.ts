// What the pipelines are given, and when two engines have answered alike.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findShared } from '../../tools/lib/paths.js';
import { capture, ToolError } from '../../tools/lib/process.js';
import { linkPipelineModels } from '../../tools/setup/clients.js';
import { speak } from '../../tools/setup/speech.js';
import type { Answer, Inputs } from './page.js';

const SPEECH = 'The train to the city leaves at seven in the morning. Please remember to bring your ticket.';
const PHOTO = '207_n02099601.jpg';
/** Two engines round a model's 8-bit activations at different points. */
const LEAST_COSINE = 0.99;

/** Makes the inputs in this folder, and gives them as paths. */
export async function makeInputs(folder: string): Promise<Inputs> {
  const shared = findShared();
  if (!shared) throw new ToolError('Set NETFOLD_SHARED to the folder of shared models and photos.');
  const [models, floats] = [join(folder, 'models'), join(folder, 'speech.f32')];
  await linkPipelineModels(models);
  await capture('sox', [await speak(SPEECH, folder, 'speech'), floats]);
  const sound = [...new Float32Array(new Uint8Array(await readFile(floats)).buffer)];
  return { models, photo: join(shared, 'photos', PHOTO), sound };
}

/** Vectors must have a length of one. */
export function areAlike(a: Answer, b: Answer): boolean {
  if (typeof a === 'string' || typeof b === 'string') return a === b;
  return a.length === b.length && a.reduce((sum, value, i) => sum + value * b[i]!, 0) >= LEAST_COSINE;
}
