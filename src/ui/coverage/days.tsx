// How the state of a day looks and reads, in the table and in the calendar alike.

import type { DagDays, DayState } from "../api/types";
import { hereWith, useQuery } from "../shell/router";

const MEANINGS: Record<DayState, string> = {
  done: "done",
  accepted: "gap accepted",
  partial: "done in part",
  under_way: "under way",
  waiting: "waits for upstream",
  failed: "gap: failed",
  missed: "gap: missed",
  cancelled: "gap: cancelled",
  skipped: "gap: skipped",
  upstream: "gap: upstream",
  not_run: "no run",
  upcoming: "to come",
  no_slot: "no slot",
};

export const describeDay = (date: string, state: DayState): string => `${date}: ${MEANINGS[state]}`;

/** It has only the states that these DAGs' days have. */
export function Legend({ dags }: { dags: DagDays[] }) {
  const present = new Set<string>(dags.flatMap((dag) => dag.days));
  return (
    <ul class="fleet-legend" aria-label="Legend">
      {Object.entries(MEANINGS)
        .filter(([state]) => present.has(state) && state !== "no_slot")
        .map(([state, meaning]) => (
          <li key={state}>
            <span class={`day day-${state}`} />
            {meaning}
          </li>
        ))}
    </ul>
  );
}

/** `earlier` and `later` are the last dates of the neighbouring pages. */
export function DatePager({ earlier, later, today }: { earlier: string; later: string; today: string }) {
  const isAway = useQuery("to") !== "";
  return (
    <nav class="date-pager last" aria-label="Dates">
      <a href={hereWith({ to: earlier })}>Earlier</a>
      {isAway && <a href={hereWith({ to: later < today ? later : null })}>Later</a>}
      {isAway && <a href={hereWith({ to: null })}>Today</a>}
    </nav>
  );
}
