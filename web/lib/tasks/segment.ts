// A class for each pixel.
import { quote } from '../errors.js';
import { aString, oneOf } from '../options.js';
import { isReal } from '../tensor.js';
import type { SegmentTask } from '../types/index.js';
import { aShare, doubtThat, scoresField, type Subject, type TaskDefinition } from './definition.js';
import { failToFit, mayBeProbabilities, outputsToTry, type Values, valuesOf } from './outputs.js';
import { type Grid, gridOf, inputGridOf, type Mapping, type Overlay, overlayOf, viewOf } from './view.js';

/** An output that is coarser or deeper than this is a backbone's features. */
const LEAST_SCALE = 1 / 8.5;
const MOST_CLASSES = 256;
const BACKGROUND = 0;

function taskFor(model: Subject, { port, layout }: Overlay): SegmentTask {
  return { kind: 'segment', output: port.name, layout, ...(isReal(port) && scoresField(model, port.name)) };
}

/** What else the output may be, or undefined if it is plainly a mask. */
function alternativeTo(model: Subject, { port, channels, scale }: Overlay): string | undefined {
  const ending = model.endingOf?.(port.name);
  const isNamed = /mask|seg|alpha/i.test(port.name) || model.labels?.length === Math.max(channels, 2);
  if (!isReal(port) || isNamed || ending?.endsWith('softmax')) return undefined;
  const takesColor = inputGridOf(model)?.channels === 3;
  if (channels === 1)
    return ending === 'sigmoid' && takesColor && (scale ?? 1) === 1 ? undefined : 'depth or a picture';
  return scale === 1 && (takesColor || channels > 3) ? undefined : 'heat maps or features';
}

/** Some exports cast the classes to floats. */
function holdsIndices({ channels }: Grid, { data }: Values, { scores }: SegmentTask): boolean {
  return channels === 1 && scores === undefined && data.every((value) => Number.isInteger(value) && value >= 0);
}

function areProbabilities({ data }: Values, { scores }: SegmentTask): boolean {
  return scores ? scores === 'probabilities' : mayBeProbabilities(data);
}

/** The two rows or columns of the grid between which a pixel of the picture lies, and the second's share. */
interface Between {
  readonly first: number;
  readonly second: number;
  readonly share: number;
}

/** Undefined for a pixel that was cropped off. */
function positionsOf(
  { offset, scale }: Mapping,
  picture: number,
  input: number,
  grid: number,
): (Between | undefined)[] {
  return Array.from({ length: picture }, (_, pixel) => {
    const centre = offset + (pixel + 0.5) * scale;
    if (centre < 0 || centre > input) return undefined;
    const position = Math.min(Math.max((centre * grid) / input - 0.5, 0), grid - 1);
    const first = Math.floor(position);
    return { first, second: Math.min(first + 1, grid - 1), share: position - first };
  });
}

/** Gives the class of a place, from its score in each channel. */
type Decision = (scoreIn: (channel: number) => number) => number;

function decisionFor(values: Values, { channels }: Grid, task: SegmentTask): Decision {
  if (channels === 1) {
    const { threshold = 0.5 } = task;
    const limit = areProbabilities(values, task) ? threshold : Math.log(threshold / (1 - threshold));
    return (scoreIn) => Number(scoreIn(0) > limit);
  }
  return (scoreIn) => {
    let [best, highest] = [0, -Infinity];
    for (let channel = 0; channel < channels; channel++) {
      const score = scoreIn(channel);
      if (score > highest) [best, highest] = [channel, score];
    }
    return best;
  };
}

export const segment: TaskDefinition<'segment'> = {
  fields: {
    output: aString,
    layout: oneOf('nchw', 'nhwc'),
    scores: oneOf('logits', 'probabilities'),
    threshold: aShare,
  },

  recognize(model) {
    // Further outputs of the same shape are those of auxiliary heads.
    const [port, ...others] = model.outputs;
    const overlay = port && overlayOf(model, port);
    if (!overlay || port.dims.length < 3 || /depth|disp/i.test(port.name)) return undefined;
    if (others.some(({ dims }) => String(dims) !== String(port.dims))) return undefined;
    const { scale = 1, channels } = overlay;
    if (scale < LEAST_SCALE || scale > 1.1 || (channels > MOST_CLASSES && !model.labels)) return undefined;
    const alternative = alternativeTo(model, overlay);
    if (alternative === undefined) return taskFor(model, overlay);
    // Depth comes as [batch, height, width].
    if (port.dims.length < 4) return undefined;
    const reason = `The output ${quote(port.name)} was taken for a mask's scores, but may be ${alternative}`;
    return { ...taskFor(model, overlay), doubt: doubtThat(reason) };
  },

  fit(model, given) {
    const overlays = outputsToTry(model, given.output).flatMap((port) => overlayOf(model, port, given.layout) ?? []);
    const needs = 'one picture in, and a class or scores for each of its pixels out';
    return { ...taskFor(model, overlays[0] ?? failToFit(model, 'the task "segment"', needs)), ...given };
  },

  /** Scores are resized bilinearly before the best is taken, and classes by the nearest. */
  decode(run, task) {
    const { input, picture, across, down } = viewOf(run);
    const values = valuesOf(run, task.output);
    const grid = gridOf(values, task.layout);
    const { at } = grid;
    const decide = holdsIndices(grid, values, task) ? undefined : decisionFor(values, grid, task);
    const classes = new Uint16Array(grid.width * grid.height).map((_, pixel) => {
      return decide ? decide((channel) => at(pixel, channel)) : at(pixel, 0);
    });

    const classAt = (x: Between, y: Between): number => {
      const [upper, lower] = [y.first * grid.width, y.second * grid.width];
      if (!decide) return classes[(y.share < 0.5 ? upper : lower) + (x.share < 0.5 ? x.first : x.second)]!;
      const [a, b, c, d] = [upper + x.first, upper + x.second, lower + x.first, lower + x.second];
      // A class that wins at all four corners wins between them.
      if (classes[a] === classes[b] && classes[a] === classes[c] && classes[a] === classes[d]) return classes[a]!;
      const blend = (from: number, to: number, share: number): number => from + (to - from) * share;
      return decide((i) => blend(blend(at(a, i), at(b, i), x.share), blend(at(c, i), at(d, i), x.share), y.share));
    };

    const { width, height } = picture;
    const isWide = grid.channels > 256 || classes.some((index) => index > 255);
    const data = new (isWide ? Uint16Array : Uint8Array)(width * height);
    const columns = positionsOf(across, width, input.width, grid.width);
    positionsOf(down, height, input.height, grid.height).forEach((row, y) => {
      columns.forEach((column, x) => (data[y * width + x] = row && column ? classAt(column, row) : BACKGROUND));
    });
    return { mask: { width, height, data } };
  },

  /** Intersection over union. Pixels that both call background are left out, since they would hide a lost object. */
  score({ mask: expected }, { mask: actual }) {
    if (expected.data.length !== actual.data.length) return { measure: 'mask-overlap', value: 0, weight: 1 };
    let [same, either] = [0, 0];
    expected.data.forEach((index, pixel) => {
      if (index === BACKGROUND && actual.data[pixel] === BACKGROUND) return;
      same += Number(index === actual.data[pixel]);
      either++;
    });
    return { measure: 'mask-overlap', value: either === 0 ? 1 : same / either, weight: either / expected.data.length };
  },
};
