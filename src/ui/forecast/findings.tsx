// The forecast's lists.

import type { Assumption, Forecast } from "../api/types";
import { CutTable } from "../fleet/cut-list";
import { type DagIndex, DagLink } from "../fleet/dag-index";
import { Moment, Slot } from "../parts/time";
import { countOf, describeSlots, formatDuration, formatNumber, secondsOf } from "../text/format";
import { nameOfConstraint } from "./resources";

const MOST_SUBJECTS = 10;

interface Props {
  forecast: Forecast;
  dags: DagIndex;
}

/** What will go wrong. */
export function Troubles({ forecast, dags }: Props) {
  return (
    <>
      <CutTable title="Will miss their due" list={forecast.late} columns={["DAG", "Slot", "Due", "Late by", "Why"]}>
        {({ dag, slot, timezone, due_at, done_at, cause }) => (
          <>
            <td>
              <DagLink id={dag} dags={dags} />
            </td>
            <td data-label="slot">
              <Slot time={slot} zone={timezone} />
            </td>
            <td data-label="due">
              <Slot time={due_at} zone={timezone} />
            </td>
            <td class="tight" data-label="late by">
              <span class="state bad">
                {done_at ? formatDuration(secondsOf({ started_at: due_at, ended_at: done_at })) : "not done"}
              </span>
            </td>
            <td class="quiet">{cause}</td>
          </>
        )}
      </CutTable>
      <CutTable title="Will fail" list={forecast.failures} columns={["DAG", "How many", "First", "Cause"]}>
        {({ dag, count, first_at, cause }) => (
          <>
            <td class="tight">
              <DagLink id={dag} dags={dags} />
            </td>
            <td class="tight">{countOf(count, "run")}</td>
            <td class="tight" data-label="from">
              <Moment time={first_at} />
            </td>
            <td class="cause">{cause}</td>
          </>
        )}
      </CutTable>
    </>
  );
}

function subjectsOf({ subjects: { total, items } }: Assumption): string {
  const named = items
    .slice(0, MOST_SUBJECTS)
    .map(({ dag, task, detail }) => `${task ? `${dag}/${task}` : dag}${detail ? ` (${detail})` : ""}`);
  return named.join(", ") + (total > named.length ? ` and ${formatNumber(total - named.length)} more` : "");
}

/** What will wait or be left out, and what the forecast has had to assume. */
export function Details({ forecast, dags }: Props) {
  const fullStretches = {
    total: forecast.resources.reduce((sum, resource) => sum + resource.full.total, 0),
    items: forecast.resources
      .flatMap((resource) => resource.full.items.map((full) => ({ ...full, name: nameOfConstraint(resource) })))
      .sort((a, b) => b.most_waiting - a.most_waiting),
  };
  return (
    <>
      <CutTable title="Full" list={fullStretches} columns={["Resource", "From", "For", "Waiting"]}>
        {({ name, from, to, most_waiting }) => (
          <>
            <td class="name">{name}</td>
            <td>
              <Moment time={from} />
            </td>
            <td data-label="for">{formatDuration(secondsOf({ started_at: from, ended_at: to }))}</td>
            <td data-label="waiting">{most_waiting > 0 ? `up to ${countOf(most_waiting, "task")}` : "none"}</td>
          </>
        )}
      </CutTable>
      <CutTable title="Waits" list={forecast.waits} columns={["DAG", "Task", "How often", "Longest", "From", "For"]}>
        {(wait) => (
          <>
            <td>
              <DagLink id={wait.dag} dags={dags} />
            </td>
            <td>{wait.task ?? <span class="quiet">its run</span>}</td>
            <td class="tight">{countOf(wait.count, "time")}</td>
            <td class="tight" data-label="longest">
              {wait.unfinished && "over "}
              {formatDuration(wait.longest_seconds)}
            </td>
            <td data-label="from">
              <Moment time={wait.from} />
            </td>
            <td data-label="for">{wait.for.map(nameOfConstraint).join(", ")}</td>
          </>
        )}
      </CutTable>
      <CutTable title="Slots that get no run" list={forecast.missed} columns={["DAG", "Slots", "How many", "Why"]}>
        {({ dag, first, last, timezone, count, reason }) => (
          <>
            <td>
              <DagLink id={dag} dags={dags} />
            </td>
            <td>
              <Slot time={first} last={last} zone={timezone} />
            </td>
            <td class="tight">{describeSlots(count)}</td>
            <td class="quiet">{reason}</td>
          </>
        )}
      </CutTable>
      {forecast.assumptions.length > 0 && (
        <section class="card" aria-label="Assumed">
          <header>
            <h2>Assumed</h2>
          </header>
          <ul class="why">
            {forecast.assumptions.map((assumption) => (
              <li key={assumption.kind}>
                <p>{assumption.text}</p>
                {assumption.subjects.total > 0 && <p class="quiet">{subjectsOf(assumption)}</p>}
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}
