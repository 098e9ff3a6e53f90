// The report's lists, other than its trends.

import type { FailureGroup, Report } from "../api/types";
import { dagPath, runPath, taskPath, withQuery } from "../api/urls";
import { CutTable } from "../fleet/cut-list";
import { type DagIndex, DagLink } from "../fleet/dag-index";
import { Relative, Slot } from "../parts/time";
import { countOf, describeSlots, formatDuration, formatNumber } from "../text/format";

interface Props {
  report: Report;
  dags: DagIndex;
}

function FailureCells({ group, dags }: { group: FailureGroup; dags: DagIndex }) {
  const { last_run, last_task, dag_count } = group;
  return (
    <>
      <td class="cause">{group.cause}</td>
      <td class="tight">{countOf(group.runs, "run")}</td>
      <td class="tight" data-label="still failed">
        <span class={group.runs_still_failed > 0 ? "state bad" : "quiet"}>{formatNumber(group.runs_still_failed)}</span>
      </td>
      <td title={group.dags.join(", ")}>
        <DagLink id={group.dags[0] ?? ""} dags={dags} />
        {dag_count > 1 && ` and ${formatNumber(dag_count - 1)} more`}
      </td>
      <td class="tight" data-label="last in">
        <a href={last_task ? taskPath(last_run, last_task) : runPath(last_run)} data-row>
          run {last_run}
        </a>
        , <Relative time={group.last_at} />
      </td>
    </>
  );
}

export function Failures({ report, dags }: Props) {
  return (
    <CutTable title="Failed" list={report.failures} columns={["Cause", "How many", "Still failed", "DAGs", "Last"]}>
      {(group) => <FailureCells group={group} dags={dags} />}
    </CutTable>
  );
}

/** The slots that are not done, or were not done in time. */
export function SlotLists({ report, dags }: Props) {
  const dagCell = (id: string) => (
    <td>
      <DagLink id={id} dags={dags} />
    </td>
  );
  return (
    <>
      <CutTable title="Gaps" list={report.gaps} columns={["DAG", "Slots", "How many", "Why", ""]}>
        {({ dag, from, to, timezone, slots, why }) => (
          <>
            {dagCell(dag)}
            <td>
              <Slot time={from} last={to} zone={timezone} />
            </td>
            <td class="tight">{describeSlots(slots)}</td>
            <td class="quiet">{why}</td>
            <td class="tight">
              <a href={withQuery(dagPath(dag), { view: "coverage" })}>Calendar</a>
            </td>
          </>
        )}
      </CutTable>
      <CutTable title="Not done when due" list={report.overdue} columns={["DAG", "How often", "Longest", "Last cause"]}>
        {({ dag, times, longest_seconds, still_late, cause }) => (
          <>
            {dagCell(dag)}
            <td class="tight">{countOf(times, "time")}</td>
            <td class="tight" data-label="longest">
              {formatDuration(longest_seconds)}
              {still_late && <span class="state bad">, still late</span>}
            </td>
            <td class="quiet">{cause}</td>
          </>
        )}
      </CutTable>
      <CutTable title="Slots that started late" list={report.late} columns={["DAG", "How many", "Longest"]}>
        {({ dag, slots, longest_seconds }) => (
          <>
            {dagCell(dag)}
            <td>{describeSlots(slots)}</td>
            <td data-label="longest">{formatDuration(longest_seconds)}</td>
          </>
        )}
      </CutTable>
      <CutTable title="Missed slots" list={report.missed} columns={["DAG", "Slots", "How many", "Why"]}>
        {({ dag, first, last, count, reason }) => (
          <>
            {dagCell(dag)}
            <td>
              <Slot time={first} last={last} zone={dags.get(dag)?.timezone ?? "UTC"} />
            </td>
            <td class="tight">{describeSlots(count)}</td>
            <td class="quiet">{reason}</td>
          </>
        )}
      </CutTable>
    </>
  );
}

export function Retried({ report, dags }: Props) {
  return (
    <CutTable title="Passed only on a retry" list={report.retried} columns={["DAG", "Task", "How often", "Last cause"]}>
      {({ dag, task, runs, runs_of_dag, last_run, cause }) => (
        <>
          <td>
            <DagLink id={dag} dags={dags} />
          </td>
          <td>
            <a href={taskPath(last_run, task)}>{task}</a>
          </td>
          <td class="tight">
            {formatNumber(runs)} of {countOf(runs_of_dag, "run")}
          </td>
          <td class="cause">{cause}</td>
        </>
      )}
    </CutTable>
  );
}
