// Which candidate wins depends on the machine, so these hold whichever does.
import { compare, generateFeeds, load } from 'netfold';
import { fashionPictures } from '../support/fashion.js';
import { expectFailure, samplePath } from '../support/helpers.js';

let model;
beforeAll(async () => {
  model = await load(samplePath);
});

test('a tuned file gives the same answers, on the kernels that the report names', async () => {
  const tuned = await model.tune();
  const feeds = generateFeeds(model);
  const loaded = await load(await tuned.save());
  expect((await compare(model, loaded, [feeds], { layers: false })).decibels).toBeGreaterThan(90);

  const { steps } = await (await loaded.createSession()).profile(feeds, { runs: 1 });
  const { kernels, instructions } = tuned.report.tuning;
  expect(instructions).toMatch(/^(simd|relaxed)/);
  // A transpose into the kernel's layout has the layer's name too.
  const stepOf = ({ name, op }) => steps.find((step) => step.sources[0] === name && step.op.startsWith(op));
  const used = kernels.map((change) => stepOf(change).kernel);
  expect(used).toEqual(kernels.map(({ to }) => to));
});

test('with calibration it quantizes too, within the budget', async () => {
  const { pictures } = await fashionPictures();
  const steps = new Set();
  const tuned = await model.tune({
    calibration: pictures.slice(0, 50),
    preprocessing: 'unit',
    budget: { decibels: 30 },
    onProgress: ({ step }) => steps.add(step),
  });
  expect(steps).toContain('tune');
  expect(tuned.quantization.budget.met).toBe(true);
  expect((await tuned.save()).length * 3).toBeLessThan((await model.save()).length);
  expect((await compare(model, tuned, pictures.slice(50, 110), { layers: false })).decibels).toBeGreaterThan(28);
});

test('can be cancelled, and refuses wrong options and feeds', async () => {
  const controller = new AbortController();
  const onProgress = ({ step }) => step === 'tune' && controller.abort();
  await expectFailure(model.tune({ signal: controller.signal, onProgress }), 'cancelled');
  await expectFailure(model.tune({ shape: {} }), 'invalid-argument', /tune has no option "shape"/);
  await expectFailure(model.tune({ timeOn: {} }), 'invalid-input');
});

test("a step's share of the peak follows from its time and its arithmetic", async () => {
  const session = await (await model.optimize()).createSession();
  const { steps, peak } = await session.profile(generateFeeds(session));
  const conv = steps.find(({ op }) => op.startsWith('Conv'));
  expect(Math.min(peak.float, peak.int8)).toBeGreaterThan(0);
  expect(conv.shareOfPeak).toBeCloseTo(conv.multiplyAdds / conv.milliseconds / peak.float);
});
