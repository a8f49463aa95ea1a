// Runs inside the engine under test, so it is plain JavaScript, and takes and gives only JSON. Bytes are base64.
const ARRAYS = { float32: Float32Array, int8: Int8Array, uint8: Uint8Array, int32: Int32Array, int64: BigInt64Array };

const bytesOf = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const textOf = ({ buffer }) => btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(''));
const mapData = (tensors, map) =>
  Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, { ...tensor, data: map(tensor) }]));

async function convert({ load }, { model, steps }, feeds) {
  if (steps === 'run') return bytesOf(model);
  const loaded = await load(bytesOf(model));
  return (await (steps === 'quantize' ? loaded.quantize({ calibration: feeds }) : loaded.optimize())).save();
}

async function runCase(netfold, each) {
  const feeds = each.inputs.map((inputs) =>
    mapData(inputs, ({ type, data }) => new (ARRAYS[type] ?? Uint8Array)(bytesOf(data).buffer)),
  );
  const session = await netfold.createSession(await convert(netfold, each, feeds), { threads: each.threads });
  const outputs = [];
  for (const inputs of feeds) outputs.push(mapData(await session.run(inputs), ({ data }) => textOf(data)));
  session.dispose();
  return { build: session.build, outputs };
}

export async function runCases(netfold, cases) {
  const results = [];
  for (const each of cases) results.push(await runCase(netfold, each).catch((error) => ({ error: String(error) })));
  return results;
}
