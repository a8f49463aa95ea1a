// Holds a predictor's answers to those that Python decoded.
import { expect, test } from '@jest/globals';
import { load } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { largestDifference } from '../support/helpers.js';

// Pillow's resized pixels differ from netfold's by up to one level, which moves a trained model's answer a little.
const PIXELS = 0.5;
const SCORE = 0.01;

function expectBoxes(actual, expected) {
  const isClose = (a, b) =>
    a.index === b.index &&
    Math.abs(a.score - b.score) < SCORE &&
    ['x', 'y', 'width', 'height'].every((key) => Math.abs(a[key] - b[key]) < PIXELS);
  expect(expected.length).toBeGreaterThan(0);
  expect(expected.filter((box) => !actual.some((other) => isClose(box, other)))).toEqual([]);
  expect(actual).toHaveLength(expected.length);
  expect(actual).toEqual([...actual].sort((a, b) => b.score - a.score));
}

/** The difference at each element. */
function differences(actual, { width, height, data }) {
  const expected = Buffer.from(data, 'base64');
  expect([actual.width, actual.height, actual.data.length]).toEqual([width, height, expected.length]);
  expect(new Set(expected).size).toBeGreaterThan(1);
  return Array.from(expected, (value, i) => Math.abs(value - actual.data[i]));
}

const mean = (values) => values.reduce((sum, value) => sum + Number(value), 0) / values.length;

export function testAnswersMatch(cases, timeout = undefined) {
  const check = async (title) => {
    const { model: path, picture, preprocessing, given, task, ...expected } = cases[title];
    const model = await (await load(path)).describe({ task: given }).optimize();
    expect(model.task).toMatchObject(task);
    const predictor = await createPredictor(await model.save(), { preprocessing: preprocessing ?? undefined });
    const { boxes, classes, mask, pixels } = await predictor.predict(picture);
    predictor.dispose();
    if (task.kind === 'detect') expectBoxes(boxes, expected.boxes);
    else if (task.kind === 'segment') expect(mean(differences(mask, expected.mask).map(Boolean))).toBeLessThan(0.001);
    else if (task.kind === 'image') expect(mean(differences(pixels, expected.pixels))).toBeLessThan(1);
    else {
      const inOrder = [...classes].sort((a, b) => a.index - b.index).map(({ score }) => score);
      expect(largestDifference(inOrder, expected.probabilities)).toBeLessThan(SCORE);
      expect(classes[0].index).toBe(expected.probabilities.indexOf(Math.max(...expected.probabilities)));
    }
  };
  test.each(Object.keys(cases))('%s', check, timeout);
}
