// The small files that fuzzing starts from: those that the tests make.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, NetfoldError } from 'netfold';
import { sha256 } from '../lib/cache.js';
import { root } from '../lib/paths.js';
import { capture } from '../lib/process.js';
import { ensurePython } from '../setup/python.js';

const MOST_BYTES = 8000;
const WRITE_ARRAYS = `
import sys, numpy
for number, array in enumerate([numpy.ones((2, 3), "f4"), numpy.arange(4, dtype=">i8"), numpy.eye(3, dtype="f2").T]):
    for save in (numpy.save, numpy.savez, numpy.savez_compressed):
        save(f"{sys.argv[1]}/{save.__name__}{number}", array)
`;

function filesIn(folder: string, pattern: RegExp): Buffer[] {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => pattern.test(name));
  return names.map((name) => readFileSync(join(folder, name)));
}

/** Fills a subfolder of `corpus` for each reader. */
export async function writeSeeds(corpus: string): Promise<void> {
  const add = (reader: string, bytes: Uint8Array | string): void => {
    mkdirSync(join(corpus, reader), { recursive: true });
    if (bytes.length <= MOST_BYTES) writeFileSync(join(corpus, reader, sha256(bytes)), bytes);
  };
  const addModel = async (reader: string, bytes: Uint8Array): Promise<void> => {
    add(reader, bytes);
    try {
      using model = await load(bytes);
      add('nfm', await model.save());
      add('text', model.toText({ maxElements: Infinity }));
    } catch (error) {
      if (!(error instanceof NetfoldError)) throw error;
    }
  };

  const python = await ensurePython();
  const scratch = join(corpus, 'scratch');
  const tests = join(root, 'tests', 'web');
  mkdirSync(scratch, { recursive: true });
  for (const script of ['lowerings.py', 'backend.py']) {
    await capture(python, [join(tests, 'onnx', 'references', script), scratch]);
  }
  const backend = JSON.parse(readFileSync(join(scratch, 'cases.json'), 'utf8')) as { model: string }[];
  const onnx = [scratch, tests].flatMap((folder) => filesIn(folder, /\.onnx$/));
  for (const bytes of [...onnx, ...backend.map(({ model }) => readFileSync(model))]) await addModel('onnx', bytes);

  const printed = await capture(python, [join(tests, 'tflite', 'references.py')]);
  for (const [base64] of printed.matchAll(/(?<="model": ")[^"]+/g))
    await addModel('tflite', Buffer.from(base64, 'base64'));

  await capture(python, ['-B', join(tests, 'torch', 'files.py'), scratch]);
  // An archive is larger than the other seeds, however small its model.
  cpSync(join(scratch, 'seeds'), join(corpus, 'torch'), { recursive: true });

  await capture(python, ['-c', WRITE_ARRAYS, scratch]);
  for (const bytes of filesIn(scratch, /\.np[yz]$/)) add('npy', bytes);
  rmSync(scratch, { recursive: true });
}
