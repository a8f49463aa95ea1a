// The Test step of models that write text.
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { describeWith } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { chatFolder, RECIPE_MODELS, whisperFolder } from '../tasks/models.js';
import {
  appears,
  button,
  card,
  commandOf,
  dropPaths,
  expectAccessible,
  groupOf,
  idle,
  quantize,
  runCommand,
  unfold,
  useChromium,
  verdictOf,
} from './support.js';

const folder = scratchFolders()({
  ...chatFolder('chat'),
  ...chatFolder('layered', { hasLayers: true }),
  'sentences.txt': Array.from({ length: 3000 }, (_, i) => ['the', 'fine', 'cat', 'film'][((i * i) % 7) % 4]).join(' '),
  ...whisperFolder('whisper'),
  'speech.wav': RECIPE_MODELS['speech.wav'],
});

describeWith(['chromium'], 'a model that writes text', () => {
  const open = useChromium();

  test('answers a message, shows a text as it grows, and stops when told', async () => {
    const page = await open();
    await dropPaths(page, [join(folder, 'chat')]);
    await appears(page.getByLabel('Prompt'));
    await idle(page);
    const answer = groupOf(page, 'Answer of Original');
    await page.getByLabel('Prompt').fill('The film?');
    await button(page, 'Generate').click();
    await answer.getByText(/^4 tokens in/).waitFor();
    expect(await answer.innerText()).toContain('the fine cat');
    await expectAccessible(page);

    await page.getByLabel('As a chat message').uncheck();
    await page.getByLabel('Most new tokens').fill('100000');
    await page.getByLabel('Most new tokens').blur();
    // In the page, so that the text cannot end first.
    await card(page, 'Test').evaluate((section) => {
      const observer = new MutationObserver(() => {
        if (!section.querySelector('.written')?.textContent!.includes('film')) return;
        observer.disconnect();
        [...section.querySelectorAll('button')].find(({ textContent }) => textContent === 'Stop')!.click();
      });
      observer.observe(section, { subtree: true, childList: true, characterData: true });
    });
    await button(page, 'Generate').click();
    await answer.getByText('Stopped').waitFor();
    expect(await answer.innerText()).toContain('film');

    await page.getByLabel('Temperature').fill('-1');
    await page.getByLabel('Temperature').blur();
    await button(page, 'Generate').click();
    await card(page, 'Test')
      .getByText(/temperature .* not negative/)
      .waitFor();
  });

  test('is quantized to int4 on a text, with the rounding that was chosen, and still answers', async () => {
    const page = await open();
    await dropPaths(page, [join(folder, 'layered'), join(folder, 'sentences.txt')]);
    await appears(page.getByLabel('Prompt'));
    await unfold(page, 'Options');
    await page.getByLabel('Method').selectOption('int4');
    expect(await page.getByLabel('Activation ranges').isDisabled()).toBe(true);
    await page.getByLabel('Weight rounding').selectOption('nearest');
    await quantize(page);
    await appears(button(page, 'Download int4 .nfm'));
    expect(await verdictOf(page)).toMatch(/next token/);
    await page.getByLabel('Prompt').fill('The film?');
    await button(page, 'Generate').click();
    const answer = card(page, 'Test').getByRole('group', { name: 'Answer of int4' });
    await answer.getByText(/^4 tokens in/).waitFor();
    expect(await answer.innerText()).toContain('the fine cat');
    await expectAccessible(page);
    const command = await commandOf(page);
    expect(command).toMatch(/--quantize int4.*--rounding nearest/s);
    const { layers } = runCommand(command, folder).report.quantization;
    expect(layers.map(({ precision }) => precision)).toContain('int4');
  });

  test('is quantized from its folder on a sound, which both models then transcribe', async () => {
    const page = await open();
    await dropPaths(page, [join(folder, 'whisper'), join(folder, 'speech.wav')]);
    await appears(button(page, 'Transcribe'));
    await quantize(page);
    expect(await verdictOf(page)).toMatch(/100% of the words/);
    await button(page, 'Transcribe').click();
    for (const name of ['Original', 'int8']) {
      const answer = card(page, 'Test').getByRole('group', { name: `Answer of ${name}` });
      await answer.getByText(/^In .* s$/).waitFor();
      expect(await answer.innerText()).toContain('the cat');
    }
    await expectAccessible(page);
    expect(runCommand(await commandOf(page), folder).report.quantization.verdict.measure).toBe('matched-words');
  });
});
