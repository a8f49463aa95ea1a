// npm run test:large. The first run downloads the model.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createPredictor, load } from 'netfold';
import { referenceFolder } from '../onnx/suite.js';
import { describeWith, root } from '../support/environment.js';

describeWith(['python'], "the hub's MiniLM folder", () => {
  const folder = referenceFolder(join(root, 'tests/web/companions/minilm'));
  const { texts, vectors } = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));

  async function worstCosineOf(model) {
    const predictor = await createPredictor(await model.save());
    const cosines = [];
    for (const [i, text] of texts.entries()) {
      const { vector } = await predictor.predict({ text });
      cosines.push(vector.reduce((sum, value, j) => sum + value * vectors[i][j], 0));
    }
    predictor.dispose();
    return Math.min(...cosines);
  }

  test("gives sentence-transformers' vectors", async () => {
    expect(await worstCosineOf(await load(join(folder, 'model')))).toBeGreaterThan(0.99999);
  });

  test.each([undefined, 'auto'])('keeps them to a cosine of 0.999 in the mode %s', async (mode) => {
    const model = await load(join(folder, 'model'));
    const small = await model.quantize({ calibration: join(folder, 'sentences.txt'), mode });
    expect(small.quantization.verdict).toMatchObject({ grade: 'good', measure: 'cosine' });
    expect((await small.save()).length).toBeLessThan(model.files[0].bytes / 3);
    expect(await worstCosineOf(small)).toBeGreaterThan(0.999);
  });
});
