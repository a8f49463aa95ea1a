// The built-in samples: small models, each with its pictures as the tiles of one sheet.
import type { Pixels } from 'netfold';
import { decodeImage } from 'netfold/data';
import type { Settings } from '../../../recipe/settings.js';
import { fileOf, numbered, pictureFile } from '../media.js';
import type { LabelFiles } from '../recipe.js';
import type { GivenFile } from '../work/types.js';
import { fold, starting, timed } from './model.js';
import { quantize } from './quantize.js';
import { enqueue } from './queue.js';
import { DEFAULT_SETTINGS } from './store.js';

interface Sheet {
  credit: string;
  columns: number;
  rows: number;
  /** A classifier's classes, and the one of each picture. */
  labels?: string[];
  classes?: number[];
}

const SAMPLES = {
  classifier: { folder: 'sample', name: 'fashion.onnx', sheet: 'images.png', preset: 'unit' },
  detector: { folder: 'detector', name: 'shapes.onnx', sheet: 'images.jpg', preset: 'yolo' },
} as const;

async function fetchFile(path: string, signal: AbortSignal): Promise<Blob> {
  const response = await fetch(path, { signal });
  if (!response.ok) throw new Error(`the server answered ${response.status} for ${path}`);
  return response.blob();
}

function cut(image: Pixels, { columns, rows }: Sheet): Promise<GivenFile[]> {
  const [width, height] = [image.width / columns, image.height / rows];
  const tiles = Array.from({ length: columns * rows }, (_, index) => {
    const data = new Uint8ClampedArray(width * height * 4);
    for (let row = 0; row < height; row++) {
      const start = ((Math.floor(index / columns) * height + row) * image.width + (index % columns) * width) * 4;
      data.set(image.data.subarray(start, start + width * 4), row * width * 4);
    }
    return pictureFile(numbered('image', index + 1), { width, height, data }, 'png');
  });
  return Promise.all(tiles);
}

function labelsOf({ labels, classes }: Sheet, examples: readonly GivenFile[]): LabelFiles {
  if (!labels || !classes) return {};
  const rows = examples.map(({ name }, i) => `${name},${labels[classes[i]!]}\n`);
  return { classes: fileOf('classes.txt', labels.join('\n')), files: fileOf('labels.csv', 'file,label\n', ...rows) };
}

/** Opens a sample with its examples, and quantizes it. The user's own work is put aside meanwhile. */
export function trySample(which: keyof typeof SAMPLES): void {
  const { folder, name, sheet: sheetName, preset } = SAMPLES[which];
  void enqueue(
    { kind: 'model', doing: 'opening the sample', failure: 'Could not open the sample' },
    async (context) => {
      const get = (file: string): Promise<Blob> => fetchFile(`${folder}/${file}`, context.signal);
      const [onnx, image, json] = await Promise.all([get('model.onnx'), get(sheetName), get('images.json')]);
      const sheet = JSON.parse(await json.text()) as Sheet;
      const settings: Settings = { ...DEFAULT_SETTINGS, preset };
      const [examples, model] = await Promise.all([
        decodeImage(image).then((pixels) => cut(pixels, sheet)),
        fold([fileOf(name, onnx)], settings, context),
      ]);
      const draft = { model, examples, labels: labelsOf(sheet, examples), settings };
      const sample = { credit: sheet.credit, examples };
      return starting({ draft: { ...draft, model: await timed(draft, context) }, variants: [], sample });
    },
  );
  quantize();
}
