// The session of `run` and `bench`.
import type { Command } from 'commander';
import { createSession, isNfm, load, type Session, type Source } from 'netfold';
import { shape, type Shapes, threads } from './parsers.js';
import { showProgress, warn } from './terminal.js';

export interface SessionFlags {
  threads?: number | 'auto';
  method?: string;
  optimize: boolean;
  shape?: Shapes;
}

export function addSessionFlags(command: Command): Command {
  return command
    .argument('<model>', "an .onnx, .tflite, .pt2, TorchScript or .nfm file, or a model's folder")
    .argument(
      '[inputs...]',
      'a picture, a sound, a file of texts, a .npy, .npz or .json file, or NAME=FILE for each input; by default, noise',
    )
    .option('--threads <n>', 'a number, or "auto" (default: 1)', threads)
    .option('--method <name>', "one of the model's methods (default: its first)")
    .option(
      '--shape <name=sizes>',
      "the shape of a generated input, or of a TorchScript model's; may be repeated",
      shape,
    )
    .option('--no-optimize', 'take a model that is not a .nfm as it is');
}

/** The file itself if it is a .nfm, and else what it is converted to. */
export async function nfmOf(path: string, flags: SessionFlags): Promise<Source> {
  if (await isNfm(path)) return path;
  const loaded = await load(path, { shapes: flags.shape, onProgress: showProgress });
  for (const warning of loaded.warnings) warn(warning);
  const keep = flags.method === undefined ? [] : [flags.method];
  const optimizes = flags.optimize && loaded.format !== 'nfm';
  return (optimizes ? await loaded.optimize({ keep, onProgress: showProgress }) : loaded).save();
}

export async function openSession(nfm: Source, { threads, method }: SessionFlags): Promise<Session> {
  const session = await createSession(nfm, { threads, method });
  if (session.threadsLimitedBecause) warn(`Running on one thread: ${session.threadsLimitedBecause}`);
  return session;
}
