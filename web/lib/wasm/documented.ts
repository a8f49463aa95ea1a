// Fails the build if C++ reports a field that the public types do not document under that very name.
import type { Comparison, SampleComparison } from '../compare/types.js';
import type { QuantizationReport, QuantizeProgress } from '../quantize/types.js';
import type { TuningReport } from '../tune/types.js';
import type { MemoryUse, Model, PassInfo, Profile, Report, StepProfile, Summary } from '../types/index.js';
import type { StrayKeys } from './contract.js';
import type * as native from './native.js';

type None<Keys extends never> = Keys;

export type Undocumented = [
  None<StrayKeys<native.ModelInfo, Model>>,
  None<StrayKeys<native.MethodSummary, Summary>>,
  None<StrayKeys<native.Pass, PassInfo>>,
  None<StrayKeys<Omit<native.Optimized, 'handle'>, Report>>,
  None<StrayKeys<native.Progress, QuantizeProgress>>,
  None<StrayKeys<native.QuantizationReport, QuantizationReport>>,
  None<StrayKeys<native.ComparisonSampleResult, SampleComparison>>,
  None<StrayKeys<native.ComparisonReport, Comparison>>,
  None<StrayKeys<Omit<native.TunedHere, 'handle'>, TuningReport>>,
  None<StrayKeys<Omit<native.StepProfile, 'isInteger'>, StepProfile>>,
  None<StrayKeys<native.Peak, Profile['peak']>>,
  None<StrayKeys<native.MemoryUse, MemoryUse>>,
];
