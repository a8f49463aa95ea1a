import { Camera, FileUp, Mic, SkipForward, Square } from 'lucide-preact';
import { camera } from 'netfold/data';
import type { VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { Answers } from '../answers/answers.js';
import * as format from '../format.js';
import { sayInFull } from '../measures.js';
import { inputKindOf, textOf } from '../media.js';
import { complain } from '../state/notice.js';
import { preprocessing } from '../state/preprocessing.js';
import { isQueued } from '../state/queue.js';
import { changes, draft, examples, variant } from '../state/store.js';
import * as test from '../state/test.js';
import { Note, Section } from '../ui/blocks.js';
import { Button, FileButton, Segmented } from '../ui/controls.js';
import { useOutcome } from '../ui/hooks.js';
import type { Trial } from '../work/tester.worker.js';
import type { Folded, Run } from '../work/types.js';
import { Outdated } from './outdated.js';

const TYPING_MILLISECONDS = 250;
const TESTED = [
  ['result', 'The result'],
  ['draft', 'As now set up'],
] as const;

/** The latest run on the camera's picture, while `on`. Each frame waits for the one before. */
function useLiveRun(trial: () => Promise<Trial>, on: boolean, onEnd: () => void): Run | undefined {
  const [latest, setLatest] = useState<Run>();
  const current = useRef(trial);
  current.current = trial;
  useEffect(() => {
    if (!on) return;
    const controller = new AbortController();
    const { signal } = controller;
    async function film(): Promise<void> {
      for await (const media of camera({ frames: Infinity, interval: 50, signal })) {
        const next = await test.run(await current.current(), { name: 'Live camera', media });
        if (!signal.aborted) setLatest(next);
      }
    }
    void film()
      .catch((error) => signal.aborted || complain('Could not test on the camera', error))
      .then(() => signal.aborted || onEnd());
    return () => {
      controller.abort();
      setLatest(undefined);
    };
  }, [on]);
  return on ? latest : undefined;
}

function TextBox(): VNode {
  const id = useId();
  const { subject, chosenSubject } = test;
  return (
    <div class="field">
      <label for={id}>Text to test</label>
      <textarea
        id={id}
        rows={2}
        placeholder="Type a sentence"
        value={(subject.value && textOf(subject.value)) ?? ''}
        onInput={(event) => (chosenSubject.value = { name: 'Your text', media: { text: event.currentTarget.value } })}
      />
    </div>
  );
}

function lacksNames({ drawing }: Run): boolean {
  if (drawing.kind === 'segment') return drawing.each[0]!.classes[0]!.label === undefined;
  const [first] = drawing.kind === 'classify' || drawing.kind === 'detect' ? drawing.each[0]! : [];
  return first !== undefined && first.label === undefined;
}

function Caption({ run }: { run: Run }): VNode {
  const { subject, score } = run;
  const likeness = score?.measure === 'top-class' || !score?.weight ? undefined : sayInFull(score.measure, score.value);
  return (
    <p class="muted">
      <span>{format.sampleName(subject.name)}</span>
      {likeness && ` · The two answers: ${likeness}`}
      {lacksNames(run) && ' · To see names for the classes, give them under Labels'}
    </p>
  );
}

export function TestCard({ model }: { model: Folded }): VNode {
  const [live, setLive] = useState(false);
  const [tested, setTested] = useState<(typeof TESTED)[number][0]>('result');
  const isOutdated = changes.value.length > 0;
  const small = isOutdated && tested === 'draft' ? undefined : variant.value;
  const subject = test.subject.value;
  const kind = inputKindOf(model.info);
  const trial = (): Promise<Trial> => (small ? test.trialOfVariant(small, examples.value) : test.trialOfDraft());
  const models = small ? small.saved.id : JSON.stringify([model.id, preprocessing.value]);

  async function runStill(signal: AbortSignal): Promise<(Run & { models: string }) | undefined> {
    if (!subject || textOf(subject)?.trim() === '') return undefined;
    if (kind === 'text') await new Promise((resolve) => setTimeout(resolve, TYPING_MILLISECONDS));
    return signal.aborted ? undefined : { ...(await test.run(await trial(), subject)), models };
  }
  const still = useOutcome(runStill, [models, subject, examples.value, small ? undefined : draft.value.labels]);
  const filmed = useLiveRun(trial, live && kind === 'image', () => setLive(false));
  // The last answer stays until the next is there, unless it is another model's.
  const shown = filmed ?? (still.value?.models === models ? still.value : undefined);
  useEffect(() => setLive(false), [subject, model.files[0]?.media]);
  useEffect(() => setTested('result'), [isOutdated]);

  return (
    <Section id="test" title="Test" hint={small ? 'Both models on the same input' : 'Run the model on one input'}>
      <Outdated what="The result was made">
        <Segmented label="What is tested" value={tested} options={TESTED} onChange={setTested} />
      </Outdated>
      {kind === 'text' && <TextBox />}
      <div class="row">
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
        {kind === 'image' && (
          <Button icon={live ? Square : Camera} onClick={() => setLive(!live)}>
            {live ? 'Stop' : 'Go live'}
          </Button>
        )}
        {kind === 'audio' && (
          <Button icon={Mic} disabled={isQueued('examples')} onClick={test.testRecording}>
            Record
          </Button>
        )}
      </div>
      {shown ? (
        <div class="stack may-be-stale" aria-busy={!filmed && still.stale}>
          <Answers run={shown} />
          <Caption run={shown} />
        </div>
      ) : still.problem ? (
        <Note tone="bad">{still.problem}</Note>
      ) : (
        <p class="muted">{subject && still.stale ? 'Running…' : kind !== 'text' && 'Pick a file, or drop one here.'}</p>
      )}
    </Section>
  );
}
