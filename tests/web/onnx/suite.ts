// Models with inputs and the outputs that a reference gave, as the scripts in references/ write them.
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { load } from 'netfold';
import { createSession } from 'netfold/runtime';
import { cacheDir, python, root, runPython } from '../support/environment.js';

const SCRIPTS = join(root, 'tests/web/onnx/references');
const ARRAYS = {
  float32: Float32Array,
  float16: Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
  bool: Uint8Array,
};

export const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));

export const tensorOf = ({ type, dims }, bytes) => ({
  type,
  dims,
  data: new ARRAYS[type](new Uint8Array(bytes).buffer),
});

/** Of tensors whose `data` is base64. */
export const decodeTensors = (tensors) =>
  mapValues(tensors, (tensor) => tensorOf(tensor, Buffer.from(tensor.data, 'base64')));

export function readSuite(folder) {
  const bytes = readFileSync(join(folder, 'tensors.bin'));
  const tensors = (places) => mapValues(places, (at) => tensorOf(at, bytes.subarray(at.start, at.end)));
  const cases = JSON.parse(readFileSync(join(folder, 'cases.json'), 'utf8')).map((each) => ({
    ...each,
    model: resolve(folder, each.model),
    runs: each.runs.map(({ inputs, outputs }) => ({ inputs: tensors(inputs), outputs: tensors(outputs) })),
  }));
  return { folder, cases };
}

/** The counterpart of `readSuite`, for cases whose inputs come from a test. */
export function writeSuite(folder, cases) {
  const chunks = [];
  let end = 0;
  const place = ({ type, dims, data }) => {
    chunks.push(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    end += data.byteLength;
    return { type, dims, start: end - data.byteLength, end };
  };
  const entries = cases.map(({ name, runs }) => ({
    name,
    runs: runs.map(({ inputs }) => ({ inputs: mapValues(inputs, place) })),
  }));
  writeFileSync(join(folder, 'cases.json'), JSON.stringify(entries));
  writeFileSync(join(folder, 'tensors.bin'), Buffer.concat(chunks));
  return { folder, cases };
}

function runScript(script, folder, ...args) {
  runPython('-B', resolve(SCRIPTS, `${script}.py`), folder, ...args);
}

/**
 * The folder that a script writes: one in references/, or one given by its path. It is cached until the script, what
 * it shares or the Python environment changes.
 */
export function referenceFolder(script, ...args) {
  const hash = createHash('sha256').update(JSON.stringify([python, args]));
  const scriptsIn = (folder, isRead) =>
    readdirSync(folder)
      .filter((name) => name.endsWith('.py') && isRead(name))
      .map((name) => join(folder, name));
  const sources = scriptsIn(
    SCRIPTS,
    (name) => name.startsWith(script) || /^(suite|exports|models|lowerings_model)\.py$/.test(name),
  );
  if (isAbsolute(script)) sources.push(...scriptsIn(dirname(script), () => true));
  for (const path of sources.sort()) hash.update(readFileSync(path));
  const folder = join(cacheDir, 'references', `onnx-${basename(script)}-${hash.digest('hex').slice(0, 10)}`);
  if (!existsSync(folder)) {
    mkdirSync(join(cacheDir, 'references'), { recursive: true });
    const draft = mkdtempSync(`${folder}-`);
    try {
      runScript(script, draft, ...args);
      if (!existsSync(folder)) renameSync(draft, folder);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }
  return folder;
}

export const referenceSuite = (script, ...args) => readSuite(referenceFolder(script, ...args));

/** What onnx.checker and onnxruntime make of the files NAME.onnx in `exports`, by the name of the suite's case. */
export function runExports(suite, exports, script = 'exports', ...args) {
  const results = mkdtempSync(join(exports, 'results-'));
  runScript(script, results, suite.folder, exports, ...args);
  return new Map(readSuite(results).cases.map((each) => [each.name, each]));
}

/** Throws the warning of a pass that never settled. */
export function requireSettled({ report }) {
  const remarks = report.passes.flatMap((pass) => pass.remarks);
  const warning = remarks.find(({ message }) => /never settles|undo each other/.test(message));
  if (warning) throw new Error(warning.message);
}

/** Loads and optimizes a model, and gives it to `use`. */
export async function withOptimized(path, use) {
  const model = await load(path);
  const optimized = await model.optimize().finally(() => model.dispose());
  try {
    requireSettled(optimized);
    return await use(optimized);
  } finally {
    optimized.dispose();
  }
}

/** Saves the model, and gives its outputs for each of the case's runs, all from one session. */
export async function runSaved(model, { runs, feedback = {} }) {
  const session = await createSession(await model.save());
  try {
    const results = [];
    for (const { inputs } of runs) {
      const fedBack = results.length > 0 ? Object.entries(feedback) : [];
      const state = Object.fromEntries(fedBack.map(([input, output]) => [input, results.at(-1)[output]]));
      results.push(await session.run({ ...inputs, ...state }));
    }
    return results;
  } finally {
    session.dispose();
  }
}
