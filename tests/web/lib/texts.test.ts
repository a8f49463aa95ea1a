import { readTexts } from 'netfold/data';
import { expectFailure } from '../support/helpers.js';

const read = (name, contents) => readTexts(new File([Buffer.from(contents)], name));
const TEXTS = ['Good, "warm" café', 'Bad food'];

test.each([
  ['a.txt', '\ufeffGood, "warm" café\r\n\r\n Bad food \r\n'],
  ['no extension', Buffer.from('\ufeffGood, "warm" café\nBad food', 'utf16le')],
  ['a.csv', 'text\n"Good, ""warm"" café"\nBad food'],
  ['a.csv', 'Good, "warm" café\nBad food'],
  ['a.csv', '1,"Good, ""warm"" café"\n2,Bad food'],
  ['a.csv', 'number,utterance\n1,"Good, ""warm"" café"\n2,Bad food'],
  ['a.jsonl', '"Good, \\"warm\\" café"\n"Bad food"'],
  ['a.json', JSON.stringify(TEXTS)],
])('texts read the same from %s with %j', async (name, contents) => {
  expect(await read(name, contents)).toEqual(TEXTS.map((text) => ({ text })));
});

test.each([
  ['a.csv', 'id,label,title,Text\n7,1,A title,"Good, ""warm"" café"\n8,0,Another title,Bad food\n,,,'],
  ['a.csv', 'Reviews of May\n\nreview;sentiment\n"Good, ""warm"" café";1\nBad food;0'],
  ['a.tsv', 'sentence\tlabel\nGood, "warm" café\t1\nBad food\t0'],
  ['a.txt', 'sentence\tlabel\nGood, "warm" café\t1\nBad food\t0'],
  ['no extension', TEXTS.map((text, i) => JSON.stringify({ id: [i], text, label: 1 - i })).join('\n')],
])('texts and labels read the same from %s with %j', async (name, contents) => {
  expect(await read(name, contents)).toEqual(TEXTS.map((text, i) => ({ text, label: String(1 - i) })));
});

test('a quoted text may span lines, and a quotation mark between tabs may be text', async () => {
  expect(await read('a.csv', 'text,label\n"a\r\nb",x')).toEqual([{ text: 'a\nb', label: 'x' }]);
  expect(await read('a.csv', 'text\n"a\nb"\nc')).toEqual([{ text: 'a\nb' }, { text: 'c' }]);
  const texts = await read('a.tsv', 'text\tlabel\n"Open it\tx\n"So" it is\ty');
  expect(texts.map(({ text }) => text)).toEqual(['"Open it', '"So" it is']);
});

test.each(['sentence1,sentence2', 'query,passage', 'text,text_pair'])('%s is a pair', async (header) => {
  expect(await read('a.csv', `${header}\na,b`)).toEqual([{ text: 'a', textPair: 'b' }]);
});

test.each([
  ['a.txt', '\n', /is empty/],
  ['a.csv', 'PK\x03\x04\0\0', /not text/],
  ['a.csv', 'title,summary\nA long title,A short summary', /several columns.*"title", "summary".*name one "text"/],
  ['a.jsonl', '{"review": "a", "comment": "b"}', /several fields.*"review", "comment"/],
  ['a.csv', 'text,class,category\na,b,c', /may be the label/],
  ['a.csv', 'text,label\nGood, warm,1', /row of 3 cells.*double quotes/],
  ['a.csv', 'text,label\n"Good,1', /not a valid table/],
  ['a.csv', 'text,label', /no text/],
  ['a.csv', 'id,label\n1,positive', /no text/],
  ['a.jsonl', '{"text": "a"}\n\n{"text": ', /line 3/],
])('%s with %j is refused', async (name, contents, message) => {
  await expectFailure(read(name, contents), 'invalid-input', message);
});
