import { useMemo } from "preact/hooks";
import { useResource } from "../api/resource";
import type { DagLinks, HoldUp, LinkedDag } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { CutTable } from "../fleet/cut-list";
import { eventsOfDags } from "../fleet/dag-index";
import { DagSearch } from "../fleet/query-fields";
import { hasWords } from "../overview/filters";
import { Icon, toneOf } from "../parts/icon";
import { Empty, Loaded } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { Why } from "../parts/why";
import { hereWith, useQuery, useTitle } from "../shell/router";
import { countOf, formatNumber } from "../text/format";
import { conditionOf, Drawing } from "./drawing";
import { Network } from "./network";

const GROUPS_AT_ONCE = 8;

function Condition({ dag }: { dag: LinkedDag }) {
  const { icon, text } = conditionOf(dag);
  return (
    <span class={`state ${toneOf(icon)}`}>
      <Icon name={icon} />
      {text}
    </span>
  );
}

function HoldUpCells({ holdUp: { held, late }, dag }: { holdUp: HoldUp; dag: LinkedDag }) {
  const isWell = ["ok", "new"].includes(conditionOf(dag).icon);
  return (
    <>
      <td>
        <a class="name" href={hereWith({ dag: dag.id, q: null })} title={dag.id} data-row>
          {dag.name}
        </a>
      </td>
      <td class="tight">{isWell ? <span class="quiet">not done yet</span> : <Condition dag={dag} />}</td>
      <td data-label="holds up">
        {countOf(held.length, "DAG")}
        {late > 0 && <span class="state warn">, {formatNumber(late)} late</span>}
      </td>
      <td class="tight words">
        <a href={withQuery(dagPath(dag.id), { view: "why" })}>Why</a>
        {dag.gaps > 0 && <a href={withQuery(dagPath(dag.id), { view: "coverage" })}>{countOf(dag.gaps, "gap")}</a>}
      </td>
    </>
  );
}

function LinkLegend() {
  return (
    <ul class="fleet-legend" aria-label="Legend">
      {Object.entries({ after: "runs before", call: "is called by", holds: "holds up" }).map(([kind, meaning]) => (
        <li key={kind}>
          <svg width="22" height="8" aria-hidden>
            <path class={`link ${kind}`} d="M0 4h22" />
          </svg>
          {meaning}
        </li>
      ))}
    </ul>
  );
}

function Groups({ links, network }: { links: DagLinks; network: Network }) {
  const text = useQuery("q");
  const groups = useMemo(() => network.groups(), [network]);
  const matches = (dag: LinkedDag) => hasWords([dag.id, dag.name], text);
  const found = groups.filter((group) => group.some(matches));
  const { shown, more } = useFirstRows(found, GROUPS_AT_ONCE, { isEndless: true });
  const heads = new Set(links.hold_ups.map((holdUp) => holdUp.dag));
  return (
    <>
      <CutTable
        title="Holding up others"
        list={{ total: links.hold_ups.length, items: links.hold_ups }}
        columns={["DAG", "State", "Holds up", ""]}
      >
        {(holdUp) => {
          const dag = network.dags.get(holdUp.dag);
          return dag && <HoldUpCells holdUp={holdUp} dag={dag} />;
        }}
      </CutTable>
      <section class="card" aria-label="Linked DAGs">
        <header class="filters">
          <DagSearch />
          <span class="quiet last">
            {countOf(links.dags.length, "linked DAG")} in {countOf(groups.length, "group")}
          </span>
        </header>
        <LinkLegend />
        {shown.map((group) => (
          <Drawing
            key={group.map((dag) => dag.id).sort()[0]}
            dags={group}
            network={network}
            isMarked={text.trim() ? matches : (dag) => heads.has(dag.id)}
          />
        ))}
        {found.length === 0 && <Empty title="No linked DAG matches" />}
        {more}
      </section>
    </>
  );
}

function Around({ dag, network }: { dag: LinkedDag; network: Network }) {
  const dags = useMemo(() => network.around(dag), [dag, network]);
  return (
    <>
      <section class="card" aria-label={`Around ${dag.name}`}>
        <header>
          <h2>
            <a href={dagPath(dag.id)}>{dag.name}</a>
          </h2>
          <Condition dag={dag} />
          <a class="last" href={hereWith({ dag: null })}>
            All DAGs
          </a>
        </header>
        <LinkLegend />
        <Drawing dags={dags} network={network} isMarked={(each) => each === dag} />
      </section>
      <Why subject={dag.id} />
    </>
  );
}

function Links({ links }: { links: DagLinks }) {
  const chosen = useQuery("dag");
  const network = useMemo(() => new Network(links), [links]);
  const dag = network.dags.get(chosen);
  if (dag) return <Around key={dag.id} dag={dag} network={network} />;
  if (chosen) {
    return (
      <Empty title={`No DAG is linked to ${chosen}`}>
        <a href={hereWith({ dag: null })}>All DAGs</a>
      </Empty>
    );
  }
  if (links.dags.length > 0) return <Groups links={links} network={network} />;
  return (
    <Empty title="No DAG is linked to another">
      A DAG appears here once it has an <code>after</code> or a <code>dag</code> task, or is named in one.
    </Empty>
  );
}

export function GraphPage() {
  const links = useResource<DagLinks>("/graph", eventsOfDags);
  useTitle("Graph of DAGs");
  return (
    <>
      <div class="heading">
        <h1>Graph of DAGs</h1>
      </div>
      <Loaded resource={links}>{(data) => <Links links={data} />}</Loaded>
    </>
  );
}
