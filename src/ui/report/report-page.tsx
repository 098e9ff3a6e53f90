import { useMemo } from "preact/hooks";
import { useResource } from "../api/resource";
import type { Report, Trend } from "../api/types";
import { withQuery } from "../api/urls";
import { type Cut, CutList, MissingOrRefused } from "../fleet/cut-list";
import { type DagIndex, useDagIndex, wholeRefreshes } from "../fleet/dag-index";
import { QueryText, RefreshButton, TagAndOwner } from "../fleet/query-fields";
import { Banner } from "../parts/notices";
import { Moment } from "../parts/time";
import { useQuery, useTitle } from "../shell/router";
import { asSentence } from "../text/format";
import { Failures, Retried, SlotLists } from "./lists";
import { TrendPlot } from "./trend-plot";

const MOST_ITEMS = 120;

function Trends({ title, list, dags }: { title: string; list: Cut<Trend>; dags: DagIndex }) {
  return (
    <CutList title={title} list={list}>
      {(shown) => (
        <div class="trends">
          {shown.map((trend) => (
            <TrendPlot key={JSON.stringify([trend.dag, trend.task, trend.output])} trend={trend} dags={dags} />
          ))}
        </div>
      )}
    </CutList>
  );
}

function Findings({ report, dags }: { report: Report; dags: DagIndex }) {
  const { since, failed_runs, removed_until } = report;
  const failedRuns = withQuery("/runs", { failed: true, since, tag: useQuery("tag"), owner: useQuery("owner") });
  return (
    <>
      <p>
        <strong>{asSentence(report.summary)}</strong>{" "}
        <span class="quiet">
          From <Moment time={since} /> to <Moment time={report.until} />.
        </span>{" "}
        {failed_runs > 0 && <a href={failedRuns}>See the failed runs</a>}
      </p>
      {removed_until && (
        <Banner tone="warn">
          Retention has removed history up to <Moment time={removed_until} />, so that part of the period is lacking.
        </Banner>
      )}
      <Failures report={report} dags={dags} />
      <Trends title="Slower" list={report.slower} dags={dags} />
      <Trends title="Outputs that fell" list={report.fallen} dags={dags} />
      <SlotLists report={report} dags={dags} />
      <Retried report={report} dags={dags} />
    </>
  );
}

export function ReportPage() {
  const query = { since: useQuery("since"), tag: useQuery("tag"), owner: useQuery("owner"), limit: MOST_ITEMS };
  const report = useResource<Report>(withQuery("/report", query), wholeRefreshes);
  const dags = useDagIndex();
  const all = useMemo(() => [...dags.values()], [dags]);
  useTitle("Report");
  return (
    <>
      <div class="heading">
        <h1>Report</h1>
        <div class="filters last">
          <QueryText name="since" label="Since" placeholder="7d" />
          <TagAndOwner dags={all} />
          <RefreshButton />
        </div>
      </div>
      {report.data ? <Findings report={report.data} dags={dags} /> : <MissingOrRefused resource={report} />}
    </>
  );
}
