import type { ComponentChildren } from "preact";
import type { Resource } from "../api/resource";
import { Table } from "../parts/layout";
import { Banner, Missing } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { asSentence, formatNumber } from "../text/format";

const ROWS_AT_ONCE = 12;

/** A list of which the API may give only the first items. */
export interface Cut<T> {
  total: number;
  items: T[];
}

interface CutListProps<T> {
  title: string;
  list: Cut<T>;
  children: (shown: T[]) => ComponentChildren;
}

/** A card with a list's first items. It says how many the API has left out, and an empty list has no card. */
export function CutList<T>({ title, list: { total, items }, children }: CutListProps<T>) {
  const { shown, more } = useFirstRows(items, ROWS_AT_ONCE, { name: title });
  if (total === 0) return null;
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="quiet">
          {total > items.length && `the first ${formatNumber(items.length)} of `}
          {formatNumber(total)}
        </span>
      </header>
      {children(shown)}
      {more}
    </section>
  );
}

interface CutTableProps<T> {
  title: string;
  list: Cut<T>;
  columns: string[];
  /** The cells of an item's row. */
  children: (item: T) => ComponentChildren;
}

export function CutTable<T>({ title, list, columns, children }: CutTableProps<T>) {
  return (
    <CutList title={title} list={list}>
      {(shown) => (
        <Table columns={columns}>
          {shown.map((item, at) => (
            <tr key={at}>{children(item)}</tr>
          ))}
        </Table>
      )}
    </CutList>
  );
}

/** As `Missing`, for a view whose own fields are what the daemon may refuse. */
export function MissingOrRefused({ resource }: { resource: Resource<unknown> }) {
  const { refusal } = resource;
  if (refusal && !refusal.isPassing) return <Banner tone="bad">{asSentence(refusal.message)}</Banner>;
  return <Missing resource={resource} />;
}
