// "netfold": the optimizer, with all of "netfold/runtime", "netfold/predict" and "netfold/data".
export { compare } from './compare/compare.js';
export type * from './compare/types.js';
export * from './data.js';
export { isNfm } from './is-nfm.js';
export { load } from './load.js';
export { listPasses } from './passes.js';
export { createPredictor, scoreOf } from './predict.js';
export { choosePreprocessing, findPreprocessing } from './preprocessing/find.js';
export type * from './preprocessing/types.js';
export type * from './quantize/types.js';
export { createSession } from './runtime.js';
export { timeInTurns, type Timing, type TimingOptions } from './timing.js';
export type * from './tune/types.js';
export type * from './types/index.js';
export type * from './verdict/types.js';
