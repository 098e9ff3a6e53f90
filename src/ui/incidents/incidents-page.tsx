import type { ComponentChildren } from "preact";
import { incidentEvents, useResource } from "../api/resource";
import type { ListedIncident } from "../api/types";
import { withQuery } from "../api/urls";
import { Empty, Missing } from "../parts/notices";
import { ShowMore, useFirstRows } from "../parts/pager";
import { useKeptNumber } from "../shell/places";
import { useTitle } from "../shell/router";
import { IncidentList } from "./incident-list";
import { byUrgency, type Row, rowsOf } from "./rows";

/** This is many more than the rows that are shown at first, so that a large group is whole. */
const RESOLVED_AT_ONCE = 1000;

interface SectionProps {
  title: string;
  rows: Row[];
  ifNone: string;
  /** The footer once all of the rows are shown. */
  children?: ComponentChildren;
}

function Section({ title, rows, ifNone, children }: SectionProps) {
  const { shown, more } = useFirstRows(rows, 50, { name: title });
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
      </header>
      {shown.length > 0 ? <IncidentList rows={shown} /> : <Empty title="None">{ifNone}</Empty>}
      {more || children}
    </section>
  );
}

export function IncidentsPage() {
  const [limit, setLimit] = useKeptNumber("resolved incidents", RESOLVED_AT_ONCE);
  const incidents = useResource<ListedIncident[]>(
    withQuery("/incidents", { all: true, limit: limit + 1 }),
    incidentEvents,
  );
  useTitle("Incidents");
  if (!incidents.data) return <Missing resource={incidents} />;
  const resolved = incidents.data.filter((incident) => incident.state === "resolved");
  return (
    <>
      <h1>Incidents</h1>
      <Section
        title="Open"
        rows={byUrgency(rowsOf(incidents.data.filter((incident) => incident.state === "open")))}
        ifNone="One opens when a run fails or is suspect, a DAG goes stale, or a cursor stands still."
      />
      <Section
        title="Resolved"
        rows={rowsOf(resolved.slice(0, limit))}
        ifNone="An incident resolves by itself once its cause is gone."
      >
        {resolved.length > limit && <ShowMore shown={limit} onMore={() => setLimit(limit + RESOLVED_AT_ONCE)} />}
      </Section>
    </>
  );
}
