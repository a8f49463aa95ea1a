import { Download } from 'lucide-preact';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { GATHERED, orderOf, placeOf, type Recipe } from '../recipe.js';
import { floatRecipe, preprocessing } from '../state/preprocessing.js';
import { type Variant, variant, variants } from '../state/store.js';
import { download, type FileNames, fileNames, isOneGraph, makeAndDownload } from '../take/files.js';
import { archiveOf, commandOf, settingsTextOf } from '../take/recipe-files.js';
import { moduleSnippet, pageSnippet } from '../take/snippet.js';
import { Section } from '../ui/blocks.js';
import { Code } from '../ui/code.js';
import { Button } from '../ui/controls.js';
import { Tabs } from '../ui/tabs.js';
import { workshop } from '../work/remotes.js';
import { Outdated } from './outdated.js';

/** On a phone, a long name breaks at its dots. */
function FileRow({ name, about, onSave }: { name: string; about: string; onSave: (name: string) => void }): VNode {
  return (
    <li>
      <div>
        <strong>{name.split(/(?=\.)/).map((part) => [<wbr />, part])}</strong> <small>{about}</small>
      </div>
      <Button icon={Download} label={`Save ${name}`} onClick={() => onSave(name)}>
        Save
      </Button>
    </li>
  );
}

function VariantFiles({ variant: { saved, info }, names }: { variant: Variant; names: FileNames }): VNode {
  return (
    <>
      <FileRow
        name={names.nfm}
        about={`The small model, for netfold's runtime: ${format.bytes(saved.blob.size)}`}
        onSave={(name) => download(saved.blob, name)}
      />
      {isOneGraph(info) && (
        <FileRow
          name={names.onnx}
          about="The small model, for other runtimes"
          onSave={(name) => makeAndDownload(name, (context) => workshop.call('exportOnnx', saved, context))}
        />
      )}
    </>
  );
}

function FoldedFiles({ recipe }: { recipe: Recipe }): VNode {
  const names = fileNames(recipe);
  const saver = (as: 'nfm' | 'onnx') => (name: string) =>
    makeAndDownload(name, (context) => workshop.call('exportFolded', { order: orderOf(recipe), format: as }, context));
  return (
    <>
      <FileRow
        name={names.nfm}
        about={`Only folded, as now set up: ${format.bytes(recipe.model.saved.blob.size)}`}
        onSave={saver('nfm')}
      />
      {isOneGraph(recipe.model.info) && (
        <FileRow name={names.onnx} about="Only folded, for other runtimes" onSave={saver('onnx')} />
      )}
    </>
  );
}

function RecipeFiles({ recipe, small, names }: { recipe: Recipe; small?: Variant; names: FileNames }): VNode {
  const contents = { recipe, names, variant: small, variants: variants.value };
  const writeReport = async (): Promise<Blob> => (await import('../take/report.js')).reportOf(contents);
  return (
    <>
      <FileRow
        name={names.report}
        about="A report to share, without your examples"
        onSave={(name) => makeAndDownload(name, writeReport)}
      />
      <FileRow
        name={names.settings}
        about="The settings, for this page or the command"
        onSave={(name) => download(new Blob([settingsTextOf(recipe, names)], { type: 'application/json' }), name)}
      />
      <FileRow
        name={names.archive}
        about="The settings with your model, examples and labels"
        onSave={(name) => makeAndDownload(name, () => archiveOf(recipe, names))}
      />
    </>
  );
}

export function TakeCard(): VNode {
  const small = variant.value;
  const float = floatRecipe.value!;
  const recipe = small?.recipe ?? float;
  const names = fileNames(recipe, small);
  const info = small?.info ?? { ...recipe.model.info, preprocessing: preprocessing.value };
  const tabs = [
    {
      title: 'JavaScript',
      content: (
        <>
          <p class="muted">For Node or Vite, with the netfold package installed and {names.nfm} beside it.</p>
          <Code label="JavaScript snippet" text={moduleSnippet(names.nfm, info)} />
        </>
      ),
    },
    {
      title: 'Web page',
      content: (
        <>
          <p class="muted">Needs no bundler. Serve it from the folder that holds node_modules and {names.nfm}.</p>
          <Code label="HTML snippet" text={pageSnippet(names.nfm, info)} />
        </>
      ),
    },
    {
      title: 'Command line',
      content: (
        <>
          <p class="muted">
            Makes {names.nfm} again, for a build script.{' '}
            {placeOf(recipe.examples).isGathered
              ? `Put your examples in a folder “${GATHERED}” first, or unpack ${names.archive} and run it there.`
              : 'Run it where your files are.'}
          </p>
          <Code label="Command" text={commandOf(recipe, names)} />
        </>
      ),
    },
  ];
  return (
    <Section id="take" title="Take" hint="Files and code for your project">
      <Outdated what="All but the folded files are of a result that was made" />
      <div class="take">
        <ul class="files">
          {small && <VariantFiles variant={small} names={names} />}
          <FoldedFiles recipe={float} />
          <RecipeFiles recipe={recipe} small={small} names={names} />
        </ul>
        <Tabs label="Code" tabs={tabs} />
      </div>
    </Section>
  );
}
