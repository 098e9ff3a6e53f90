import { useEffect, useState } from "preact/hooks";
import { asRefusal, get } from "../api/client";
import type { LogMatch, LogSearchPage, UnsearchedLog } from "../api/types";
import { type Query, taskPath, withQuery } from "../api/urls";
import { CutTable } from "../fleet/cut-list";
import type { DagIndex } from "../fleet/dag-index";
import { QueryText } from "../fleet/query-fields";
import { Banner, Empty } from "../parts/notices";
import { Moment } from "../parts/time";
import { useQuery } from "../shell/router";
import { asSentence, countOf } from "../text/format";

const MATCHES_AT_ONCE = 200;
const MOST_UNSEARCHED = 120;

/** The pages that have been read so far, as one. `next` is undefined before the first. */
interface Found extends Omit<LogSearchPage, "next"> {
  next?: string | null;
  unsearchedCount: number;
}

const NOTHING: Found = { matches: [], unsearched: [], unsearchedCount: 0, logs: 0, removed_until: null };

function withPage(found: Found, page: LogSearchPage): Found {
  return {
    matches: [...found.matches, ...page.matches],
    unsearched: [...found.unsearched, ...page.unsearched].slice(0, MOST_UNSEARCHED),
    unsearchedCount: found.unsearchedCount + page.unsearched.length,
    logs: found.logs + page.logs,
    removed_until: page.removed_until,
    next: page.next,
  };
}

/** Reads page after page until there are enough matches, the logs end, or it is stopped. */
function useSearch(path: string) {
  const [found, setFound] = useState(NOTHING);
  const [wanted, setWanted] = useState(MATCHES_AT_ONCE);
  const [refusal, setRefusal] = useState("");
  const isSearching = found.next !== null && found.matches.length < wanted;
  useEffect(() => {
    if (!isSearching) return;
    let isWanted = true;
    const rest = withQuery("", { limit: wanted - found.matches.length, after: found.next }).slice(1);
    get<LogSearchPage>(`${path}&${rest}`).then(
      (page) => {
        if (isWanted) setFound(withPage(found, page));
      },
      (error: unknown) => {
        if (!isWanted) return;
        setRefusal(asRefusal(error).message);
        setWanted(0);
      },
    );
    return () => {
      isWanted = false;
    };
  }, [path, found, wanted, isSearching]);

  function stopOrGoOn() {
    setRefusal("");
    setWanted(isSearching ? 0 : found.matches.length + MATCHES_AT_ONCE);
  }
  return { found, refusal, isSearching, stopOrGoOn };
}

function LogLink({ log, dags }: { log: LogMatch | UnsearchedLog; dags: DagIndex }) {
  const { dag, run, task, attempt } = log;
  return (
    <a href={withQuery(taskPath(run, task), { attempt })} data-row>
      {dags.get(dag)?.name ?? dag} · run {run} · {task}
      {attempt > 1 && `, attempt ${attempt}`}
    </a>
  );
}

function Matches({ path, dags }: { path: string; dags: DagIndex }) {
  const { found, refusal, isSearching, stopOrGoOn } = useSearch(path);
  const { matches, logs, next, removed_until } = found;
  const progress = isSearching ? "Searching…" : next === null ? "No other log is left." : "More logs are left.";
  return (
    <>
      {refusal && <Banner tone="bad">{asSentence(refusal)}</Banner>}
      <section class="card" aria-label="Matching lines">
        <header>
          <h2>{countOf(matches.length, "matching line")}</h2>
          <span class="quiet" role="status">
            {countOf(logs, "log")} searched. {progress}
          </span>
          {next !== null && (
            <button class="small last" onClick={stopOrGoOn}>
              {isSearching ? "Stop" : "Search on"}
            </button>
          )}
        </header>
        {matches.length > 0 && (
          <ul class="matches">
            {matches.map((match, at) => (
              <li key={at}>
                <LogLink log={match} dags={dags} />
                <code>{match.line}</code>
              </li>
            ))}
          </ul>
        )}
      </section>
      {removed_until && (
        <p class="quiet">
          Retention has removed runs up to <Moment time={removed_until} />, and their logs with them.
        </p>
      )}
      <CutTable
        title="Not searched in full"
        list={{ total: found.unsearchedCount, items: found.unsearched }}
        columns={["Log", "Why"]}
      >
        {(log) => (
          <>
            <td>
              <LogLink log={log} dags={dags} />
            </td>
            <td class="quiet">{log.why}</td>
          </>
        )}
      </CutTable>
    </>
  );
}

/** Searches the logs of the runs that the selectors choose, newest first. */
export function LogSearch({ selectors, dags }: { selectors: Query; dags: DagIndex }) {
  const grep = useQuery("grep");
  const path = withQuery("/logs", { ...selectors, grep });
  return (
    <>
      <div class="filters">
        <QueryText name="grep" label="Pattern" placeholder="timed out|reset" isSearch />
      </div>
      {grep ? (
        <Matches key={path} path={path} dags={dags} />
      ) : (
        <Empty title="Type a pattern, and press Enter">
          It has RE2's syntax. <code>(?i)</code> ignores case, and <code>\Q…\E</code> takes text as it is.
        </Empty>
      )}
    </>
  );
}
