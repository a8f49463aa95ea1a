// Makes a session of any model file, and fetches the optimizer only for one that is no .nfm.
import { fetchUrl } from '../download.js';
import { isNfm } from '../is-nfm.js';
import type { InferenceSession } from '../libraries/onnxruntime-common.js';
import { createSession } from '../runtime.js';
import { isOnDisk, isResponse, placeOf } from '../source.js';
import type { Session, Source } from '../types/index.js';
import { pinnedShapes } from './free-dimensions.js';

type Options = InferenceSession.SessionOptions;

interface Opened {
  readonly session: Session;
  readonly warnings: readonly string[];
}

async function optimizeAndOpen(source: Source, options: Options, threads: number): Promise<Opened> {
  const { loadAlone } = await import('../load.js');
  const files = (options.externalData ?? []).map((file) =>
    typeof file === 'string' ? { path: file, data: file } : file,
  );
  const externalData = Object.fromEntries(files.map(({ path, data }) => [path, data as Source]));
  let model = await loadAlone(source, { externalData });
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
  const place = isResponse(given) ? undefined : placeOf(given);
  // One download serves both to tell the kind of file and to read it.
  const source = place === undefined || isOnDisk(place) ? given : await fetchUrl(place as URL);
  if (!(await isNfm(source))) return optimizeAndOpen(source, options, threads);
  return { session: await createSession(source, { threads }), warnings: [] };
}
