import type { ModelInfo } from 'netfold';
import { tagOf } from '../measures.js';
import type { Recipe } from '../recipe.js';
import { enqueue, type JobContext } from '../state/queue.js';
import type { Variant } from '../state/store.js';

/** Long enough for the browser to have read the file, even if it first asks where to put it. */
const KEEP_MILLISECONDS = 5 * 60_000;

const isEncoder = (path: string): boolean => /(^|\/)encoder_model[^/]*\.onnx$/.test(path);

export type FileNames = Record<'nfm' | 'onnx' | 'report' | 'settings' | 'archive', string>;

/** An encoder and a decoder are two, which no ONNX file holds. */
export const isOneGraph = ({ methods = [] }: ModelInfo): boolean => methods.length <= 1;

/** What the command is given: the model's file, or the folder of an encoder and its decoder. */
export function modelPathOf({ info, files }: Recipe['model'], { isFlat = false } = {}): string {
  const path = isFlat ? files[0]!.media.name : files[0]!.name;
  return isOneGraph(info) || !isEncoder(path) ? path : path.replace(/\/?[^/]*$/, '') || '.';
}

/** Without a variant, those of the model that is only folded. */
export function fileNames({ model }: Recipe, variant?: Variant): FileNames {
  const { name } = model.files[0]!.media;
  const stem = (isOneGraph(model.info) || !isEncoder(name) ? name.replace(/\.\w+$/, '') : '') || 'model';
  const base = `${stem}.${variant ? tagOf(variant.report.mode) : 'folded'}`;
  return {
    nfm: `${base}.nfm`,
    onnx: `${base}.onnx`,
    report: `${base}.html`,
    settings: `${base}.netfold.json`,
    archive: `${base}.recipe.zip`,
  };
}

export function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MILLISECONDS);
}

export function makeAndDownload(name: string, make: (context: JobContext) => Promise<Blob>): void {
  void enqueue({ kind: 'export', doing: `writing ${name}`, failure: `Could not write ${name}` }, async (context) => {
    const blob = await make(context);
    context.signal.throwIfAborted();
    download(blob, name);
  });
}
