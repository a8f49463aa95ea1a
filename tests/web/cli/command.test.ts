import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, linkSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { load } from 'netfold';
import { describeWith, distDir, root, runPython } from '../support/environment.js';
import { samplePath, scratchFolders } from '../support/helpers.js';
import { AFFINE_RESULT, affineModel, writeOnnx } from '../support/onnx-writer.js';

const command = join(distDir, 'cli/main.js');
const makeFolder = scratchFolders();
const png = readFileSync(join(root, 'web/app/public/sample/images.png'));
const files = { 'm.onnx': affineModel(), 'x.json': '{"x": {"dims": [1, 2], "data": [1, 2]}}' };

function netfold(cwd, ...args) {
  const result = spawnSync(process.execPath, [command, ...args], { cwd, encoding: 'utf8' });
  return { ...result, json: args.includes('--json') ? JSON.parse(result.stdout) : undefined };
}

test('optimize verifies and writes a model, which inspect, run and bench take', () => {
  const folder = makeFolder(files);
  const { status, stdout } = netfold(folder, 'optimize', 'm.onnx', '-o', 'out/m.nfm', '--shape', 'x=1,2');
  expect([status, stdout]).toEqual([0, expect.stringMatching(/3 nodes.*\nVerified.*\nWrote out\/m.nfm: 1 node/)]);
  expect(readdirSync(join(folder, 'out'))).toEqual(['m.nfm']);
  const { json } = netfold(folder, 'inspect', 'out/m.nfm', '--json');
  expect(json).toMatchObject({ format: 'nfm', inputs: [{ dims: [1, 2] }], totals: { nodes: 1 } });
  expect(netfold(folder, 'run', 'out/m.nfm', 'x.json', '--json').json.outputs.y.data).toEqual(AFFINE_RESULT);
  const bench = netfold(folder, 'bench', 'out/m.nfm', '--runs', '3', '--json').json;
  expect(bench).toMatchObject({ runs: 3, threads: 1, profile: { steps: [{ sources: ['product', 'sum', 'y'] }] } });
});

test('optimize --tune writes a model that gives the same answer', () => {
  const folder = makeFolder(files);
  expect(netfold(folder, 'optimize', 'm.onnx', '-o', 'm.nfm', '--tune').stdout).toMatch(/^Tuned for /m);
  expect(netfold(folder, 'run', 'm.nfm', 'x.json', '--json').json.outputs.y.data).toEqual(AFFINE_RESULT);
});

test('optimize calibrates on a folder, and saves its preprocessing and labels', async () => {
  const labels = [...'abcdefghij'];
  const folder = makeFolder({
    'photos/a/1.png': png,
    'photos/b/2.png': png,
    'photos/bad.jpg': 'x',
    'photos/labels.txt': labels.join('\r\n'),
  });
  const { status, stderr } = netfold(
    folder,
    'optimize',
    samplePath,
    '-o',
    'q.nfm',
    '--calibrate',
    'photos',
    '--no-fallback',
  );
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^Skipped bad.jpg/)]);
  const model = await load(join(folder, 'q.nfm'));
  expect(model).toMatchObject({ labels, preprocessing: { width: 28 } });
  expect(model.summary().totals.weightBytes).toBeLessThan(readFileSync(samplePath).length / 3);
  expect(netfold(folder, 'run', 'q.nfm', 'photos/a/1.png').stdout).toMatch(/class +score +label\n +\d +\S+ +[a-j]\n/);

  const compare = (...flags) => netfold(folder, 'compare', samplePath, 'q.nfm', 'photos', '--json', ...flags);
  expect(compare('--min-db', '10')).toMatchObject({
    status: 0,
    json: { samples: 2, passed: true, accuracy: { samples: 2 } },
  });
  expect(compare('--min-db', '100')).toMatchObject({ status: 1, json: { passed: false } });
});

