import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { hereWith, useQuery } from "../shell/router";

/** A label and its value, for a `dl`. With no value there is nothing. */
export function Fact({ label, children }: { label: string; children: ComponentChildren }) {
  if (children === null || children === undefined || children === false) return null;
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function CommitFact({ revision }: { revision: string | null }) {
  return <Fact label="Commit">{revision && <code title={revision}>{revision.slice(0, 10)}</code>}</Fact>;
}

export interface View {
  /** Its name in the URL. The first view's is empty. */
  name: string;
  label: string;
  content: ComponentChildren;
}

/** Tabs, each with a URL of its own. `resets` names the parts of the query that do not carry over between them. */
export function Views({ views, resets = [] }: { views: View[]; resets?: string[] }) {
  const name = useQuery("view");
  const shown = views.find((view) => view.name === name) ?? views[0];
  const cleared = Object.fromEntries(resets.map((part) => [part, null]));
  return (
    <>
      <nav class="tabs" aria-label="Views">
        {views.map((view) => (
          <a
            key={view.name}
            href={hereWith({ ...cleared, view: view.name })}
            aria-current={view === shown ? "page" : undefined}
          >
            {view.label}
          </a>
        ))}
      </nav>
      {shown?.content}
    </>
  );
}

/** On a phone the headings go, and each row becomes a short paragraph. */
export function Table({ columns, children }: { columns: string[]; children: ComponentChildren }) {
  return (
    <table class="list">
      <thead>
        <tr>{columns.map((column) => (column ? <th key={column}>{column}</th> : <td key="" />))}</tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

/** The element's inner width in pixels; 0 until it is laid out. */
export function useWidth(element: RefObject<HTMLElement>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return;
    setWidth(target.clientWidth);
    const observer = new ResizeObserver(() => setWidth(target.clientWidth));
    observer.observe(target);
    return () => observer.disconnect();
  }, [element]);
  return width;
}
