import { load } from 'netfold';
import { ensureOlderTorch } from '../../../tools/setup/older-torch.js';
import { casesOf, testAgainstPyTorch, untestedMappings } from './suite.js';

const cases = await casesOf('older', [], await ensureOlderTorch());

testAgainstPyTorch(cases);

test('every prepacked operator has a case', () =>
  expect(untestedMappings(cases).filter((names) => names.startsWith('prepacked::'))).toEqual([]));

test.each(cases.filter(({ mobile }) => mobile))(
  '$name is left with no more than optimize_for_mobile leaves',
  async (each) => {
    using model = await load(each.model);
    using optimized = await model.optimize();
    const { nodes } = optimized.summary();
    const among = (...ops) => nodes.filter(({ op }) => ops.includes(op));
    const layers = among('Conv', 'ConvTranspose', 'Linear', 'MatMul');
    const ours = {
      batchNorms: among('BatchNormalization').length,
      clamps: among('Relu', 'Clip').length,
      unpacked: layers.filter(({ prepacked }) => !prepacked).length,
      packed: layers.filter(({ prepacked }) => prepacked).length,
    };
    process.stdout.write(`${each.name}: ${JSON.stringify({ netfold: ours, optimize_for_mobile: each.mobile })}\n`);
    for (const kind of ['batchNorms', 'clamps', 'unpacked']) expect(ours[kind]).toBeLessThanOrEqual(each.mobile[kind]);
  },
);