test('a settings file gives flags, with paths relative to it, and the command line wins', () => {
  const settings = { output: '../a.nfm', shape: { x: [7, 2] }, verify: false, 'print-after': ['all'] };
  const folder = makeFolder({
    ...files,
    'conf/netfold.json': `\ufeff${JSON.stringify(settings)}`,
    'typo.json': '{"skips": []}',
  });
  const { stdout } = netfold(folder, 'optimize', 'm.onnx', '--config', 'conf/netfold.json', '--shape', 'x=5,2');
  expect(stdout).toMatch(/%x: f32\[5,2\]/);
  expect(stdout).not.toMatch(/Verified/);
  expect(existsSync(join(folder, 'a.nfm'))).toBe(true);
  expect(netfold(folder, 'optimize', 'm.onnx', '--config', 'typo.json')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/"skips"/),
  });
});

test.each([
  ['optimize m.onnx', 2, /-o model.nfm/],
  ['optimize m.onnx -o m.bin', 2, /\.nfm or \.onnx/],
  ['optimize m.onnx -o ./m.onnx', 2, /overwrite the input/],
  ['optimize m.onnx -o soft.nfm', 2, /overwrite the input/],
  ['optimize m.onnx -o hard.nfm', 2, /overwrite the input/],
  ['optimize m.onnx -o old.nfm --skip nope', 2, /nope/],
  ['optimize m.onnx -o old.nfm --shape x', 2, /x=1,3,224,224/],
  ['optimize m.onnx -o old.nfm --no-fallback', 2, /does nothing without --calibrate/],
  ['optimize m.onnx -o old.nfm --calibrate gone', 3, /no such file/],
  ['optimize x.json -o old.nfm', 3, /JSON|model/],
  ['optimize m.onnx -o x.json/m.nfm', 3, /could not write/],
  ['optimise', 2, /Did you mean optimize/],
])('"%s" exits with %i, and changes no file', (line, status, message) => {
  const folder = makeFolder({ ...files, 'old.nfm': 'old' });
  symlinkSync('m.onnx', join(folder, 'soft.nfm'));
  linkSync(join(folder, 'm.onnx'), join(folder, 'hard.nfm'));
  const contents = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'hex')]);
  const before = contents();
  expect(netfold(folder, ...line.split(' '))).toMatchObject({
    status,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
  expect(contents()).toEqual(before);
});

test('with --json a failure is JSON too', () => {
  expect(netfold(makeFolder(), 'inspect', 'gone.onnx', '--json')).toMatchObject({
    status: 3,
    json: { error: { code: 'io' } },
  });
});

