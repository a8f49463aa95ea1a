// The settings of `netfold optimize`, which its flags, its settings file and the page all give.
import type { ImagePreprocessing, PreprocessingChoice, PresetName, QuantizeOptions, Task } from 'netfold';
import type { Modules, Shapes } from './values.js';

export interface FoldSettings {
  skip?: string[];
  keep?: string[];
  shape?: Shapes;
  printBefore?: string[];
  printAfter?: string[];
  verify?: boolean;
  tune?: boolean;
}

export interface TaskSettings {
  task?: Partial<Task>;
}

type Pictures = 'resize' | 'cropFraction' | 'fill' | 'layout' | 'color' | 'mean' | 'std';

export interface DataSettings extends Partial<Pick<ImagePreprocessing, Pictures>> {
  preset?: PresetName;
  size?: { width: number; height: number };
  sampleRate?: number;
  window?: number;
  hop?: number;
}

type Choices =
  'observer' | 'percentile' | 'symmetric' | 'weightObserver' | 'activationBits' | 'rounding' | 'inputs' | 'outputs';
type Switches = 'fallback' | 'equalize' | 'biasCorrection' | 'perChannel';

export interface QuantizeSettings extends Pick<QuantizeOptions, Choices | Switches> {
  samples?: number;
  quantize?: QuantizeOptions['mode'];
  float?: string[];
  module?: Modules;
  minDb?: number;
  minHeadDb?: number;
  minAgreement?: number;
  minScore?: number;
  maxDivergence?: number;
}

export type Settings = FoldSettings & TaskSettings & DataSettings & QuantizeSettings;

/** The settings that name files. The page holds the files themselves instead. */
export interface Paths {
  output?: string;
  calibrate?: string[];
  labels?: string;
  verifyOn?: string[];
  rules?: string[];
  ranges?: string;
  saveRanges?: string;
}

export type SettingsFile = Settings & Paths & { verbose?: boolean; json?: boolean };

export function quantizes(given: { calibrate?: unknown; quantize?: string; ranges?: unknown }): boolean {
  return (given.calibrate ?? given.quantize ?? given.ranges) !== undefined;
}

export function hasBudget({ minDb, minHeadDb, minAgreement, minScore, maxDivergence }: QuantizeSettings): boolean {
  return (minDb ?? minHeadDb ?? minAgreement ?? minScore ?? maxDivergence) !== undefined;
}

export function preprocessingOf(settings: DataSettings): PreprocessingChoice | undefined {
  const {
    preset,
    size,
    resize,
    cropFraction,
    fill,
    layout,
    color,
    mean,
    std,
    sampleRate,
    window: length,
    hop,
  } = settings;
  const choice = { preset, ...size, resize, cropFraction, fill, layout, color, mean, std, sampleRate, length, hop };
  const given = Object.entries(choice).filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

export function quantizeOptionsOf(settings: QuantizeSettings): QuantizeOptions {
  const { quantize: mode, observer, percentile, symmetric, weightObserver, rounding, inputs, outputs } = settings;
  const offOrDefault = (name: Switches): false | undefined => (settings[name] === false ? false : undefined);
  const inFloat = (settings.float ?? []).map((path) => [path, { precision: 'float' }] as const);
  const budget = {
    decibels: settings.minDb,
    headDecibels: settings.minHeadDb,
    agreement: settings.minAgreement,
    score: settings.minScore,
    divergence: settings.maxDivergence,
  };
  return {
    ...{ mode, observer, percentile, symmetric, weightObserver, rounding, inputs, outputs },
    activationBits: settings.activationBits,
    fallback: offOrDefault('fallback'),
    equalize: offOrDefault('equalize'),
    biasCorrection: offOrDefault('biasCorrection'),
    perChannel: offOrDefault('perChannel'),
    modules: { ...settings.module, ...Object.fromEntries(inFloat) },
    budget: hasBudget(settings) ? budget : undefined,
  };
}
