// Quantizes the subject of the first argument statically, on as many photos as the second says, and prints what that
// cost as JSON. It is a process of its own, so that the peak memory is its own.
import { load } from 'netfold';
import { ToolError } from '../../tools/lib/process.js';
import { ALL, Photos } from './photos.js';
import { PRETRAINED } from './subjects.js';

export interface Cost {
  quantizeSeconds: number;
  /** Of one run of the float model. */
  runSeconds: number;
  peakMegabytes: number;
}

async function cpuSecondsOf(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

const [name = '', count] = [process.argv[2], Number(process.argv[3])];
const subject = PRETRAINED[name];
if (!subject) throw new ToolError(`Choose from ${Object.keys(PRETRAINED).join(', ')}.`);
const photos = await Photos.open(subject.recipe);
const model = await (await load(await subject.path())).optimize();
const input = model.inputs[0]?.name ?? '';
const indices = Array.from({ length: count }, (_, i) => Math.floor((i * ALL.length) / count));
const quantizeSeconds = await cpuSecondsOf(() => model.quantize({ calibration: photos.feeds(input, indices) }));
const peakMegabytes = process.resourceUsage().maxRSS / 1024;

const session = await model.createSession();
const feeds = { [input]: photos.tensor(0) };
const run = async (times: number): Promise<void> => {
  for (let i = 0; i < times; i++) await session.run(feeds);
};
await run(10);
const runs = Math.min(count, 100);
const cost: Cost = { quantizeSeconds, runSeconds: (await cpuSecondsOf(() => run(runs))) / runs, peakMegabytes };
console.log(JSON.stringify(cost));
