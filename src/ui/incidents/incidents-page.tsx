import { incidentEvents, useResource } from "../api/resource";
import type { Incident } from "../api/types";
import { Empty, Missing } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { useTitle } from "../shell/router";
import { byUrgency, IncidentList } from "./incident-list";

function Section({ title, incidents, ifNone }: { title: string; incidents: Incident[]; ifNone: string }) {
  const { shown, more } = useFirstRows(incidents, 50);
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
      </header>
      {shown.length > 0 ? <IncidentList incidents={shown} /> : <Empty title="None">{ifNone}</Empty>}
      {more}
    </section>
  );
}

export function IncidentsPage() {
  const incidents = useResource<Incident[]>("/incidents?all=true", incidentEvents);
  useTitle("Incidents");
  if (!incidents.data) return <Missing resource={incidents} />;
  return (
    <>
      <h1>Incidents</h1>
      <Section
        title="Open"
        incidents={byUrgency(incidents.data.filter((incident) => incident.state === "open"))}
        ifNone="One opens when a run fails or is suspect, a DAG goes stale, or a cursor stands still."
      />
      <Section
        title="Resolved"
        incidents={incidents.data.filter((incident) => incident.state === "resolved")}
        ifNone="An incident resolves by itself once its cause is gone."
      />
    </>
  );
}
