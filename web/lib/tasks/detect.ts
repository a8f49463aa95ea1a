// Boxes around objects. What differs between the families is in detectors/.
import { isPixelMaskInput, pictureInputOf } from '../data/guess.js';
import { fail, kindOf, quote } from '../errors.js';
import { aCount, aFunction, isListOf, isSize, oneOf, strings } from '../options.js';
import type { Box, BoxFormat, DetectTask, ModelInfo } from '../types/index.js';
import { intersectionOverUnion, suppress, toPicture } from './boxes.js';
import { aShare, doubtThat, type Run, type TaskDefinition } from './definition.js';
import { deformableDetr, detr, rtDetr } from './detectors/detr.js';
import type { Detector } from './detectors/detector.js';
import { blazeface, ultraface, yunet } from './detectors/faces.js';
import { corners, ssd, ssdAnchors } from './detectors/ssd.js';
import { yolov5, yolov7, yolov8, yolov10, yolox } from './detectors/yolo.js';
import { classScore, failToFit, outputNamed, valuesOf } from './outputs.js';
import { type View, viewOf } from './view.js';

type KnownFormat = Exclude<BoxFormat, 'custom'>;

/** In the order in which they are tried. */
const DETECTORS: Record<KnownFormat, Detector> = {
  yunet,
  detr,
  'deformable-detr': deformableDetr,
  corners,
  ssd,
  blazeface,
  ultraface,
  'ssd-anchors': ssdAnchors,
  yolov5,
  yolox,
  yolov8,
  yolov10,
  yolov7,
  'rt-detr': rtDetr,
};
const FORMATS = Object.keys(DETECTORS) as KnownFormat[];

const CUSTOM = { threshold: 0.25, iou: 0.45 };
const MOST_BOXES = 300;
/** Two boxes of a class that overlap this much are the same object. */
const MATCHING_IOU = 0.5;
/** A score that moves no further than this across the threshold has not lost or found an object. */
const SCORE_MARGIN = 0.1;

const isAnchor = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length === 4 && value.every(Number.isFinite);

function taskFor(model: ModelInfo, format: KnownFormat): DetectTask | undefined {
  const { outputsOf, threshold, iou, classesOf } = DETECTORS[format];
  const ports = outputsOf(model.outputs);
  const classes = ports && classesOf?.(ports, model);
  const outputs = ports?.map(({ name }) => name);
  return outputs && { kind: 'detect', format, outputs, threshold, iou, ...(classes && { classes }) };
}

/** The first format that is sure, or else the first that may fit. */
function recognize(model: ModelInfo): DetectTask | undefined {
  const picture = pictureInputOf(model);
  if (!picture) return undefined;
  const other = model.inputs.find((port) => port !== picture && !port.optional && !isPixelMaskInput(port));
  const guesses = FORMATS.flatMap((format) => {
    const ports = DETECTORS[format].outputsOf(model.outputs);
    const finding = ports && DETECTORS[format].recognize(ports, model);
    if (!finding) return [];
    const task = taskFor(model, format)!;
    if (finding === true && !other) return [task];
    const why = finding === true ? `their meaning may depend on the input ${quote(other!.name)}` : finding;
    return [{ ...task, doubt: doubtThat(`The outputs were read as boxes in the format ${quote(format)}, but ${why}`) }];
  });
  return guesses.find(({ doubt }) => doubt === undefined) ?? guesses[0];
}

function checkDecodable({ format, decode }: DetectTask): void {
  if (format !== 'custom' || decode) return;
  fail(
    'invalid-argument',
    "this detector's boxes are decoded by a function, which a file cannot hold; give it again, as { task: { decode } }",
  );
}

function checkBox(box: unknown, labels: readonly string[] | undefined): Box {
  const { x, y, width, height, score, index, label } = Object(box) as Box;
  if ([x, y, width, height, score].every((value) => typeof value === 'number') && isSize(index)) {
    return { x, y, width, height, ...classScore(index, score, label ?? labels?.[index]) };
  }
  return fail('invalid-argument', 'decode must give boxes of the numbers x, y, width, height, score and a whole index');
}

