import { useMemo } from "preact/hooks";
import { DialogButton } from "../actions/controls";
import { useResource } from "../api/resource";
import type { CoverageTable, DagDays, GapDays } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { MissingOrRefused } from "../fleet/cut-list";
import { eventsOfDags } from "../fleet/dag-index";
import { byName, DagSearch, QueryCheck, TagAndOwner } from "../fleet/query-fields";
import { isNarrow } from "../fleet/screen";
import { hasWords } from "../overview/filters";
import { Empty } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { useQuery, useTitle } from "../shell/router";
import { countOf, formatNumber } from "../text/format";
import { addDays, dayOfMonth, shortMonthOf, weekdayOf } from "./dates";
import { DatePager, describeDay, Legend } from "./days";
import { GapDialog } from "./gap-dialog";

const ROWS_AT_ONCE = 40;

/** A gap that an upstream has caused is filled by mending that one, so DAGs with gaps of their own come first. */
function rankOf(dag: DagDays): number {
  const isOwn = ({ first_day, last_day }: GapDays) =>
    dag.days.slice(first_day, last_day + 1).some((state) => state !== "upstream" && state !== "no_slot");
  if (dag.gaps.length > 0) return dag.gaps.some(isOwn) ? 0 : 1;
  return dag.gap_slots > 0 ? 2 : 3;
}

function DateHeadings({ dates }: { dates: string[] }) {
  // The first month is named too, unless the next one's name would lie over it.
  const hasName = (date: string, at: number) =>
    dayOfMonth(date) === 1 || (at === 0 && dayOfMonth(addDays(date, 1)) > 1);
  return (
    <div class="days-row dates" aria-hidden>
      <span />
      <div class="days">
        {dates.map((date, at) => (
          <span key={date} class={weekdayOf(date) < 5 ? undefined : "weekend"}>
            <b>{hasName(date, at) && shortMonthOf(date)}</b>
            {dayOfMonth(date)}
          </span>
        ))}
      </div>
    </div>
  );
}

function DaysRow({ dag, dates, to }: { dag: DagDays; dates: string[]; to: string }) {
  const nameOf = ({ first_day, last_day }: GapDays) => [...new Set([dates[first_day], dates[last_day]])].join(" to ");
  return (
    <li class="days-row" aria-label={dag.name}>
      <span>
        <a class="name" href={withQuery(dagPath(dag.id), { view: "coverage", to })} title={dag.id} data-row>
          {dag.name}
        </a>
        {dag.gap_slots > 0 && (
          <span class="state bad" title="Its calendar lists all its gaps, on these days or others.">
            {countOf(dag.gap_slots, "gap")}
          </span>
        )}
        <small>{dag.timezone}</small>
      </span>
      <div class="days">
        {dag.days.map((state, at) => (
          <span key={at} class={`day day-${state}`} role="img" title={describeDay(dates[at] ?? "", state)} />
        ))}
        {dag.gaps.map((gap) => (
          <span key={gap.from} class="gap" style={{ gridColumn: `${gap.first_day + 1} / ${gap.last_day + 2}` }}>
            <DialogButton label={`Backfill ${dag.name}, ${nameOf(gap)}`} dialog={<GapDialog dag={dag} gap={gap} />}>
              {null}
            </DialogButton>
          </span>
        ))}
      </div>
    </li>
  );
}

function DaysTable({ table: { dates, dags } }: { table: CoverageTable }) {
  const [text, tag, owner, to] = [useQuery("q"), useQuery("tag"), useQuery("owner"), useQuery("to")];
  const wantsGaps = useQuery("gaps") === "true";
  const ordered = useMemo(() => dags.toSorted((a, b) => rankOf(a) - rankOf(b) || byName(a, b)), [dags]);
  const found = ordered.filter(
    (dag) =>
      (!tag || dag.tags.includes(tag)) &&
      (!owner || dag.owner === owner) &&
      hasWords([dag.id, dag.name, dag.owner, ...dag.tags], text),
  );
  const withGaps = found.filter((dag) => dag.gap_slots > 0);
  const { shown, more } = useFirstRows(wantsGaps ? withGaps : found, ROWS_AT_ONCE, { isEndless: true });
  const [first = "", last = ""] = [dates[0], dates.at(-1)];
  return (
    <section class="card" aria-label="DAGs by days" style={{ "--days": dates.length }}>
      <header class="filters">
        <DagSearch />
        <TagAndOwner dags={dags} />
        <QueryCheck name="gaps">Only with gaps ({formatNumber(withGaps.length)})</QueryCheck>
        <DatePager earlier={addDays(first, -1)} later={addDays(last, dates.length)} today={dags[0]?.today ?? last} />
      </header>
      <Legend dags={dags} />
      <DateHeadings dates={dates} />
      <ul>
        {shown.map((dag) => (
          <DaysRow key={dag.id} dag={dag} dates={dates} to={to} />
        ))}
      </ul>
      {shown.length === 0 && <Empty title="No DAG matches" />}
      {more}
    </section>
  );
}

export function CoveragePage() {
  const query = { to: useQuery("to"), days: isNarrow() ? 14 : 42 };
  const table = useResource<CoverageTable>(withQuery("/coverage", query), eventsOfDags);
  const { dates = [], dags } = table.data ?? {};
  useTitle("Coverage");
  return (
    <>
      <div class="heading">
        <h1>Coverage</h1>
        {dags && (
          <span class="quiet">
            {dates[0]} to {dates.at(-1)}, in each DAG's zone
          </span>
        )}
      </div>
      {!table.data && <MissingOrRefused resource={table} />}
      {dags?.length === 0 && (
        <Empty title="No DAG has slots">
          Coverage is kept for a DAG that has a schedule, or that runs after one that does.
        </Empty>
      )}
      {table.data && table.data.dags.length > 0 && <DaysTable table={table.data} />}
    </>
  );
}
