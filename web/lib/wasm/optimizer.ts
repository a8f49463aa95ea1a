// The optimizer module: what src/bindings/optimizer exports.
import type { CompareModule } from '../compare/native.js';
import type { NativeInfo } from '../info.js';
import type { QuantizeModule } from '../quantize/native.js';
import type { EncodedFeeds } from '../tensor.js';
import type { TuneModule } from '../tune/native.js';
import type { OptimizeOptions, PassInfo, Report, Summary } from '../types/index.js';
import { bestSimd, type Build, instantiate } from './build.js';
import { type Handle, type ModelHandle, type Outcome, type ProgressCallback, sharedEngine } from './engine.js';

export type FileHandle = Handle & { readonly kind?: 'file' };

type NativeOptimizeOptions = Pick<OptimizeOptions, 'skip' | 'keep' | 'rules' | 'printBefore' | 'printAfter'> & {
  shapes: [input: string, shape: readonly number[]][];
  verify: boolean;
  verifyInputs: EncodedFeeds[];
};

export interface OptimizerModule extends QuantizeModule, CompareModule, TuneModule {
  readonly HEAPU8: Uint8Array;
  copyFile(bytes: Uint8Array): Outcome<FileHandle>;
  externalDataOf(file: FileHandle): Outcome<string[]>;
  load(file: FileHandle, externalData: [location: string, file: FileHandle][]): Outcome<ModelHandle>;
  infoOf(model: ModelHandle): Outcome<NativeInfo & { passes: string[]; warnings: string[] }>;
  withMetadata(model: ModelHandle, entries: [key: string, value: string][]): Outcome<ModelHandle>;
  summaryOf(model: ModelHandle, method: string): Outcome<Summary>;
  toText(model: ModelHandle, maxElements: number): Outcome<string>;
  saveNfm(model: ModelHandle): Outcome<Uint8Array<ArrayBuffer>>;
  saveOnnx(model: ModelHandle, method: string): Outcome<Uint8Array<ArrayBuffer>>;
  listPasses(): Outcome<PassInfo[]>;
  optimize(
    model: ModelHandle,
    options: NativeOptimizeOptions,
    progress: ProgressCallback,
  ): Outcome<{ handle: ModelHandle; report: Report }>;
}

const BUILDS = {
  simd: {
    wasm: () => new URL('../../wasm/optimizer-simd.wasm', import.meta.url),
    glue: () => import('../../wasm/optimizer-simd.js'),
  },
  relaxed: {
    wasm: () => new URL('../../wasm/optimizer-relaxed.wasm', import.meta.url),
    glue: () => import('../../wasm/optimizer-relaxed.js'),
  },
} satisfies Record<string, Build>;

/** The instance in which all models live. */
export const optimizerEngine = sharedEngine(() => instantiate<OptimizerModule>(BUILDS[bestSimd()]));
