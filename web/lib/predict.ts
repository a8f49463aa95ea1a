// "netfold/predict": answers from a .nfm file, without the optimizer.
export { type ErrorCode, NetfoldError } from './errors.js';
export { createPredictor } from './predictor.js';
export { scoreOf } from './tasks/index.js';
export type { Progress, Resource, Source, TaskOptions } from './types/common.js';
export type * from './types/data.js';
export type * from './types/predictor.js';
export type * from './types/session.js';
export type * from './types/task.js';
export type * from './types/tensor.js';
