import { describeWith } from '../support/environment.js';
import { casesOf, testAgainstPyTorch, untestedMappings } from './suite.js';

const cases = [...(await casesOf('operators')), ...(await casesOf('programs'))];

describeWith(['python'], "PyTorch's operators and programs", () => {
  testAgainstPyTorch(cases);

  // Only an older PyTorch has the prepacked ones, and older.slow.ts checks those.
  test('every mapping has a case', () =>
    expect(untestedMappings(cases).filter((names) => !names.startsWith('prepacked::'))).toEqual([]));
});
