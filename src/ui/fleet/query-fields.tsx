// Fields whose values are parts of the URL's query.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { refreshAll } from "../api/live";
import { Icon } from "../parts/icon";
import { setQuery, useQuery } from "../shell/router";

/** A list that has other filters now starts at its first page again. */
const choose = (name: string, value: string): void => setQuery({ [name]: value, before: null });

interface QueryTextProps {
  name: string;
  label: string;
  placeholder?: string;
  /** The `/` key goes to it, and spaces at its ends count. */
  isSearch?: boolean;
}

/** It takes effect on Enter or when it is left, since the daemon would refuse half of a duration or a pattern. */
export function QueryText({ name, label, placeholder, isSearch = false }: QueryTextProps) {
  const chosen = useQuery(name);
  const [typed, setTyped] = useState(chosen);
  useLayoutEffect(() => setTyped(chosen), [chosen]);
  return (
    <label class={`query-${name}`}>
      <span class="quiet">{label}</span>
      <input
        value={typed}
        placeholder={placeholder}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        data-search={isSearch || undefined}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={({ currentTarget: { value } }) => choose(name, isSearch ? value : value.trim())}
      />
    </label>
  );
}

export function QueryCheck({ name, children }: { name: string; children: ComponentChildren }) {
  const isChecked = useQuery(name) === "true";
  return (
    <label class="check">
      <input type="checkbox" checked={isChecked} onChange={() => choose(name, isChecked ? "" : "true")} />
      <span>{children}</span>
    </label>
  );
}

const collator = new Intl.Collator(undefined, { numeric: true });
export const byName = (a: { name: string }, b: { name: string }): number => collator.compare(a.name, b.name);

function QueryMenu({ name, label, choices }: { name: string; label: string; choices: string[] }) {
  const chosen = useQuery(name);
  const all = [...new Set([...choices, chosen])].filter(Boolean).sort((a, b) => collator.compare(a, b));
  if (all.length === 0) return null;
  return (
    <label>
      <span class="quiet">{label}</span>
      <select aria-label={label} value={chosen} onInput={(event) => choose(name, event.currentTarget.value)}>
        <option value="">All</option>
        {all.map((each) => (
          <option key={each} value={each}>
            {each}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The menus for `tag` and `owner`, with those that these DAGs have. */
export function TagAndOwner({ dags }: { dags: { tags: string[]; owner: string | null }[] }) {
  const tags = useMemo(() => dags.flatMap((dag) => dag.tags), [dags]);
  const owners = useMemo(() => dags.map((dag) => dag.owner ?? ""), [dags]);
  return (
    <>
      <QueryMenu name="tag" label="Tag" choices={tags} />
      <QueryMenu name="owner" label="Owner" choices={owners} />
    </>
  );
}

/** The box for `q`, which filters as one types. */
export function DagSearch() {
  return (
    <input
      type="search"
      aria-label="Search DAGs"
      placeholder="Search DAGs"
      data-search
      value={useQuery("q")}
      onInput={(event) => setQuery({ q: event.currentTarget.value })}
    />
  );
}

/** For a view that costs too much to follow every change. */
export function RefreshButton() {
  return (
    <button onClick={refreshAll}>
      <Icon name="retry" />
      Refresh
    </button>
  );
}
