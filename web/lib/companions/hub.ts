// What the files of a model from the Hugging Face hub say of it.
import { pictureInputOf } from '../data/guess.js';
import { guessPreprocessing } from '../data/preprocessing.js';
import { quote } from '../errors.js';
import { isListOf, isRecord, isSize, isString } from '../options.js';
import { hasDecoder, writesText } from '../tasks/methods.js';
import { chooseTask, classCountOf } from '../tasks/table.js';
import { tokenPortsOf } from '../text/ports.js';
import type { ImagePreprocessing, Model, Pooling, Task, TaskChoice } from '../types/index.js';
import { type Companions, type Findings, type Json, parseJson, parseObject } from './companions.js';
import { parseWhisperExtractor, readGeneration } from './generation.js';
import { fitSize, fromImageProcessor, fromTimm } from './image-processor.js';
import { readTokenizer } from './tokenizer.js';

const CONFIG_KEYS = ['model_type', 'architectures', 'id2label', 'pretrained_cfg'];
const WIDTH_KEYS = ['hidden_size', 'hidden_sizes', 'dim', 'd_model', 'projection_dim'];
const HEADS = [
  [/For(Sequence|Image|Audio)Classification/, 'classify'],
  [/ForCausalLM|LMHeadModel/, 'generate'],
  [/ForObjectDetection/, 'detect'],
  [/ForSemanticSegmentation/, 'segment'],
  [/ForImageSuperResolution/, 'image'],
  [/(?<!Head)Model(WithProjection)?$/, 'embed'],
] as const;
/** By the names in sentence-transformers' settings. Dividing by the root of the length gives the mean's direction. */
const POOLINGS = new Map<string, Pooling>([
  ['mean', 'mean'],
  ['mean_sqrt_len', 'mean'],
  ['cls', 'cls'],
  ['max', 'max'],
  ['lasttoken', 'last'],
]);

/** Many programs have a config.json, so one without these keys is not the model's. */
export function parseConfig(bytes: Uint8Array): Json | undefined {
  const json = parseJson(bytes);
  return isRecord(json) && CONFIG_KEYS.some((key) => key in json) ? json : undefined;
}

/** Undefined where they are only Transformers' placeholders. */
function labelsOf(config: Json): string[] | undefined {
  const map = config.id2label ?? config.label_names;
  if (map === undefined || map === null) return undefined;
  const entries = Object.entries(map);
  const isEntry = ([key, name]: [string, unknown]): boolean => /^\d{1,6}$/.test(key) && isString(name);
  if (typeof map !== 'object' || !entries.every(isEntry)) throw new Error('its id2label does not map numbers to names');
  if (entries.every(([, name]) => /^LABEL_\d+$/.test(name as string))) return undefined;
  const labels: string[] = [];
  for (const [key, name] of entries) labels[Number(key)] = name as string;
  return Array.from(labels, (name) => name ?? '');
}

/** A head of one's own may have been put on a model whose config names none. */
function givesFeatures(config: Json, model: Model): boolean {
  const widths = WIDTH_KEYS.map((key) => [config[key]].flat().at(-1));
  const isAsWide = model.outputs[0]?.dims.slice(1).some((size) => widths.includes(size)) ?? false;
  return isAsWide && (tokenPortsOf(model) ?? pictureInputOf(model)) !== undefined;
}

/** An export may have left the head out, and the outputs then have the say. */
function taskOfConfig(config: Json, model: Model): Task | undefined {
  const architecture = isListOf(config.architectures, isString) ? (config.architectures[0] ?? '') : '';
  const kind = HEADS.find(([head]) => head.test(architecture))?.[1];
  if (hasDecoder(model.task) || (kind === 'generate' && !tokenPortsOf(model))) return undefined;
  if (!kind || model.task.kind === 'embed' || (kind === 'embed' && !givesFeatures(config, model))) return undefined;
  const isMultiLabel = kind === 'classify' && config.problem_type === 'multi_label_classification';
  const choice = (isMultiLabel ? { kind, multiLabel: true } : { kind }) as TaskChoice;
  return chooseTask(model, model.task, choice);
}

