// Fetches third-party source code: from a folder, from Debian's source packages, or from upstream.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { cacheEntry, ensure, sha256 } from '../lib/cache.js';
import { setting, which } from '../lib/paths.js';
import { attempt, capture, progress, ToolError } from '../lib/process.js';

interface Source {
  /** The name of Debian's source package. */
  name: string;
  /** Of Debian's copy of the upstream tarball, which its revisions of the package leave alone. */
  sha256: string;
  hasTopFolder: boolean;
  repository: string;
  revision: string;
}

const DEBIAN_SUITE = 'trixie';
const SOURCES: Source[] = [
  {
    name: 'xnnpack',
    sha256: '90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99',
    hasTopFolder: false,
    repository: 'https://github.com/google/XNNPACK',
    revision: '4ea82e595b36106653175dcb04b2aa532660d0d8',
  },
  {
    name: 'pthreadpool',
    sha256: '4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708',
    hasTopFolder: true,
    repository: 'https://github.com/Maratyszcza/pthreadpool',
    revision: '560c60d342a76076f0557a3946924c6478470044',
  },
  {
    name: 'fxdiv',
    sha256: '7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b',
    hasTopFolder: true,
    repository: 'https://github.com/Maratyszcza/FXdiv',
    revision: 'b408327ac2a15ec3e43352421954f5b1967701d1',
  },
  {
    name: 'protozero',
    sha256: '6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25',
    hasTopFolder: true,
    repository: 'https://github.com/mapbox/protozero',
    revision: 'v1.8.1',
  },
  {
    name: 'googletest',
    sha256: '2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01',
    hasTopFolder: true,
    repository: 'https://github.com/google/googletest',
    revision: 'v1.16.0',
  },
];

/** These are compiled with netfold's own code, since a change to the others compiles all dependencies again. */
const SMALL_SOURCES: Source[] = [
  {
    name: 'xxhash',
    sha256: 'aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80',
    hasTopFolder: true,
    repository: 'https://github.com/Cyan4973/xxHash',
    revision: 'v0.8.3',
  },
  {
    name: 'zlib',
    sha256: '60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb',
    hasTopFolder: true,
    repository: 'https://github.com/madler/zlib',
    revision: 'v1.3.1',
  },
  {
    name: 'yyjson',
    sha256: 'ae6fde69a193e10afab426ef13f113d6903446405f9db9ee98bfb572bd6c961a',
    hasTopFolder: true,
    repository: 'https://github.com/ibireme/yyjson',
    revision: '0.10.0',
  },
];

async function debianMirror(): Promise<string | undefined> {
  if (!which('apt-get')) return undefined;
  const { output } = await attempt('apt-get', ['indextargets', '--no-release-info', '--format', '$(REPO_URI)']);
  return output.split('\n').find((uri) => /\/debian\/?$/.test(uri));
}

/** Uses a source list and state of its own, which leaves the system alone and needs no root. */
async function downloadTarballs(sources: Source[], mirror: string, folder: string): Promise<void> {
  for (const path of ['lists/partial', 'cache', 'parts']) mkdirSync(join(folder, path), { recursive: true });
  // The pinned checksums vouch for the tarballs, so the suite's signing key need not be installed.
  writeFileSync(join(folder, 'sources.list'), `deb-src [trusted=yes] ${mirror} ${DEBIAN_SUITE} main\n`);
  const options = [
    `-oDir::Etc::SourceList=${folder}/sources.list`,
    `-oDir::Etc::SourceParts=${folder}/parts`,
    `-oDir::State::Lists=${folder}/lists`,
    `-oDir::Cache=${folder}/cache`,
  ];
  const packages = sources.map((source) => source.name);
  await capture('apt-get', [...options, 'update']);
  await capture('apt-get', [...options, 'source', '--download-only', '--tar-only', ...packages], { cwd: folder });
}

async function unpack(source: Source, downloads: string, destination: string): Promise<void> {
  const file = readdirSync(downloads).find((name) => name.startsWith(`${source.name}_`) && name.includes('.orig.tar'));
  if (!file || sha256(readFileSync(join(downloads, file))) !== source.sha256) {
    throw new ToolError(`The download of ${source.name} does not have its pinned checksum.`);
  }
  mkdirSync(destination, { recursive: true });
  const strip = `--strip-components=${source.hasTopFolder ? '1' : '0'}`;
  await capture('tar', ['-xf', join(downloads, file), '-C', destination, strip]);
}

async function fromDebian(sources: Source[], mirror: string, folder: string): Promise<void> {
  const downloads = mkdtempSync(join(tmpdir(), 'netfold-sources-'));
  try {
    await downloadTarballs(sources, mirror, downloads);
    for (const source of sources) await unpack(source, downloads, join(folder, source.name));
  } finally {
    rmSync(downloads, { recursive: true, force: true });
  }
}

async function fromUpstream(sources: Source[], folder: string): Promise<void> {
  if (!which('git')) throw new ToolError('Install git, or set NETFOLD_SOURCES to a folder of third-party sources.');
  for (const { name, repository, revision } of sources) {
    progress(`Fetching ${repository}`);
    const cwd = join(folder, name);
    await capture('git', ['init', '--quiet', cwd]);
    await capture('git', ['fetch', '--depth=1', repository, revision], { cwd });
    await capture('git', ['checkout', '--quiet', 'FETCH_HEAD'], { cwd });
  }
}

function fromFolder(sources: Source[], folder: string): string {
  const missing = sources.map(({ name }) => name).filter((name) => !existsSync(join(folder, name)));
  if (missing.length > 0) throw new ToolError(`NETFOLD_SOURCES (${folder}) lacks the folders ${missing.join(', ')}.`);
  return folder;
}

/** A folder with one subfolder for each source. */
export async function ensureSources(sources = SOURCES): Promise<string> {
  const given = setting('NETFOLD_SOURCES');
  if (given && given !== 'upstream') return fromFolder(sources, resolve(given));
  const folder = cacheEntry(
    'sources',
    sources.map((source) => source.sha256),
  );
  return ensure(folder, `Downloading ${sources.map(({ name }) => name).join(', ')}`, async () => {
    const mirror = given ? undefined : await debianMirror();
    await (mirror ? fromDebian(sources, mirror, folder) : fromUpstream(sources, folder));
  });
}

export function ensureSmallSources(): Promise<string> {
  return ensureSources(SMALL_SOURCES);
}
