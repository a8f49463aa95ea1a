// The Test step of a model that writes text, which takes long enough to be watched and stopped.
import { FileUp, Mic, Play, SkipForward, Square } from 'lucide-preact';
import type { Media } from 'netfold';
import { takesMessages } from 'netfold/data';
import type { VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { Written } from '../answers/texts.js';
import * as format from '../format.js';
import { inputKindOf, textOf } from '../media.js';
import { messageOf } from '../state/notice.js';
import { isQueued } from '../state/queue.js';
import { variant } from '../state/store.js';
import * as test from '../state/test.js';
import { Note, Section } from '../ui/blocks.js';
import { Button, Checkbox, FileButton, Numbers } from '../ui/controls.js';
import { useObjectUrl } from '../ui/hooks.js';
import { writer } from '../work/remotes.js';
import type { Folded } from '../work/types.js';
import type { Assignment, Writing } from '../work/writer.worker.js';
import { Outdated } from './outdated.js';

const MAX_TOKENS = 64;

interface Attempt {
  readonly names: readonly string[];
  readonly writings: readonly Writing[];
  readonly state: 'running' | 'ended' | 'stopped';
  readonly problem?: string;
}

/** Starting again, and leaving the step, stop what is being written. */
function useWriting() {
  const [attempt, setAttempt] = useState<Attempt>();
  const running = useRef<AbortController>(undefined);
  const update = (changes: Partial<Attempt>): void => setAttempt((last) => last && { ...last, ...changes });

  function stop(): void {
    running.current?.abort();
    update({ state: 'stopped' });
  }

  async function start(input: Media, options: Assignment['options']): Promise<void> {
    running.current?.abort();
    const { signal } = (running.current = new AbortController());
    const small = variant.value;
    const { contenders } = await (small ? test.trialOfVariant(small) : test.trialOfDraft());
    if (signal.aborted) return;
    setAttempt({ names: contenders.map(({ name }) => name), writings: [], state: 'running' });
    try {
      const report = ({ partial }: { partial?: unknown }): void => update({ writings: partial as Writing[] });
      update({
        writings: await writer.call('write', { contenders, input, options }, { signal, report }),
        state: 'ended',
      });
    } catch (error) {
      if (!signal.aborted) update({ problem: messageOf(error), state: 'ended' });
    }
  }

  function clear(): void {
    running.current?.abort();
    setAttempt(undefined);
  }
  useEffect(() => () => (clear(), writer.close()), []);
  return { attempt, start, stop, clear };
}

function paceOf({ tokens, seconds }: Writing): string | undefined {
  if (seconds === undefined) return undefined;
  const time = `${format.number(seconds)} s`;
  return tokens === undefined ? `In ${time}` : `${format.plural(tokens, 'token')} in ${time}`;
}

function Writings({ attempt: { names, writings, state, problem } }: { attempt: Attempt }): VNode {
  if (problem) return <Note tone="bad">{problem}</Note>;
  return (
    <div class="side-by-side" aria-busy={state === 'running'}>
      {names.map((name, i) => {
        const writing = writings[i] ?? { text: '' };
        return (
          <div key={name} class="stack" role="group" aria-label={`Answer of ${name}`}>
            <h3>{name}</h3>
            <Written text={writing.text} isEnded={state !== 'running' || writing.seconds !== undefined} />
            <small>{paceOf(writing) ?? (state === 'stopped' && 'Stopped')}</small>
          </div>
        );
      })}
    </div>
  );
}

function PromptBox({ text }: { text: string }): VNode {
  const id = useId();
  const change = (typed: string): void =>
    void (test.chosenSubject.value = { name: 'Your text', media: { text: typed } });
  return (
    <div class="field">
      <label for={id}>Prompt</label>
      <textarea id={id} rows={3} value={text} onInput={(event) => change(event.currentTarget.value)} />
    </div>
  );
}

function Heard({ name, file }: { name: string; file: File }): VNode {
  const url = useObjectUrl(file);
  return <audio controls src={url} aria-label={name} />;
}

export function WritingCard({ model }: { model: Folded }): VNode {
  const { info } = model;
  const [kind, generates] = [inputKindOf(info), info.task.kind === 'generate'];
  const [isChat, setChat] = useState(true);
  const [options, setOptions] = useState({ maxTokens: MAX_TOKENS, temperature: 0 });
  const { attempt, start, stop, clear } = useWriting();
  const subject = test.subject.value;
  const text = subject && textOf(subject);
  const small = variant.value;
  useEffect(clear, [model.id, small?.saved.id, kind === 'text' ? undefined : subject]);

  function begin(): void {
    const chats = text !== undefined && isChat && takesMessages(info);
    const input = chats ? { messages: [{ role: 'user', content: text }] } : subject!.media;
    // Both models draw alike, so that their texts part only where the models differ.
    void start(input, generates ? { ...options, seed: Math.floor(Math.random() * 2 ** 32) } : {});
  }

  return (
    <Section id="test" title="Test" hint={small ? 'Both models on the same input' : 'Run the model on one input'}>
      <Outdated what="The result was made" />
      {kind === 'text' && <PromptBox text={text ?? ''} />}
      {generates && (
        <div class="row bottom">
          <Numbers
            label="Most new tokens"
            value={[options.maxTokens]}
            onChange={([maxTokens = NaN]) => setOptions({ ...options, maxTokens })}
          />
          <Numbers
            label="Temperature"
            value={[options.temperature]}
            onChange={([temperature = NaN]) => setOptions({ ...options, temperature })}
          />
          {takesMessages(info) && <Checkbox label="As a chat message" value={isChat} onChange={setChat} />}
        </div>
      )}
      <div class="row">
        {attempt?.state === 'running' ? (
          <Button icon={Square} onClick={stop}>
            Stop
          </Button>
        ) : (
          <Button icon={Play} disabled={!subject} onClick={begin}>
            {generates ? 'Generate' : 'Transcribe'}
          </Button>
        )}
        {kind !== 'text' && (
          <FileButton icon={FileUp} onFiles={([media]) => test.testFile({ name: media.name, media })}>
            Test a file
          </FileButton>
        )}
        {test.subjects.value.length > 1 && (
          <Button icon={SkipForward} onClick={test.testNextExample}>
            Next example
          </Button>
        )}
        {kind === 'audio' && (
          <Button icon={Mic} disabled={isQueued('examples')} onClick={test.testRecording}>
            Record
          </Button>
        )}
      </div>
      {kind === 'audio' && subject?.media instanceof File && <Heard name={subject.name} file={subject.media} />}
      {kind !== 'text' && (
        <p class="muted">{subject ? format.sampleName(subject.name) : 'Pick a file, or drop one here.'}</p>
      )}
      {attempt && <Writings attempt={attempt} />}
    </Section>
  );
}
