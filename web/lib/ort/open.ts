// Makes a session of any model file, and fetches the optimizer only for one that is no .nfm.
import type { InferenceSession } from '../libraries/onnxruntime-common.js';
import { createSession } from '../runtime.js';
import type { Session, Source } from '../types/index.js';
import { pinnedShapes } from './free-dimensions.js';
import { peekAt } from './peek.js';

type Options = InferenceSession.SessionOptions;

interface Opened {
  readonly session: Session;
  readonly warnings: readonly string[];
}

async function optimizeAndOpen(source: Source, options: Options, threads: number): Promise<Opened> {
  const { load } = await import('../load.js');
  const files = (options.externalData ?? []).map((file) =>
    typeof file === 'string' ? { path: file, data: file } : file,
  );
  const externalData = Object.fromEntries(files.map(({ path, data }) => [path, data as Source]));
  let model = await load(source, { externalData });
  try {
    const loaded = model;
    model = await loaded.optimize({ shapes: pinnedShapes(loaded.inputs, options.freeDimensionOverrides) });
    // The weights that folding replaced need not be held while the others are packed.
    loaded.dispose();
    return { session: await model.createSession({ threads }), warnings: model.warnings };
  } finally {
    model.dispose();
  }
}

export async function openSession(given: Source, options: Options, threads: number): Promise<Opened> {
  const { source, isNfm } = await peekAt(given);
  if (!isNfm) return optimizeAndOpen(source, options, threads);
  return { session: await createSession(source, { threads }), warnings: [] };
}
