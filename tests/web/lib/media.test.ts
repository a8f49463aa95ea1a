import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeImage, openSamples, preprocess } from 'netfold/data';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { describeWith, distDir, launchChromium, runPython } from '../support/environment.js';
import { collect, expectFailure, largestDifference, modelInfo, scratchFolders } from '../support/helpers.js';

describeWith(['python'], 'files that Python wrote', () => {
  const folder = scratchFolders()();
  const path = (...parts) => join(folder, ...parts);
  const pictureModel = modelInfo({ x: ['uint8', [1, 56, 56, 3]] });
  const cropped = { preprocessing: { cropFraction: 0.875 } };
  const soundModel = modelInfo({ x: ['float32', [1, 8000]] });
  beforeAll(() => runPython('tests/web/support/media.py', folder));

  test("every kind of picture becomes what Pillow and torchvision's recipe make of it", async () => {
    const names = readdirSync(path('pictures'));
    expect(names).toHaveLength(22);
    for (const name of names) {
      const { x } = await preprocess(pictureModel, path('pictures', name), cropped);
      // Pillow rounds between its two passes. CMYK goes through another JPEG decoder.
      const limit = name === 'cmyk.jpg' ? 3 : 1;
      const difference = largestDifference(x.data, readFileSync(path('expected', name)));
      expect({ name, difference: Math.max(difference, limit) }).toEqual({ name, difference: limit });
    }
  });

  test.each(['plain.jpg', 'plain.png', 'plain.webp', 'plain.bmp'])(
    'half of %s is refused, and the whole is then read',
    async (name) => {
      const bytes = readFileSync(path('pictures', name));
      await expectFailure(decodeImage(bytes.subarray(0, bytes.length / 2)), 'invalid-input', /could not be decoded/);
      expect(await decodeImage(bytes)).toMatchObject({ width: 140, height: 90 });
    },
  );

  test.each([8, 16, 24, 32])('a %i-bit stereo WAV is mixed down and resampled', async (bits) => {
    const { x } = await preprocess(soundModel, path('sounds', `${bits}-bit.wav`));
    const tone = Array.from({ length: 8000 }, (_, i) => 0.25 * Math.sin((2 * Math.PI * 440 * i) / 16_000));
    expect(largestDifference(x.data.slice(64, -64), tone.slice(64, -64))).toBeLessThan(bits === 8 ? 1 / 128 : 1e-4);
  });

  test.each(['f2', 'f8', 'big-endian', 'i8', 'u1', 'fortran'])('%s.npy gives a sample for each row', async (name) => {
    const samples = await collect(
      await openSamples(modelInfo({ x: ['float32', [1, 2, 3]] }), path('arrays', `${name}.npy`)),
    );
    expect(samples.map(({ feeds }) => feeds.x.dims)).toEqual(Array(4).fill([1, 2, 3]));
    expect(samples.flatMap(({ feeds }) => [...feeds.x.data])).toEqual([...Array(24).keys()]);
  });

  test('a batch stays whole for preprocess, and is cut up for calibration', async () => {
    const model = modelInfo({ x: ['float32', ['batch', 2, 3]] });
    expect((await preprocess(model, path('arrays', 'f8.npy'))).x.dims).toEqual([4, 2, 3]);
    const samples = await collect(await openSamples(model, path('arrays', 'labelled.npz')));
    expect(samples.map(({ label }) => label)).toEqual([2, 0, 1, 2]);
  });

  test('an .npz feeds several inputs, and keeps 64-bit integers exact', async () => {
    const model = modelInfo({ ids: ['int64', [1, 'tokens']], mask: ['bool', [1, 'tokens']] });
    const [first, second] = await collect(await openSamples(model, path('arrays', 'two.npz')));
    expect([...first.feeds.ids.data]).toEqual([2n ** 60n + 1n, 2n]);
    expect([...second.feeds.mask.data]).toEqual([1, 0]);
  });

  test('arrays that do not fit are refused', async () => {
    const fit = (port, name) => preprocess(modelInfo({ x: port }), path('arrays', name));
    await expectFailure(fit(['float32', [1, 5]], 'f8.npy'), 'invalid-input', /\[1,5\], not \[4,2,3\]/);
    await expectFailure(fit(['bool', [4, 2, 3]], 'f8.npy'), 'invalid-input', /cannot hold 2/);
    await expectFailure(fit(['float32', [1]], 'objects.npy'), 'invalid-input', /objects/);
  });

  test('a file with any one byte changed, or cut short anywhere, is read or refused in words', async () => {
    const models = { 'arrays/fortran.npy': [1, 2, 3], 'arrays/labelled.npz': [1, 2, 3], 'sounds/8-bit.wav': [1, 4000] };
    for (const [name, dims] of Object.entries(models)) {
      const whole = new Uint8Array(readFileSync(path(name))).subarray(0, 700);
      // With no size stated, the start of a sound is a whole one.
      if (name.endsWith('.wav')) whole.fill(0, 40, 44);
      for (let i = 0; i < whole.length; i++) {
        for (const bytes of [whole.subarray(0, i), whole.with(i, whole[i] ^ (1 << (i % 8)))]) {
          const outcome = await preprocess(modelInfo({ x: ['float32', dims] }), bytes).then(
            () => 'read',
            (error) => error.name,
          );
          expect(outcome).toMatch(/^(read|NetfoldError)$/);
        }
      }
    }
  });

  describeWith(['chromium'], 'in Chromium', () => {
    let browser, server, page;
    beforeAll(async () => {
      server = await serveStatic(new Map(Object.entries({ dist: distDir, media: folder })));
      browser = await launchChromium([
        '--use-fake-device-for-media-stream',
        '--use-fake-ui-for-media-stream',
        '--autoplay-policy=no-user-gesture-required',
      ]);
      page = await browser.newPage();
      await page.goto(server.url);
    });
    afterAll(async () => {
      await browser?.close();
      server?.close();
    });
    const inPage = (body, values = {}) =>
      page.evaluate(`(async () => {
        const netfold = await import('/dist/lib/data.js');
        const { ${Object.keys(values)} } = ${JSON.stringify(values)};
        ${body}
      })()`);

    test('files give the tensors that they give in Node', async () => {
      const cases = [
        ...readdirSync(path('pictures')).map((name) => [`pictures/${name}`, pictureModel, cropped]),
        ['sounds/16-bit.wav', soundModel, {}],
        ['arrays/labelled.npz', modelInfo({ x: ['float32', [1, 2, 3]] }), {}],
      ];
      for (const [name, model, options] of cases) {
        const there = await inPage('return [...(await netfold.preprocess(model, `/media/${name}`, options)).x.data]', {
          name,
          model,
          options,
        });
        // A canvas rounds colours under alpha, and Node decodes CMYK with another library.
        const limit = /cmyk/.test(name) ? 3 : /alpha/.test(name) ? 1 : 0;
        const difference = largestDifference(there, (await preprocess(model, path(name), options)).x.data);
        expect({ name, difference: Math.max(difference, limit) }).toEqual({ name, difference: limit });
      }
    });

    test('an image, a bitmap, a canvas, its pixels and a folder handle give what the file gives', async () => {
      const tensors = await inPage(
        `const blob = await (await fetch('/media/pictures/plain.png')).blob();
        const image = Object.assign(new Image(), { src: '/media/pictures/plain.png' });
        const bitmap = await createImageBitmap(blob);
        const canvas = Object.assign(document.createElement('canvas'), { width: 140, height: 90 });
        canvas.getContext('2d').drawImage(bitmap, 0, 0);
        const top = await (await navigator.storage.getDirectory()).getDirectoryHandle('photos', { create: true });
        const inner = await top.getDirectoryHandle('dog', { create: true });
        await blob.stream().pipeTo(await (await inner.getFileHandle('a.png', { create: true })).createWritable());
        const data = [blob, image, bitmap, canvas, canvas.getContext('2d').getImageData(0, 0, 140, 90), top];
        const samples = await Array.fromAsync(await netfold.openSamples(model, data, { labels: ['cat', 'dog', 'hen'] }));
        return samples.map(({ feeds, name, label }) => ({ same: feeds.x.data.join() === samples[0].feeds.x.data.join(), name, label }));`,
        { model: pictureModel },
      );
      expect(tensors).toEqual([...Array(5).fill({ same: true }), { same: true, name: 'photos/dog/a.png', label: 1 }]);
    });

    test('the camera and the microphone give samples, and are closed afterwards, also by a cancel', async () => {
      const result = await inPage(
        `const tracks = [];
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = (what) => open(what).then((stream) => (tracks.push(...stream.getTracks()), stream));
        const count = async (model, data) => (await Array.fromAsync(await netfold.openSamples(model, data))).length;
        const frames = await count(pictureModel, netfold.camera({ frames: 3, interval: 10 }));
        const windows = await count(soundModel, netfold.microphone({ seconds: 1 }));
        const endless = netfold.camera({ frames: Infinity, signal: AbortSignal.timeout(300) });
        const cancelled = await count(pictureModel, endless).catch((error) => error.code);
        await new Promise((resolve) => setTimeout(resolve, 200));
        return { frames, windows, cancelled, open: tracks.filter((track) => track.readyState !== 'ended').length };`,
        { pictureModel, soundModel },
      );
      expect(result).toEqual({ frames: 3, windows: 2, cancelled: 'cancelled', open: 0 });
    });

    test('a recording gives frames to a model that sees, and sound to one that listens', async () => {
      const result = await inPage(
        `const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 320, height: 240 }, audio: true });
        const recorder = new MediaRecorder(stream);
        recorder.onstart = () => setTimeout(() => recorder.stop(), 1000);
        recorder.start();
        const { data } = await new Promise((resolve) => (recorder.ondataavailable = resolve));
        stream.getTracks().forEach((track) => track.stop());
        const frames = await Array.fromAsync(netfold.videoFrames(data, { frames: 3 }));
        const distinct = new Set(frames.map((frame) => frame.data.join())).size;
        return { width: frames[0].width, moves: distinct > 1, dims: (await netfold.preprocess(soundModel, data)).x.dims };`,
        { soundModel },
      );
      expect(result).toEqual({ width: 320, moves: true, dims: [1, 8000] });
    });
  });
});
