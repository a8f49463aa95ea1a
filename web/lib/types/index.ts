export type * from './common.js';
export type * from './data.js';
export type * from './model.js';
export type * from './report.js';
export type * from './session.js';
export type * from './summary.js';
export type * from './task.js';
export type * from './tensor.js';
