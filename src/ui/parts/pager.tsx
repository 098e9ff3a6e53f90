import type { Ref } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Concern, useResource } from "../api/resource";
import { type Query, withQuery } from "../api/urls";
import { useKeptNumber } from "../shell/places";
import { hereWith, useQuery } from "../shell/router";
import { formatNumber } from "../text/format";

/** For lists that the API gives newest first. `older` is the id of the last row shown, if more follow. */
export function Pager({ older }: { older?: number }) {
  const before = useQuery("before");
  if (!before && older === undefined) return null;
  return (
    <footer class="pager">
      {before && <a href={hereWith({ before: null })}>Newest</a>}
      {older !== undefined && <a href={hereWith({ before: older })}>Older</a>}
    </footer>
  );
}

/** Cuts a page from rows that were asked for with a limit of `size + 1`. Only that last row shows that more follow. */
export function pageOf<T extends { id: number }>(rows: T[], size: number): { shown: T[]; older?: number } {
  return { shown: rows.slice(0, size), older: rows.length > size ? rows[size - 1]?.id : undefined };
}

interface ShowMoreProps {
  shown: number;
  /** Without it, the list is one of the latest rows, of an unknown number. */
  total?: number;
  onMore: () => void;
  footer?: Ref<HTMLElement>;
}

/** The footer of a list that is cut. */
export function ShowMore({ shown, total, onMore, footer }: ShowMoreProps) {
  return (
    <footer class="pager" ref={footer}>
      <span class="quiet">
        {total === undefined ? `The latest ${formatNumber(shown)}` : `${formatNumber(shown)} of ${formatNumber(total)}`}
      </span>
      <button class="small" onClick={onMore}>
        Show more
      </button>
    </footer>
  );
}

/**
 * The first rows of a long list, and a footer that shows as many more: by itself, if the list `isEndless`. Two lists of
 * one view and one `step` need a `name` each, for Back to show as many rows of them as before.
 */
export function useFirstRows<T>(rows: T[], step: number, { isEndless = false, name = "" } = {}) {
  const [limit, setLimit] = useKeptNumber(`${step} rows of ${name}`, step);
  const footer = useRef<HTMLElement>(null);
  const hasMore = rows.length > limit;
  useEffect(() => {
    if (!isEndless || !footer.current) return;
    const onSight = (entries: IntersectionObserverEntry[]) => {
      if (entries.some((entry) => entry.isIntersecting)) setLimit(limit + step);
    };
    const observer = new IntersectionObserver(onSight, { rootMargin: "400px" });
    observer.observe(footer.current);
    return () => observer.disconnect();
  }, [isEndless, hasMore, limit, setLimit, step]);

  const more = hasMore && (
    <ShowMore shown={limit} total={rows.length} onMore={() => setLimit(limit + step)} footer={footer} />
  );
  return { shown: rows.slice(0, limit), more };
}

/** The same for a list that the API gives newest first, up to a `limit`. It reaches every row, however many there are. */
export function useLatestRows<T>(path: string, query: Query, concern: Concern, step: number) {
  const [limit, setLimit] = useKeptNumber(path, step);
  // Reading a step ahead lets the next rows show at once, with a button that stays if still more follow.
  const resource = useResource<T[]>(withQuery(path, { ...query, limit: limit + step + 1 }), concern);
  const rows = resource.data ?? [];
  const more = rows.length > limit && <ShowMore shown={limit} onMore={() => setLimit(limit + step)} />;
  return { resource, shown: rows.slice(0, limit), more };
}
