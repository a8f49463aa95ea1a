import { load } from 'netfold';
import { referenceSuite } from './suite.js';

/** Call it while a suite is being described. Gives the paths of the models in references/specimens.py, and loads them. */
export function specimens() {
  const { cases } = referenceSuite('specimens');
  const pathOf = (name) => cases.find((each) => each.name === name).model;
  return { pathOf, open: (name) => load(pathOf(name)) };
}

export const floats = (dims, data) => ({ type: 'float32', dims, data: Float32Array.from(data) });

/** The outputs of one session's runs on these feeds, as plain arrays. */
export async function runsOf(model, ...feeds) {
  const session = await model.createSession();
  const runs = [];
  for (const each of feeds) {
    const outputs = Object.entries(await session.run(each));
    runs.push(Object.fromEntries(outputs.map(([name, { data }]) => [name, Array.from(data, Number)])));
  }
  session.dispose();
  return runs;
}
