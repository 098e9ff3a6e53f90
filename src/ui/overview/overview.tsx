import { useMemo } from "preact/hooks";
import type { Daemon, ListedDag } from "../api/types";
import { dagPath } from "../api/urls";
import { Icon } from "../parts/icon";
import { Table } from "../parts/layout";
import { Empty, Missing } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { navigate, setQuery, useQuery, useTitle } from "../shell/router";
import { formatNumber } from "../text/format";
import { Capacity } from "./capacity";
import { useDagFeed } from "./dag-feed";
import { DagRow } from "./dag-row";
import { CONDITIONS, inOrder, isIn, search, tagsOf } from "./filters";
import { OpenIncidents } from "./open-incidents";

const ROWS_AT_ONCE = 40;

function ConditionChips({ dags, chosen }: { dags: ListedDag[]; chosen: string }) {
  return (
    <div class="chips" role="group" aria-label="Health">
      <button aria-pressed={chosen === ""} onClick={() => setQuery({ health: null })}>
        all <b>{formatNumber(dags.length)}</b>
      </button>
      {CONDITIONS.map((condition) => {
        const count = dags.filter((dag) => isIn(dag, condition)).length;
        const isChosen = condition === chosen;
        if (count === 0 && !isChosen) return null;
        return (
          <button
            key={condition}
            aria-pressed={isChosen}
            onClick={() => setQuery({ health: isChosen ? null : condition })}
          >
            <Icon name={condition} />
            {condition} <b>{formatNumber(count)}</b>
          </button>
        );
      })}
    </div>
  );
}

function DagTable({ dags }: { dags: ListedDag[] }) {
  const [text, tag, health] = [useQuery("q"), useQuery("tag"), useQuery("health")];
  const ordered = useMemo(() => inOrder(dags), [dags]);
  const tags = useMemo(() => tagsOf(dags), [dags]);
  const found = search(ordered, text, tag);
  const { shown, more } = useFirstRows(
    found.filter((dag) => isIn(dag, health)),
    ROWS_AT_ONCE,
    { isEndless: true },
  );
  return (
    <section class="card dags" aria-label="DAGs">
      <header>
        <input
          type="search"
          aria-label="Search DAGs"
          placeholder="Search DAGs"
          data-search
          value={text}
          onInput={(event) => setQuery({ q: event.currentTarget.value })}
          onKeyDown={(event) => {
            if (event.key === "Enter" && shown[0]) navigate(dagPath(shown[0].id));
          }}
        />
        {tags.length > 0 && (
          <select aria-label="Tag" value={tag} onInput={(event) => setQuery({ tag: event.currentTarget.value })}>
            <option value="">All tags</option>
            {tags.map((each) => (
              <option key={each} value={each}>
                {each}
              </option>
            ))}
          </select>
        )}
        <ConditionChips dags={found} chosen={health} />
      </header>
      {shown.length > 0 ? (
        <Table columns={["DAG", "Health", "Recent runs", "Last success", "Next run", "Owner", ""]}>
          {shown.map((dag) => (
            <DagRow key={dag.id} dag={dag} />
          ))}
        </Table>
      ) : (
        <Empty title="No DAG matches">
          <a href="/">Clear the filters</a>
        </Empty>
      )}
      {more}
    </section>
  );
}

export function Overview({ daemon }: { daemon?: Daemon }) {
  const dags = useDagFeed();
  useTitle("Overview");
  return (
    <>
      <div class="heading">
        <h1>Overview</h1>
        {daemon && <Capacity daemon={daemon} />}
      </div>
      <OpenIncidents daemon={daemon} />
      {!dags.data && <Missing resource={dags} />}
      {dags.data?.length === 0 && (
        <Empty title="There are no DAGs yet">
          Put a YAML file in <code>{daemon?.dags ?? "the DAG folder"}</code>, and it appears here within two seconds.{" "}
          <code>dagward check</code> finds its mistakes beforehand.
        </Empty>
      )}
      {dags.data && dags.data.length > 0 && <DagTable dags={dags.data} />}
    </>
  );
}
