import type { TaskOptions } from '../types/common.js';
import type { DataOptions, ImagePreprocessing, PresetName } from '../types/data.js';

/** Sizes, a resize or a layout in `preprocessing` hold for every candidate. `limit` is 32 by default. */
export interface FindPreprocessingOptions extends DataOptions, TaskOptions {}

/**
 * What a score measures:
 * - `accuracy`: on labelled pictures, the mean of a classifier's accuracy and its probability for the true class.
 * - `information`: the entropy of a classifier's mean prediction, less the mean entropy of its predictions.
 * - `confidence`: how sure a detector or a segmenter is of what it finds both in a picture and in its mirror image.
 * - `likeness`: the PSNR between a picture and what the model makes of it.
 * - `batch-norms`: how well the first layers' statistics fit those that the model stored in training.
 * - `none`: nothing tells the candidates apart. Every score is 0.
 */
export type Evidence = 'accuracy' | 'information' | 'confidence' | 'likeness' | 'batch-norms' | 'none';

export interface RankedPreprocessing {
  /** Absent for one that is no preset, such as the model's own. */
  readonly preset?: PresetName;
  readonly preprocessing: ImagePreprocessing;
  /** Higher is better. */
  readonly score: number;
  readonly evidence: Evidence;
  /** `tied`: the samples cannot tell it from the best. `ruinous`: it is far behind. */
  readonly standing: 'best' | 'tied' | 'worse' | 'ruinous';
}

/** The preprocessing that was used, and how far the samples bear it out. */
export interface PreprocessingReport extends Pick<RankedPreprocessing, 'preset' | 'preprocessing' | 'standing'> {
  /** `given` by the user or the model's files, `guessed` from its ports, or `found` to be clearly better than that. */
  readonly origin: 'given' | 'guessed' | 'found';
  /** `clear`: it beats all others. `tie`: it beats some. `none`: the samples tell nothing, or speak against it. */
  readonly certainty: 'clear' | 'tie' | 'none';
  /** All of this, in sentences. */
  readonly message: string;
  /** How many pictures the candidates were run on. */
  readonly samples: number;
  /** Best first. */
  readonly ranked: readonly RankedPreprocessing[];
}
