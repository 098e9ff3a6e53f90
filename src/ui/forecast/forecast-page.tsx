import { useMemo } from "preact/hooks";
import { useResource } from "../api/resource";
import type { Forecast } from "../api/types";
import { withQuery } from "../api/urls";
import { MissingOrRefused } from "../fleet/cut-list";
import { type DagIndex, useDagIndex, wholeRefreshes } from "../fleet/dag-index";
import { QueryText, RefreshButton } from "../fleet/query-fields";
import { isNarrow } from "../fleet/screen";
import { Moment } from "../parts/time";
import { useQuery, useTitle } from "../shell/router";
import { countOf } from "../text/format";
import { axisOf } from "./axis";
import { Details, Troubles } from "./findings";
import { Resources } from "./resources";
import { RunTracks } from "./run-tracks";

/** This is enough for a day of 1,000 hourly DAGs. */
const MOST_ITEMS = 25_000;

function Played({ forecast, dags }: { forecast: Forecast; dags: DagIndex }) {
  const axis = useMemo(() => axisOf(forecast, isNarrow() ? 4 : 12), [forecast]);
  return (
    <>
      <p>
        <strong>
          {countOf(forecast.runs.total, "run")} with {countOf(forecast.attempts, "attempt")}
        </strong>{" "}
        from <Moment time={forecast.from} /> to <Moment time={forecast.to} />, at the tasks' usual durations.
      </p>
      <Resources forecast={forecast} axis={axis} />
      <RunTracks forecast={forecast} axis={axis} dags={dags} />
      <Troubles forecast={forecast} dags={dags} />
      <Details forecast={forecast} dags={dags} />
    </>
  );
}

export function ForecastPage() {
  const query = { for: useQuery("for"), assume: useQuery("assume"), limit: MOST_ITEMS };
  const forecast = useResource<Forecast>(withQuery("/forecast", query), wholeRefreshes);
  const dags = useDagIndex();
  useTitle("Forecast");
  return (
    <>
      <div class="heading">
        <h1>Forecast</h1>
        <div class="filters last">
          <QueryText name="for" label="For" placeholder="24h" />
          <QueryText name="assume" label="New tasks take" placeholder="1s" />
          <RefreshButton />
        </div>
      </div>
      {forecast.data ? <Played forecast={forecast.data} dags={dags} /> : <MissingOrRefused resource={forecast} />}
    </>
  );
}
