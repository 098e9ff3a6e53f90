import { DialogButton, useCanAct } from "../actions/controls";
import { eventsOfDag, useResource } from "../api/resource";
import type { CoverageTable, Dag, DagDays, Gap } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { CutTable } from "../fleet/cut-list";
import { isNarrow } from "../fleet/screen";
import { Empty, Missing } from "../parts/notices";
import { Slot } from "../parts/time";
import { useQuery } from "../shell/router";
import { describeSlots, formatTime } from "../text/format";
import { dayOfMonth, daysBetween, endOfMonth, isDate, longMonthOf, weekdayOf } from "./dates";
import { DatePager, describeDay, Legend } from "./days";
import { GapDialog } from "./gap-dialog";

const WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];

function Day({ dag, date, at }: { dag: DagDays; date: string; at: number }) {
  const state = dag.days[at] ?? "no_slot";
  const gap = dag.gaps.find((each) => each.first_day <= at && at <= each.last_day && state !== "no_slot");
  const meaning = describeDay(date, state);
  const canAct = useCanAct();
  return (
    <li
      class={`day day-${state}`}
      style={{ gridColumn: weekdayOf(date) + 1 }}
      title={meaning}
      aria-label={meaning}
      aria-current={date === dag.today ? "date" : undefined}
    >
      {gap && canAct ? (
        <DialogButton label={`Backfill ${meaning}`} dialog={<GapDialog dag={dag} gap={gap} />}>
          {dayOfMonth(date)}
        </DialogButton>
      ) : (
        dayOfMonth(date)
      )}
    </li>
  );
}

function Month({ dag, dates, first }: { dag: DagDays; dates: string[]; first: string }) {
  return (
    <section class="month" aria-label={longMonthOf(first)}>
      <h3>{longMonthOf(first)}</h3>
      <div aria-hidden>
        {WEEKDAYS.map((name) => (
          <small key={name}>{name}</small>
        ))}
      </div>
      <ul>
        {dates.map(
          (date, at) => date.startsWith(first.slice(0, 7)) && <Day key={date} dag={dag} date={date} at={at} />,
        )}
      </ul>
    </section>
  );
}

/** Every gap that the DAG has, also outside the months that are shown. */
function Gaps({ dag }: { dag: Dag }) {
  const gaps = useResource<Gap[]>(`${dagPath(dag.id)}/gaps`, eventsOfDag(dag.id)).data ?? [];
  return (
    <CutTable
      title="Stretches of gaps"
      list={{ total: gaps.length, items: gaps.toReversed() }}
      columns={["Slots", "How many", "Why", ""]}
    >
      {(gap) => (
        <>
          <td>
            <Slot time={gap.from} last={gap.to} zone={gap.timezone} />
          </td>
          <td class="tight">{describeSlots(gap.slots)}</td>
          <td class="quiet">{gap.why}</td>
          <td class="tight last">
            <DialogButton look="small" dialog={<GapDialog dag={dag} gap={gap} />}>
              Backfill…
            </DialogButton>
          </td>
        </>
      )}
    </CutTable>
  );
}

/** A DAG's coverage as whole months, up to the one that `to` in the URL is in. */
export function Calendar({ dag }: { dag: Dag }) {
  const months = isNarrow() ? 2 : 6;
  const chosen = useQuery("to");
  const today = formatTime(Date.now(), dag.timezone).slice(0, 10);
  const to = endOfMonth(isDate(chosen) ? chosen : today);
  const earlier = endOfMonth(to, -months);
  const table = useResource<CoverageTable>(
    withQuery("/coverage", { dag: dag.id, to, days: daysBetween(earlier, to) }),
    eventsOfDag(dag.id),
  );
  if (!table.data) return <Missing resource={table} />;
  const { dates, dags } = table.data;
  const [own] = dags;
  if (!own) {
    return (
      <Empty title="It has no slots">
        Coverage is kept for a DAG that has a schedule, or that runs after one that does.
      </Empty>
    );
  }
  return (
    <>
      <section class="card" aria-label="Calendar">
        <header>
          <span class="quiet">Days in {own.timezone}</span>
          <DatePager earlier={earlier} later={endOfMonth(to, months)} today={today} />
        </header>
        <div class="months">
          {dates.map((date) => dayOfMonth(date) === 1 && <Month key={date} dag={own} dates={dates} first={date} />)}
        </div>
        <Legend dags={dags} />
      </section>
      <Gaps dag={dag} />
    </>
  );
}
