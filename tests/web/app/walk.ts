// Takes seeded random steps on the page. After each, the download, the figures and the shown command must agree.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { load } from 'netfold';
import { ensureToolchain } from '../../../tools/setup/toolchain.js';
import { describeWith, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import {
  button,
  card,
  commandOf,
  dropPaths,
  groupOf,
  idle,
  openTab,
  PATIENCE,
  pressAndCancel,
  quantize,
  reload,
  runCommand,
  save,
  sharedPhotos,
  unfold,
  unpackRecipe,
  useChromium,
} from './support.js';

const MODEL = 'mobilenet_v1_025_128_float.tflite';
const FOLDERS = ['first', 'second', 'third'];
const PHOTOS_EACH = 8;

function randomOf(seed: number) {
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const pick = (items) => items[Math.floor(next() * items.length)];
  const shuffled = (items) =>
    items
      .map((item) => [next(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  return { pick, shuffled };
}

/** Each round takes every kind of step once, in a random order. */
export function testWalks(seeds: number[], rounds: number) {
  describeWith(['chromium', 'shared'], 'a random walk over the page', () => {
    const open = useChromium();
    const scratch = scratchFolders();

    async function walk(seed: number) {
      const { pick, shuffled } = randomOf(seed);
      const photos = sharedPhotos(40).slice(0, FOLDERS.length * PHOTOS_EACH);
      const project = scratch({
        [MODEL]: readFileSync(sharedPath('models', MODEL)),
        'labels.txt': readFileSync(sharedPath('photos', 'labels.txt')),
        ...Object.fromEntries(
          photos.map((name, i) => [`${FOLDERS[i % 3]}/${name}`, readFileSync(sharedPath('photos', name))]),
        ),
      });
      const page = await open();
      // It has relaxed SIMD, as the page has. Without that, trials round differently and may keep other layers in float.
      const { node } = await ensureToolchain();

      // What the page should hold, kept apart from it.
      let draft = { folders: ['first'], labels: false, preset: '', observer: 'auto', float: [] as string[] };
      const variants: { recipe: typeof draft; bytes?: Buffer; command?: string; report?: any }[] = [];
      let shown = -1;
      const made = () => (shown = variants.push({ recipe: draft }) - 1);

      async function drop(name: string, changes) {
        await dropPaths(page, [join(project, name)]);
        draft = { ...draft, ...changes };
        await page
          .getByText(changes.labels ? 'labels.txt' : `${draft.folders.length * PHOTOS_EACH} examples`, { exact: true })
          .waitFor();
      }
      async function select(section: string, label: string, name: string, choices: string[]) {
        draft = { ...draft, [name]: pick(choices.filter((choice) => choice !== draft[name])) };
        await unfold(page, section);
        await page.getByLabel(label, { exact: true }).selectOption(draft[name]);
      }
      const steps = {
        'drop photos'() {
          const folder = pick(FOLDERS.slice(1));
          return drop(folder, { folders: [...new Set([...draft.folders, folder])].sort() });
        },
        'drop labels': async () => draft.labels || drop('labels.txt', { labels: true }),
        'edit the preset': () => select('Preprocessing', 'Preset', 'preset', ['', 'inception', 'unit']),
        'edit an option': () => select('Options', 'Activation ranges', 'observer', ['auto', 'min-max', 'percentile']),
        quantize: () => quantize(page).then(made),
        async 'keep a layer'() {
          await openTab(page, 'Layers');
          const keep = button(page, /^Keep in float/).first();
          const layer = (await keep.getAttribute('aria-label'))!.replace('Keep in float: ', '');
          await quantize(page, keep);
          draft = { ...draft, float: [...draft.float.filter((other) => other !== layer), layer] };
          made();
        },
        async cancel() {
          await openTab(page, 'Trade-offs');
          await pressAndCancel(button(page, pick([/^Quantize/, 'Meet this budget'])), page, 'Quantizing');
          await button(page, 'Dismiss').click();
        },
        async 'go back'() {
          const next = pick([...variants.keys()]);
          await openTab(page, 'Trade-offs');
          if (next !== shown) await page.getByRole('radio', { name: `Variant ${next + 1}`, exact: true }).check();
          else if (await button(page, 'Restore its settings').count())
            await button(page, 'Restore its settings').click();
          [shown, draft] = [next, variants[next].recipe];
        },
        reload: () => reload(page),
      };

      /** Examples from several folders are in no one place on the disk, so the page hands them over. */
      const folderFor = async ({ folders }) => (folders.length === 1 ? project : unpackRecipe(page, scratch()));

      async function check() {
        await idle(page);
        const variant = variants[shown];
        const { recipe } = variant;
        const isOutdated = JSON.stringify(recipe) !== JSON.stringify(draft);
        expect(await page.getByText('Out of date').count()).toBe(isOutdated ? 4 : 0);

        const file = await save(button(page, /^Download/), scratch());
        const [bytes, command] = [readFileSync(file), await commandOf(page)];
        if (!variant.bytes) {
          const folder = await folderFor(recipe);
          const { report, output } = runCommand(command, folder, node);
          Object.assign(variant, { bytes, command, report: report.quantization });
          const [ours, theirs] = [await load(file), await load(join(folder, output.path))];
          const outline = (model) => [
            model.labels,
            model.preprocessing,
            model.task,
            model.summary().values.map(({ type, dims }) => [type, dims]),
          ];
          expect(outline(ours)).toEqual(outline(theirs));
          expect(ours.labels !== undefined).toBe(recipe.labels);
          expect(report.quantization.samples).toBe(recipe.folders.length * PHOTOS_EACH);
          expect(
            report.quantization.layers
              .filter(({ reason }) => reason === 'settings')
              .map(({ name }) => name)
              .sort(),
          ).toEqual(recipe.float.toSorted());
          if (recipe.preset) expect(report.quantization.preprocessing.preset).toBe(recipe.preset);
        }
        expect([bytes.equals(variant.bytes!), command]).toEqual([true, variant.command]);

        const { value, layers } = variant.report.verdict;
        expect(await groupOf(page, 'Size').innerText()).toContain(`${Number((bytes.length / 1000).toPrecision(3))} kB`);
        expect(parseFloat(/[\d.]+%/.exec(await groupOf(page, 'Agreement').innerText())![0])).toBeCloseTo(
          value * 100,
          0,
        );
        expect(await card(page, 'Result').innerText()).toContain(`It has ${layers.int8} layers in int8`);
      }

      await dropPaths(page, [join(project, MODEL), join(project, 'first')]);
      await steps.quantize();
      await check();
      expect(variants[0].report.layers.some(({ reason }) => reason === 'budget')).toBe(true);
      const taken: string[] = [];
      for (const name of Array.from({ length: rounds }, () => shuffled(Object.keys(steps))).flat()) {
        taken.push(name);
        await steps[name]();
        await check().catch((error) => {
          throw new Error(`After ${taken.join(', ')}: ${error.message}`, { cause: error });
        });
      }
    }

    test.each(seeds)('from the seed %i', walk, rounds * 3 * PATIENCE);
  });
}
