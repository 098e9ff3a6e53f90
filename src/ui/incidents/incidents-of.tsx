import { incidentEvents, useResource } from "../api/resource";
import type { ListedIncident } from "../api/types";
import { useFirstRows } from "../parts/pager";
import { IncidentList } from "./incident-list";
import { byUrgency, rowsOf } from "./rows";

/** The open incidents that concern one DAG or run. */
export function IncidentsOf({ concerns }: { concerns: (incident: ListedIncident) => boolean }) {
  const all = useResource<ListedIncident[]>("/incidents", incidentEvents).data ?? [];
  const { shown, more } = useFirstRows(byUrgency(rowsOf(all.filter(concerns))), 5);
  if (shown.length === 0) return null;
  return (
    <section class="card" aria-label="Open incidents">
      <IncidentList rows={shown} />
      {more}
    </section>
  );
}