/** In the input's pixels, before suppression. */
function candidatesOf(run: Run, task: DetectTask, { input }: View, threshold: number): Box[] {
  checkDecodable(task);
  const outputs = task.outputs.map((name) => valuesOf(run, name));
  if (task.format !== 'custom') {
    return DETECTORS[task.format].read(outputs, { task, input, threshold, labels: run.model.labels });
  }
  const boxes: unknown = task.decode!(Object.fromEntries(task.outputs.map((name, i) => [name, outputs[i]!])), input);
  if (!(Symbol.iterator in Object(boxes))) fail('invalid-argument', `decode must give boxes, not ${kindOf(boxes)}`);
  return Array.from(boxes as Iterable<unknown>, (box) => checkBox(box, run.model.labels));
}

/** Pairs each box, best first, with the free one of its class that it overlaps most. Gives the unpaired of both. */
function unmatched(boxes: readonly Box[], others: readonly Box[], margin = Infinity): [Box[], Box[]] {
  const free = new Set(others);
  const left = boxes.filter((box) => {
    let [best, overlap]: [Box | undefined, number] = [undefined, MATCHING_IOU];
    for (const other of free) {
      if (other.index !== box.index || Math.abs(other.score - box.score) > margin) continue;
      const shared = intersectionOverUnion(box, other);
      if (shared >= overlap) [best, overlap] = [other, shared];
    }
    return !best || !free.delete(best);
  });
  return [left, [...free]];
}

export const detect: TaskDefinition<'detect'> = {
  fields: {
    format: oneOf(...FORMATS, 'custom'),
    outputs: strings,
    threshold: aShare,
    iou: aShare,
    classes: aCount,
    anchors: ['an array of [x, y, width, height]', (value) => isListOf(value, isAnchor)],
    decode: aFunction,
  },

  recognize,

  fit(model, given) {
    const outputs = given.outputs?.map((name) => outputNamed(model, name)) ?? model.outputs;
    const subject = { ...model, outputs };
    if (given.format === 'custom') {
      return { kind: 'detect', outputs: outputs.map(({ name }) => name), ...CUSTOM, ...given, format: 'custom' };
    }
    const format = given.format ?? (given.anchors ? 'ssd-anchors' : (recognize(subject)?.format as KnownFormat));
    if (!format) {
      const needs = `a function in decode, or outputs in a known format (${FORMATS.join(', ')})`;
      return failToFit(subject, 'the task "detect"', needs);
    }
    const task = taskFor(subject, format) ?? failToFit(subject, `the format ${quote(format)}`, DETECTORS[format].needs);
    return { ...task, ...given, outputs: task.outputs };
  },

  usualPreprocessing({ format, outputs }, model) {
    const ports = outputs.map((name) => outputNamed(model, name));
    return format === 'custom' ? {} : DETECTORS[format].preprocessing(ports);
  },

  checkDecodable,

  decode(run, task) {
    const view = viewOf(run);
    // Half the threshold bounds it, or a low one would let in every candidate.
    const lowest = Math.max(task.threshold - SCORE_MARGIN, task.threshold / 2);
    const candidates = candidatesOf(run, task, view, lowest).filter(({ score }) => score >= lowest);
    const found = suppress(candidates, task.iou, MOST_BOXES)
      .map((box) => toPicture(box, view))
      .filter(({ width, height }) => width > 0 && height > 0);
    return {
      boxes: found.filter(({ score }) => score >= task.threshold),
      nearMisses: found.filter(({ score }) => score < task.threshold),
    };
  },

  /** F1: the share of both answers' boxes that the other has too. */
  score(expected, actual) {
    const [missing, extra] = unmatched(expected.boxes, actual.boxes);
    const [lost] = unmatched(missing, actual.nearMisses ?? [], SCORE_MARGIN);
    const [gained] = unmatched(extra, expected.nearMisses ?? [], SCORE_MARGIN);
    const wrong = lost.length + gained.length;
    const matched = expected.boxes.length + extra.length - wrong;
    const weight = matched + wrong / 2;
    return { measure: 'matched-boxes', value: weight === 0 ? 1 : matched / weight, weight };
  },
};
