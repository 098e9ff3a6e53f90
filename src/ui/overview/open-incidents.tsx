import { incidentEvents, useResource } from "../api/resource";
import type { Daemon, ListedIncident } from "../api/types";
import { IncidentList } from "../incidents/incident-list";
import { byUrgency, rowsOf } from "../incidents/rows";
import { Icon } from "../parts/icon";
import { countOf, formatNumber } from "../text/format";

const MOST_ROWS = 6;

/** While the database is away, the daemon can count its incidents but not list them. */
function CountedIncidents({ count }: { count: number }) {
  return (
    <section class="card" aria-label="Open incidents">
      <header>
        <h2>{countOf(count, "open incident")}</h2>
        <span class="quiet">The list returns with the database.</span>
      </header>
    </section>
  );
}

export function OpenIncidents({ daemon }: { daemon?: Daemon }) {
  const incidents = useResource<ListedIncident[]>("/incidents", incidentEvents).data;
  const counted = daemon && !daemon.database_up ? daemon.open_incidents : 0;
  if (!incidents?.length && counted > 0) return <CountedIncidents count={counted} />;
  if (!incidents) return null;
  const rows = byUrgency(rowsOf(incidents));
  const leftOut = rows.slice(MOST_ROWS).flatMap((row) => row.members).length;
  return (
    <section class="card" aria-label="Open incidents">
      <header>
        {incidents.length === 0 && <Icon name="ok" />}
        <h2>{incidents.length > 0 ? countOf(incidents.length, "open incident") : "No open incidents"}</h2>
        {leftOut > 0 && <a href="/incidents">See {formatNumber(leftOut)} more</a>}
      </header>
      {rows.length > 0 && <IncidentList rows={rows.slice(0, MOST_ROWS)} brief />}
    </section>
  );
}
