// The flag of each setting: how it is typed, and which values it takes.
import { presets, QUANTIZE_CHOICES as CHOICES } from 'netfold/data';
import type { DataSettings, FoldSettings, QuantizeSettings, SettingsFile, TaskSettings } from './settings.js';
import { bits, count, each, list, moduleSettings, number, numbers, shape, share, size, task } from './values.js';

export interface Flag {
  /** As `--help` shows it. One without a value in angle brackets is a switch. */
  readonly usage: string;
  readonly help: string;
  /** Reads one value. A flag that may be repeated adds it to the earlier ones. */
  readonly read?: (text: string, earlier?: never) => unknown;
  readonly choices?: readonly string[];
}

const flag = (usage: string, help: string, read?: Flag['read']): Flag => ({ usage, help, read });
const choice = (usage: string, help: string, choices: readonly string[]): Flag => ({ usage, help, choices });

export const FOLD_FLAGS: Record<keyof FoldSettings | 'output' | 'rules' | 'verifyOn', Flag> = {
  output: flag('-o, --output <file>', 'the .nfm or .onnx file to write'),
  skip: flag('--skip <passes>', 'passes to leave out; "netfold passes" lists them', list),
  keep: flag('--keep <names>', 'values, initializers and methods that must stay', list),
  shape: flag('--shape <name=sizes>', 'pin an input, as in x=1,3,224,224; may be repeated', shape),
  rules: flag('--rules <file>', 'rewrite rules of your own; may be repeated', each),
  printBefore: flag('--print-before <passes>', 'print the IR before these passes, or "all"', list),
  printAfter: flag('--print-after <passes>', 'print the IR after these passes or quantizing steps, or "all"', list),
  verify: flag('--no-verify', 'do not run the model before and after'),
  verifyOn: flag('--verify-on <path>', 'verify on a few samples from a folder or a file, not on noise', each),
  tune: flag('--tune', 'time the kernels and precisions of each layer on this device, and keep the fastest'),
};

export const TASK_FLAGS: Record<keyof TaskSettings, Flag> = {
  task: flag('--task <kind>', 'what the model does, or a field such as threshold=0.5, or JSON; may be repeated', task),
};

export const PRINT_FLAGS: Record<'verbose' | 'json', Flag> = {
  verbose: flag('-v, --verbose', 'tell what each pass did and declined to do'),
  json: flag('--json', 'print the report as JSON'),
};

export const QUANTIZE_FLAGS: Record<keyof QuantizeSettings | 'calibrate' | 'saveRanges' | 'ranges', Flag> = {
  calibrate: flag('--calibrate <path>', 'quantize, calibrating on a folder or a file; may be repeated', each),
  samples: flag('--samples <n>', 'use only so many of its files, evenly spread', count),
  quantize: choice('--quantize <mode>', 'auto chooses one; only static needs data', CHOICES.mode),
  minScore: flag('--min-score <value>', "budget: in the task's measure, such as 0.95 of the boxes", number),
  minDb: flag('--min-db <decibels>', "budget: the worst output's signal-to-noise ratio", number),
  minHeadDb: flag('--min-head-db <decibels>', 'budget: the same before any softmax or box decoding', number),
  minAgreement: flag('--min-agreement <share>', "budget: how often the top class is the float model's", share),
  maxDivergence: flag('--max-divergence <nats>', "budget: how far a language model's odds may stray", number),
  fallback: flag('--no-fallback', 'quantize every layer that can be, however sensitive'),
  float: flag('--float <module>', 'leave a layer or a module in float; may be repeated', each),
  module: flag(
    '--module <module=setting>',
    "a module's precision, or its settings as JSON; may be repeated",
    moduleSettings,
  ),
  observer: choice('--observer <kind>', 'how ranges are chosen', CHOICES.observer),
  percentile: flag('--percentile <percent>', 'what the percentile observer keeps in range', number),
  symmetric: flag('--symmetric', 'centre the ranges of activations on zero'),
  weightObserver: choice('--weight-observer <kind>', 'how the ranges of weights are chosen', CHOICES.weightObserver),
  perChannel: flag('--no-per-channel', "one scale for all of a layer's weights"),
  activationBits: flag('--activation-bits <bits>', '7 is faster and 8 closer; left out, the budget decides', bits),
  equalize: flag('--no-equalize', 'leave out cross-layer equalization'),
  biasCorrection: flag('--no-bias-correction', 'leave out bias correction'),
  rounding: choice('--rounding <kind>', 'compensated is closer, and the default for static and int4', CHOICES.rounding),
  inputs: choice('--inputs <type>', 'what the quantized model takes', CHOICES.inputs),
  outputs: choice('--outputs <type>', 'what it gives', CHOICES.outputs),
  saveRanges: flag('--save-ranges <file>', 'save the calibration'),
  ranges: flag('--ranges <file>', 'quantize to int8 with a saved calibration'),
};

export const DATA_FLAGS: Record<keyof DataSettings | 'labels', Flag> = {
  preset: choice('--preset <name>', "a model family's preprocessing", Object.keys(presets)),
  size: flag('--size <WxH>', 'the size of pictures, where the model leaves it open', size),
  resize: choice('--resize <how>', 'how a picture gets that size', ['crop', 'stretch', 'letterbox', 'pad']),
  cropFraction: flag('--crop-fraction <share>', 'the share of the picture that a crop keeps', number),
  fill: flag('--fill <value>', 'the pixel value of padding', number),
  layout: choice('--layout <order>', 'the order of axes', ['nchw', 'nhwc']),
  color: choice('--color <order>', 'the channels', ['rgb', 'bgr', 'gray']),
  mean: flag('--mean <a,b,c>', 'taken from pixels of 0 to 255', numbers),
  std: flag('--std <a,b,c>', 'what they are then divided by', numbers),
  sampleRate: flag('--sample-rate <hertz>', 'the rate of sound', count),
  window: flag('--window <samples>', 'the length of sound, where the model leaves it open', count),
  hop: flag('--hop <samples>', 'the new samples in each window of sound, where windows overlap', count),
  labels: flag('--labels <file>', 'a list of the classes, or a table of files and their classes'),
};

export const FLAGS: Record<keyof SettingsFile, Flag> = {
  ...FOLD_FLAGS,
  ...TASK_FLAGS,
  ...QUANTIZE_FLAGS,
  ...DATA_FLAGS,
  ...PRINT_FLAGS,
};

export const SETTING_NAMES = Object.keys(FLAGS) as (keyof SettingsFile)[];

export const longName = ({ usage }: Flag): string => /--[\w-]+/.exec(usage)![0];
export const isSwitch = ({ usage }: Flag): boolean => !usage.includes('<');
export const isPath = ({ usage }: Flag): boolean => /<(file|path)>/.test(usage);

/** Whether the value is what leaving the flag out gives. */
export function isDefault(flag: Flag, value: unknown): boolean {
  if (value === undefined) return true;
  if (isSwitch(flag)) return value === longName(flag).startsWith('--no-');
  return typeof value === 'object' && Object.keys(value!).length === 0;
}
