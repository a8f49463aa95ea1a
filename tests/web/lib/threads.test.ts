import { describeWith, sharedPath } from '../support/environment.js';
import { runScript } from '../support/helpers.js';

describeWith(['shared'], 'a pool of threads', () => {
  // Between them, these have XNNPACK's pooling, resizing, padding, transposing and transposed convolution.
  test.each(['mp_selfie.tflite', 'mp_face_short.tflite', 'shufflenet_v2_qoperator_int8.onnx'])(
    'gives the bytes of one thread in every run, with workers that spin and with ones that slept: %s',
    (name) => {
      const differing = runScript(`
        import { setTimeout as sleep } from 'node:timers/promises';
        import { isDeepStrictEqual } from 'node:util';
        import { generateFeeds, load } from 'netfold';
        const model = await (await load(${JSON.stringify(sharedPath('models', name))})).optimize();
        const feeds = [1, 2].map((seed) => generateFeeds(model, { seed }));
        const alone = await model.createSession();
        const expected = [await alone.run(feeds[0]), await alone.run(feeds[1])];
        const differing = {};
        for (const threads of [2, 5]) {
          const session = await model.createSession({ threads });
          differing[session.threads] = 0;
          for (let run = 0; run < 12; run++) {
            if (run % 3 === 0) await sleep(5);
            if (!isDeepStrictEqual(await session.run(feeds[run % 2]), expected[run % 2])) differing[threads]++;
          }
          session.dispose();
        }
        console.log(JSON.stringify(differing));`);
      expect(differing).toEqual({ 2: 0, 5: 0 });
    },
  );
});