describe('without room for its output', () => {
  const inShell = (line, cwd) =>
    spawnSync('sh', ['-c', line, process.execPath, command, samplePath], { cwd, encoding: 'utf8' });
  const failure = (cause) => ({ status: 3, stderr: expect.stringMatching(cause) });

  test.each(['inspect "$2" --json', 'inspect "$2" --ir', 'optimize --help'])('%s fails', (line) => {
    const limited = inShell(`ulimit -f 1; "$0" "$1" ${line} > out`, makeFolder());
    expect(limited).toMatchObject(failure(/^error: could not write to standard output: file too large\n$/));
    if (existsSync('/dev/full')) expect(inShell(`"$0" "$1" ${line} > /dev/full`)).toMatchObject(failure(/no space/));
  });

  test('optimize leaves the earlier file', () => {
    const folder = makeFolder({ 'm.nfm': 'old' });
    expect(inShell('ulimit -f 1; "$0" "$1" optimize "$2" -o m.nfm', folder)).toMatchObject(failure(/too large/));
    expect([readdirSync(folder), readFileSync(join(folder, 'm.nfm'), 'utf8')]).toEqual([['m.nfm'], 'old']);
  });
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('%s during a write leaves the earlier file, and no other', (signal) => {
  const interrupt = `
    const fs = require('node:fs/promises');
    fs.rename = () => new Promise(() => (process.kill(process.pid, '${signal}'), setTimeout(() => {}, 60_000)));`;
  const folder = makeFolder({ ...files, 'interrupt.cjs': interrupt, 'out/m.nfm': 'old' });
  const args = ['--require=./interrupt.cjs', command, 'optimize', 'm.onnx', '-o', 'out/m.nfm'];
  expect(spawnSync(process.execPath, args, { cwd: folder }).signal).toBe(signal);
  expect(readdirSync(join(folder, 'out'))).toEqual(['m.nfm']);
  expect(readFileSync(join(folder, 'out/m.nfm'), 'utf8')).toBe('old');
});

test.each([
  ['"9223372036854775807"', 0],
  ['"9223372036854775808"', 3],
  ['9007199254740993', 3],
])('run given the int64 %s in JSON exits with %i', (value, status) => {
  const ports = { inputs: { x: ['int64', [1]] }, outputs: { y: ['int64', [1]] } };
  const model = writeOnnx({ ...ports, nodes: [{ op: 'Identity', inputs: ['x'], output: 'y' }] });
  const folder = makeFolder({ 'm.onnx': model, 'x.json': `{"x": {"dims": [1], "data": [${value}]}}` });
  const result = netfold(folder, 'run', 'm.onnx', 'x.json', '--json');
  expect([result.status, result.json.outputs?.y.data]).toEqual([
    status,
    status === 0 ? [JSON.parse(value)] : undefined,
  ]);
});

test("a model's text never reaches the terminal as control characters", () => {
  const name = 'a\x1b[2J\x07\x9b\r\nforged\u202e';
  const ports = {
    inputs: { [`${name}x`]: ['float32', [name]] },
    outputs: { [name]: ['float32', [name]] },
    metadata: { [name]: name },
  };
  const model = (op) => writeOnnx({ ...ports, nodes: [{ op, inputs: [`${name}x`], output: name }] });
  const folder = makeFolder({ 'm.onnx': model('Relu'), 'bad.onnx': model(name) });
  const lines = [
    'inspect m.onnx --nodes',
    'inspect m.onnx --json',
    'inspect bad.onnx',
    'run m.onnx',
    'bench m.onnx --runs 1',
    'optimize m.onnx -o m.nfm -v --print-after all',
  ];
  for (const line of lines) {
    const { stdout, stderr } = netfold(folder, ...line.split(' '));
    expect(stdout + stderr).toMatch(/forged/);
    expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}|\u202e|^forged/mu);
  }
});

describeWith(['python'], 'with NumPy', () => {
  test('run reads .npy and writes .npz', () => {
    const folder = makeFolder(files);
    runPython('-c', 'import sys, numpy; numpy.save(sys.argv[1], [1.0, 2.0])', join(folder, 'x.npy'));
    expect(netfold(folder, 'run', 'm.onnx', 'x=x.npy', '-o', 'y.npz').status).toBe(0);
    const printed = runPython(
      '-c',
      'import sys, numpy; print(numpy.load(sys.argv[1])["y"].tolist())',
      join(folder, 'y.npz'),
    );
    expect(JSON.parse(printed)).toEqual([AFFINE_RESULT]);
  });
});

describe('serve', () => {
  let server, url;
  beforeAll(async () => {
    server = spawn(process.execPath, [command, 'serve', '--port', '0']);
    const printed = String(await Promise.race([once(server.stdout, 'data'), once(server.stderr, 'data')]));
    expect(printed).toMatch(/^http:/);
    url = new URL(printed);
  });
  afterAll(() => server.kill());

  async function ask(path, options = {}) {
    const [response] = await once(
      request({ host: url.hostname, port: url.port, path, agent: false, ...options }).end(),
      'response',
    );
    return response.resume();
  }

  test('gives the page on loopback, isolated', async () => {
    expect(url.hostname).toBe('127.0.0.1');
    expect((await ask('/?x')).headers).toMatchObject({
      'content-type': 'text/html; charset=utf-8',
      'cross-origin-opener-policy': 'same-origin',
      'cross-origin-embedder-policy': 'require-corp',
    });
  });

  test('gives nothing else', async () => {
    for (const path of ['/../cli/main.js', '/%2e%2e/cli/main.js', '/..%2f..%2fpackage.json', '/assets', '/%', '/%00']) {
      expect([path, (await ask(path)).statusCode]).toEqual([path, 404]);
    }
    expect((await ask('/', { headers: { host: 'other.test' } })).statusCode).toBe(403);
    expect((await ask('/', { method: 'POST' })).statusCode).toBe(405);
  });

  test('says so when the port is taken', () => {
    expect(netfold(root, 'serve', '--port', url.port)).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/in use/),
    });
  });
});
