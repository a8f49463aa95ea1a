// What a TFLite file says of itself: the metadata of TFLite Support, and the files in the zip at its end.
import { fitClasses } from '../data/classes.js';
import { guessPreprocessing } from '../data/preprocessing.js';
import { textAt, viewOf } from '../data/sniff.js';
import { decodeText } from '../data/text-encoding.js';
import { quote } from '../errors.js';
import { unzipSync } from '../libraries/zip.js';
import { tokenPortsOf } from '../text/ports.js';
import type { ModelInfo, Preprocessing } from '../types/index.js';
import type { Companions, Findings } from './companions.js';
import { Table } from './flatbuffer.js';
import { fromVocabulary, tokenizerEntries } from './tokenizer.js';
import { isUltralytics, parsePackedEntries } from './ultralytics.js';

// The numbers of fields and of union members, from TFLite's schema.fbs and metadata_schema.fbs.
const MODEL = { buffers: 4, metadata: 6 };
const ENTRY = { name: 0, buffer: 1 };
const BUFFER = { data: 0, offset: 1, size: 2 };
const METADATA = { subgraphs: 3 };
const SUBGRAPH = { inputs: 2, outputs: 3, inputUnits: 5 };
const TENSOR = { units: 4, files: 6 };
const UNIT = { options: 0, normalization: 1, bertTokenizer: 4 };
const NORMALIZATION = { mean: 0, std: 1 };
const BERT_TOKENIZER = { files: 0 };
const FILE = { name: 0, type: 2, axisLabels: 2, valueLabels: 3 };

const ULTRALYTICS_FILES = ['metadata.json', 'TFLITE_ULTRALYTICS_METADATA.json', 'temp_meta.txt'];
const ZIP_END = { signature: 'PK\x05\x06', bytes: 22, directorySize: 12, directoryOffset: 16 };
const MAX_COMMENT_BYTES = 65_535;
const MAX_PACKED_BYTES = 16 * 2 ** 20;

/** What the metadata says of the main subgraph. Files are given by their names in the zip. */
interface Stated {
  readonly normalization?: { readonly mean: number[]; readonly std: number[] };
  readonly labels?: string;
  readonly vocabulary?: string;
}

function readMetadata(bytes: Uint8Array): Stated {
  const model = Table.rootOf(bytes);
  const entry = model.tables(MODEL.metadata).find((each) => each.text(ENTRY.name) === 'TFLITE_METADATA');
  if (!entry) return {};
  const buffer = model.tables(MODEL.buffers)[entry.integer(ENTRY.buffer, 4)]!;
  const offset = buffer.integer(BUFFER.offset, 8);
  const data = offset > 1 ? bytes.subarray(offset, offset + buffer.integer(BUFFER.size, 8)) : buffer.data(BUFFER.data);
  if (textAt(data, 4, 4) !== 'M001') throw new RangeError('the identifier is wrong');
  const [subgraph] = Table.rootOf(data).tables(METADATA.subgraphs);
  if (!subgraph) return {};

  const optionsOf = (units: Table[], type: number) => units.flatMap((unit) => unit.union(UNIT.options, type) ?? [])[0];
  const units = subgraph.tables(SUBGRAPH.inputs).flatMap((input) => input.tables(TENSOR.units));
  const normalization = optionsOf(units, UNIT.normalization);
  const files = subgraph.tables(SUBGRAPH.outputs).flatMap((output) => output.tables(TENSOR.files));
  const labels = files.find((file) => [FILE.axisLabels, FILE.valueLabels].includes(file.integer(FILE.type, 1)));
  const tokenizer = optionsOf(subgraph.tables(SUBGRAPH.inputUnits), UNIT.bertTokenizer);
  return {
    normalization: normalization && {
      mean: normalization.floats(NORMALIZATION.mean),
      std: normalization.floats(NORMALIZATION.std),
    },
    labels: labels?.text(FILE.name),
    vocabulary: tokenizer?.tables(BERT_TOKENIZER.files)[0]?.text(FILE.name),
  };
}

/** Those of these files that the zip holds. None if there is no zip. */
function unpack(bytes: Uint8Array, names: readonly (string | undefined)[]): Map<string, Uint8Array> {
  const from = Math.max(bytes.length - ZIP_END.bytes - MAX_COMMENT_BYTES, 0);
  const at = textAt(bytes, from, Infinity).lastIndexOf(ZIP_END.signature);
  if (at < 0 || from + at + ZIP_END.bytes > bytes.length) return new Map();
  // Offsets count from the start of the model, or from that of the zip if it was made apart and then appended.
  const field = (offset: number): number => viewOf(bytes).getUint32(from + at + offset, true);
  const start = from + at - field(ZIP_END.directorySize) - field(ZIP_END.directoryOffset);
  if (start < 0) return new Map();
  const filter = ({ name, originalSize }: { name: string; originalSize: number }): boolean => {
    if (!names.includes(name)) return false;
    if (originalSize > MAX_PACKED_BYTES) throw new Error(`${quote(name)} is larger than the limit of 16 MiB`);
    return true;
  };
  return new Map(Object.entries(unzipSync(bytes.subarray(start), { filter })));
}

/** An input of bytes takes the pixels as they are, as in TFLite's own libraries: its scale stands for the normalization. */
function preprocessingOf(model: ModelInfo, normalization: Stated['normalization']): Preprocessing | undefined {
  const guess = normalization && guessPreprocessing(model);
  if (guess?.kind !== 'image') return undefined;
  const takesBytes = model.inputs.some(({ name, type }) => name === guess.input && type === 'uint8');
  return takesBytes ? guess : guessPreprocessing(model, normalization);
}

export async function fromTflite(view: () => Uint8Array, model: ModelInfo, companions: Companions): Promise<Findings> {
  const stated = await companions.attempt("The model's TFLite metadata", () => {
    let found: Stated;
    try {
      found = readMetadata(view());
    } catch (error) {
      throw new Error('it is damaged', { cause: error });
    }
    return { ...found, preprocessing: preprocessingOf(model, found.normalization) };
  });
  const wanted = [stated?.labels, stated?.vocabulary, ...ULTRALYTICS_FILES];
  const files = await companions.attempt("The zip at the model's end", () => unpack(view(), wanted));
  const packed = async <T>(name: string | undefined, parse: (contents: Uint8Array) => T): Promise<T | undefined> => {
    if (name === undefined || !files) return undefined;
    return companions.attempt(`The packed file ${quote(name)}`, () => {
      const contents = files.get(name);
      if (!contents) throw new Error('it is missing from the end of the model');
      return parse(contents);
    });
  };

  for (const name of ULTRALYTICS_FILES.filter((each) => files?.has(each))) {
    const entries = await packed(name, (contents) => parsePackedEntries(decodeText(contents)));
    if (entries && isUltralytics(entries)) return { metadata: entries };
  }
  // Each line is a class, a blank one too.
  const linesOf = (contents: Uint8Array): string[] => decodeText(contents).trimEnd().split(/\r?\n/);
  const vocabulary = tokenPortsOf(model) && stated?.vocabulary;
  return {
    preprocessing: stated?.preprocessing,
    labels: await packed(stated?.labels, (contents) => fitClasses(linesOf(contents), model)),
    metadata: await packed(vocabulary, (contents) => tokenizerEntries(fromVocabulary(contents, {}))),
  };
}
