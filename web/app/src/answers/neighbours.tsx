import type { VNode } from 'preact';
import { textOf } from '../media.js';
import { useObjectUrl } from '../ui/hooks.js';
import type { Neighbour, Subject } from '../work/types.js';

function Example({ subject }: { subject: Subject }): VNode {
  const { name, media } = subject;
  const url = useObjectUrl(media instanceof File && !/\.(wav|np[yz])$/i.test(name) ? media : undefined);
  if (url) return <img src={url} alt={name} title={name} />;
  return <span>{textOf(subject) ?? name}</span>;
}

export function Neighbours({ nearest, among }: { nearest: readonly Neighbour[]; among: readonly Subject[] }): VNode {
  if (nearest.length === 0) return <p class="muted">Add examples to see which are nearest.</p>;
  return (
    <ol class="neighbours">
      {nearest.map(({ index, cosine }) => (
        <li key={index}>
          <Example subject={among[index]!} />
          <span class="number muted">{cosine.toFixed(2)}</span>
        </li>
      ))}
    </ol>
  );
}
