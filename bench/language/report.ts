import { markdownTable, median } from '../report.js';
import type { Name, Results, Work } from './measure.js';

const PEERS: Name[] = ['wllama, Q4_0', 'wllama, Q8_0'];

/** Markdown tables of medians and their ratios. */
export function report({ rates, weightBytes }: Results, fileBytes: number): string {
  const rateOf = (name: Name, work: Work): number =>
    median(rates.find((rate) => rate.name === name && rate.work === work)?.tokensPerSecond ?? []);
  const overPeers = (work: Work): number =>
    rateOf('netfold', work) / Math.max(...PEERS.map((peer) => rateOf(peer, work)));
  const overOneThread = (work: Work): number => rateOf('netfold, two threads', work) / rateOf('netfold', work);
  const works: Work[] = [0, 'prompt', 32, 1024];
  const speeds = [...new Set(rates.map(({ name }) => name))].map((name) => [
    name,
    ...works.map((work) => rateOf(name, work)).map((rate) => (Number.isNaN(rate) ? '' : rate.toFixed(1))),
  ]);
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  const ratios: [string, number][] = [
    ['Decoding, over the faster wllama', overPeers(0)],
    ['A 64-token prompt, over the faster wllama', overPeers('prompt')],
    ['Decoding after 1,024 tokens, over decoding after 32', rateOf('netfold', 1024) / rateOf('netfold', 32)],
    ['Decoding on two threads, over one', overOneThread(0)],
    ['A 64-token prompt on two threads, over one', overOneThread('prompt')],
    [
      `Weights in a session (${megabytes(weightBytes)} MB), over the file (${megabytes(fileBytes)} MB)`,
      weightBytes / fileBytes,
    ],
  ];
  return [
    markdownTable(['Tokens a second', 'Decoding', '64-token prompt', 'After 32', 'After 1,024'], speeds),
    markdownTable(
      ['netfold', 'Ratio'],
      ratios.map(([title, ratio]) => [title, ratio.toFixed(2)]),
    ),
  ].join('\n\n');
}
