// Trained models of sound, which quantizing can ruin. The saved file is judged against the float model.
import { load } from 'netfold';
import { describeWith, sharedPath } from '../support/environment.js';

const RATE = 16_000;
const MODES = ['static', 'dynamic', 'int8-weights', 'int4-weights', 'float16'];
const floats = (dims, data) => ({ type: 'float32', dims, data: Float32Array.from(data) });

/** A vowel that swells and glides, over faint hiss. */
function voice(length, pitch) {
  let [phase, seed] = [0, pitch];
  return Array.from({ length }, (_, i) => {
    phase += (2 * Math.PI * pitch * (1 + 0.1 * Math.sin(i / 1500))) / RATE;
    seed = (seed * 16_807) % 2_147_483_647;
    const harmonics = [1, 0.7, 0.9, 0.5, 0.2, 0.1, 0.15, 0.05].map((size, k) => size * Math.sin((k + 1) * phase));
    return 0.08 * (1.1 + Math.sin(i / 900)) * harmonics.reduce((a, b) => a + b) + 0.01 * (seed / 2 ** 31 - 0.5);
  });
}

function spectrum(block) {
  const sum = (wave, bin) => block.reduce((total, x, i) => total + x * wave((2 * Math.PI * bin * i) / 512), 0);
  return Array.from({ length: 257 }, (_, bin) => Math.hypot(sum(Math.cos, bin), sum(Math.sin, bin)));
}

/** Blocks of a sound, each with the state that the float model has come to. */
async function stream(model, pitch, toInput) {
  const [signal, state] = model.inputs;
  const [session, sound, all] = [await model.createSession(), voice(4096, pitch), []];
  let carried = floats(state.dims, new Float32Array(512));
  for (let start = 0; start + 512 <= sound.length; start += 128) {
    all.push({ [signal.name]: floats(signal.dims, toInput(sound.slice(start, start + 512))), [state.name]: carried });
    carried = (await session.run(all.at(-1)))[model.outputs[1].name];
  }
  session.dispose();
  return all;
}

const clips = (pitch, toFeeds) => [1, 1.2, 1.5].map((ratio) => toFeeds(floats([1, 4000], voice(4000, pitch * ratio))));
const length = { type: 'int64', dims: [1], data: BigInt64Array.of(4000n) };
const SAMPLES = {
  asr_nemo128: (_, pitch) => clips(pitch, (waveforms) => ({ waveforms, waveforms_lens: length })),
  dtln_1: (model, pitch) => stream(model, pitch, spectrum),
  dtln_2: (model, pitch) => stream(model, pitch, (block) => block),
  swift_f0: (_, pitch) => clips(pitch, (audio) => ({ audio, fmin: floats([], [50]), fmax: floats([], [2000]) })),
};

async function outputsOf(model, samples) {
  const session = await (await load(await model.save())).createSession();
  const reals = model.outputs.filter(({ type }) => type === 'float32');
  const all = reals.map(() => []);
  for (const feeds of samples) {
    const outputs = await session.run(feeds);
    reals.forEach(({ name }, i) => all[i].push(...outputs[name].data));
  }
  session.dispose();
  return all;
}

async function decibelsKept(model, small, samples) {
  const [expected, actual] = [await outputsOf(model, samples), await outputsOf(small, samples)];
  const energy = (values) => values.reduce((sum, value) => sum + value * value, 0);
  const ratios = expected.map((wanted, i) => energy(wanted) / energy(wanted.map((x, j) => x - actual[i][j])));
  return 10 * Math.log10(Math.min(...ratios));
}

describeWith(['shared'], 'models of sound', () => {
  describe.each(Object.keys(SAMPLES))('%s', (name) => {
    let model, calibration, others;
    beforeAll(async () => {
      model = await (await load(sharedPath('cases/models', `${name}.onnx`))).optimize();
      [calibration, others] = [await SAMPLES[name](model, 120), await SAMPLES[name](model, 170)];
    });

    test.each(MODES)('is not ruined by the mode %s', async (mode) => {
      const small = await model.quantize({ mode, calibration: mode === 'static' ? calibration : undefined });
      expect(small.quantization.budget).toMatchObject({ ruined: false, generated: mode !== 'static' });
      expect(await decibelsKept(model, small, others)).toBeGreaterThan(10);
    });

    test.each([{ fallback: false }, { precision: 'int8' }, { mode: 'int4-weights', fallback: false }])(
      'with %j reports what the file keeps, and stays finite on silence',
      async (options) => {
        const small = await model.quantize({ calibration: calibration.slice(0, 3), ...options });
        const { budget } = small.quantization;
        const kept = await decibelsKept(model, small, calibration.slice(0, 3));
        expect(budget.measured.decibels).toBeCloseTo(kept, 0);
        expect(budget.ruined).toBe(kept < 10);
        expect(budget.met && kept < budget.target.decibels).toBe(false);

        const input = model.inputs[0].name;
        const quiet = [0, 1e-3].map((gain) => {
          const { dims, data } = others[0][input];
          return {
            ...others[0],
            [input]: floats(
              dims,
              data.map((x) => x * gain),
            ),
          };
        });
        expect((await outputsOf(small, quiet)).flat().every(Number.isFinite)).toBe(true);
      },
    );
  });
});