function fromConfig(config: Json, model: Model): { task?: Task; labels?: string[] } {
  const task = taskOfConfig(config, model);
  const settled = { ...model, task: task ?? model.task };
  const labels = settled.task.kind === 'embed' || writesText(settled.task) ? undefined : labelsOf(config);
  const count = classCountOf(settled);
  if (labels && count !== undefined && labels.length !== count) {
    throw new Error(`it names ${labels.length} classes, but the model scores ${count}`);
  }
  return { task, labels };
}

/** From 1_Pooling/config.json, which has a flag for each mode or, in later versions, a name. */
function parsePooling(bytes: Uint8Array): Pooling | undefined {
  const json = parseObject(bytes);
  const flags = Object.keys(json).filter((key) => key.startsWith('pooling_mode_') && json[key] === true);
  const modes = [json.pooling_mode ?? flags]
    .flat()
    .map((mode: unknown) => String(mode).replace(/^pooling_mode_|_tokens?$/g, ''));
  if (modes.length === 0) return undefined;
  const pooling = modes.length === 1 ? POOLINGS.get(modes[0]!) : undefined;
  if (pooling) return pooling;
  throw new Error(`netfold does not pool by ${modes.map(quote).join(' and ')}`);
}

/** An output that is one vector has been through all of sentence-transformers' modules already. */
async function withPooling(task: Task, companions: Companions): Promise<Task | undefined> {
  if (task.kind !== 'embed' || task.pooling === undefined) return undefined;
  const modules = (await companions.read('modules.json', (bytes) => [parseJson(bytes)].flat().filter(isRecord))) ?? [];
  const typeOf = ({ type }: Json): string => String(type).split('.').at(-1)!;
  const folder = modules.find((each) => typeOf(each) === 'Pooling')?.path;
  const path = `${isString(folder) && /^\w+$/.test(folder) ? folder : '1_Pooling'}/config.json`;
  const pooling = await companions.read(path, parsePooling);
  const missing = modules.map(typeOf).find((type) => !['Transformer', 'Pooling', 'Normalize'].includes(type));
  if (missing !== undefined) {
    companions.warnings.push(
      `The file "modules.json" lists a ${quote(missing)} module that the graph lacks, so the vectors differ from ` +
        'those of sentence-transformers. Export the model with the output sentence_embedding.',
    );
  }
  return pooling && { kind: 'embed', output: task.output, pooling };
}

/** Whisper's encoder takes one shape alone, which its exports leave open. */
export async function encoderShapesOf(companions: Companions): Promise<Record<string, number[]>> {
  const config = await companions.read('config.json', parseConfig);
  const { model_type: type, num_mel_bins: bands, max_source_positions: positions } = config ?? {};
  return type === 'whisper' && isSize(bands) && isSize(positions) ? { input_features: [1, bands, 2 * positions] } : {};
}

export async function fromHub(model: Model, companions: Companions): Promise<Findings> {
  const config = await companions.read('config.json', parseConfig);
  const stated =
    config &&
    (await companions.attempt('What "config.json" says of the task and the labels', () => fromConfig(config, model)));
  const settle = (settings: Partial<ImagePreprocessing>) => guessPreprocessing(model, fitSize(settings, model));
  const timm = config?.pretrained_cfg;
  let preprocessing: Findings['preprocessing'];
  if (pictureInputOf(model)) {
    preprocessing = await companions.read('preprocessor_config.json', (bytes) =>
      settle(fromImageProcessor(parseObject(bytes))),
    );
    if (isRecord(timm))
      preprocessing ??= await companions.attempt('The pretrained_cfg in "config.json"', () => settle(fromTimm(timm)));
  }
  const features = model.inputs.find(({ name }) => name === 'input_features');
  if (features) {
    preprocessing ??= await companions.read('preprocessor_config.json', (bytes) => {
      const settings = parseWhisperExtractor(bytes);
      return settings && guessPreprocessing(model, { ...settings, input: features.name });
    });
  }
  const task = stated?.task ?? model.task;
  const generation = await readGeneration(companions, task, config);
  const hasTokens = tokenPortsOf(model) !== undefined || writesText(task);
  return {
    labels: stated?.labels,
    preprocessing,
    task: (await withPooling(task, companions)) ?? generation.task ?? stated?.task,
    metadata: { ...generation.metadata, ...(hasTokens && (await readTokenizer(companions, config))) },
  };
}
