import { readLabels } from 'netfold/data';
import { expectFailure } from '../support/helpers.js';

const read = (contents) => readLabels(new Uint8Array(Buffer.from(contents)));

test.each([
  ['lines', 'cat\nsea lion\ncafé\n'],
  ['a mark, CRLF and blank lines', '\ufeffcat\r\n\r\nsea lion \r\ncafé\r\n\r\n'],
  ['CR alone', 'cat\rsea lion\rcafé'],
  ['UTF-16', Buffer.from('\ufeffcat\nsea lion\ncafé', 'utf16le')],
  ['Windows-1252', Buffer.from('cat\nsea lion\ncafé', 'latin1')],
  ['a header', 'Label\ncat\nsea lion\ncafé'],
  ['quotes before a space', '"cat" ,0\n"sea lion" ,1\n"café" ,2'],
  ['quotes', '"cat"\n"sea lion"\n"café"'],
  ['numbers', '0 cat\n1 sea lion\n2 café'],
  ['numbers and colons, out of order', '2: café\n0: cat\n1: sea lion'],
  ['semicolons below a title', 'Classes of the model\n\nid;name\n0;cat\n1;sea lion\n2;café'],
  ['the number last', 'name\tindex\ncat\t0\nsea lion\t1\ncafé\t2'],
  ['a further column', 'index,mid,display_name\n0,/m/1,cat\n1,/m/2,"sea lion"\n2,/m/3,café'],
  ['a JSON list', '["cat", "sea lion", "café"]'],
  ['JSON below a comment, in a fence', '```json\n// Classes\n["cat", "sea lion", "café"]\n```'],
  ['a JSON config', '{"id2label": {"0": "cat", "1": "sea lion", "2": "café"}}'],
  ['JSON by name', '{"sea lion": 1, "cat": 0, "café": 2}'],
])('classes read the same with %s', async (_, contents) => {
  expect(await read(contents)).toEqual({ kind: 'classes', classes: ['cat', 'sea lion', 'café'] });
});

test.each([
  ['commas', 'a 1.jpg,cat\nb/c.PNG,sea lion'],
  ['spaces', 'a 1.jpg cat\nb/c.PNG sea lion'],
  ['a header, and the class first', 'class;file\ncat;a 1.jpg\nsea lion;b\\c.PNG'],
  ['further columns', 'id,filename,width,label\n1,a 1.jpg,10,cat\n2,./b/c.PNG,10,sea lion'],
  ['JSON', '{"a 1.jpg": "cat", "b/c.PNG": "sea lion"}'],
])('files and their classes read the same with %s', async (_, contents) => {
  expect(await read(contents)).toEqual({ kind: 'files', files: { 'a 1.jpg': 'cat', 'b/c.PNG': 'sea lion' } });
});

test("Windows-1252's own characters are kept", async () => {
  expect((await read(Buffer.from('cat\x92s eye\n5 \x80 note', 'latin1'))).classes).toEqual(['cat’s eye', '5 € note']);
});

test('quotes may have spaces around them, and be part of a name', async () => {
  const { classes } = await read('0, "tench, Tinca" \n1,"Big" cat\n2,12" pizza\n3,"a ""b"" c"');
  expect(classes).toEqual(['tench, Tinca', '"Big" cat', '12" pizza', 'a "b" c']);
});

test('a name may hold commas and numbers', async () => {
  expect((await read('tench, Tinca tinca\ngoldfish, Carassius auratus')).classes[0]).toBe('tench, Tinca tinca');
  expect((await read('digit 0\ndigit 1')).classes).toEqual(['digit 0', 'digit 1']);
  expect((await read('7\n3')).classes).toEqual(['7', '3']);
});

test.each([
  ['\n\n', /empty/],
  ['0,cat\n0,dog', /class 0 two names/],
  ['a.jpg,cat\na.jpg,dog', /two classes/],
  ['a.jpg,cat,3\nb.jpg,dog,4', /several columns/],
  ['id,name\n0,cat\nx,dog', /header "id,name"/],
  ['file\na 1.jpg\nb.jpg', /not their classes/],
  ['0,"cat\nand more"', /does not end/],
  ['["cat", ', /not valid JSON/],
  ['PK\x03\x04\0\0', /not text/],
])('%j is refused', async (contents, message) => {
  await expectFailure(read(contents), 'invalid-input', message);
});
