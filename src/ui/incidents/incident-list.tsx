import { ActionButton, DialogButton } from "../actions/controls";
import { SilenceDialog } from "../actions/dag-actions";
import { write } from "../api/client";
import type { Incident } from "../api/types";
import { dagPath, runPath, taskPath, withQuery } from "../api/urls";
import { Icon } from "../parts/icon";
import { Relative } from "../parts/time";
import { formatDuration, secondsOf } from "../text/format";

const DAG_VIEWS: Partial<Record<string, string>> = { broken: "yaml", missed: "missed", orphaned: "cursors" };

/** Where the cause is to be seen. */
function placeOf({ dag, run, task, kind }: Incident): string | undefined {
  if (run && task) return taskPath(run, task);
  if (run && ["failed", "flapping", "slow", "approval"].includes(kind)) return runPath(run);
  return dag ? withQuery(dagPath(dag), { view: DAG_VIEWS[kind] ?? "why" }) : undefined;
}

/** What an ack does to an incident of this kind. */
function ackOf(kind: string): { label: string; done: string } {
  if (kind === "suspect") return { label: "Accept as normal", done: "Accepted as normal. It is not reported again." };
  return { label: "Ack", done: "No reminders of it for 24 hours." };
}

/** Critical before warning, and else as they came. */
export function byUrgency(incidents: Incident[]): Incident[] {
  return incidents.toSorted((a, b) => Number(b.severity === "critical") - Number(a.severity === "critical"));
}

function IncidentRow({ incident }: { incident: Incident }) {
  const { id, dag, summary, opened_at, resolved_at, acked_until } = incident;
  const place = placeOf(incident);
  const ack = ackOf(incident.kind);
  const isAcked = acked_until !== null && Date.parse(acked_until) > Date.now();
  return (
    <li class="incident">
      <Icon name={resolved_at ? "success" : incident.severity} label={resolved_at ? "resolved" : incident.severity} />
      <div class="incident-text">
        {place ? (
          <a class="name" href={place} data-row>
            {summary}
          </a>
        ) : (
          <strong>{summary}</strong>
        )}
        {incident.cause && (
          <span class="cause" title={incident.cause}>
            {incident.cause}
          </span>
        )}
      </div>
      <span class="incident-age quiet" title={`Incident ${id} (${incident.kind})`}>
        {incident.count > 1 && `${incident.count} times · `}
        <Relative time={opened_at} />
        {resolved_at && ` · lasted ${formatDuration(secondsOf({ started_at: opened_at, ended_at: resolved_at }), 1)}`}
        {!resolved_at && isAcked && " · acked"}
      </span>
      {!resolved_at && (
        <span class="buttons">
          {!isAcked && (
            <ActionButton
              look="small"
              act={() => write(`/incidents/${id}/ack`, { if_cause: incident.cause ?? "" })}
              done={ack.done}
            >
              {ack.label}
            </ActionButton>
          )}
          {dag && (
            <DialogButton look="small" dialog={<SilenceDialog dag={dag} />}>
              Silence…
            </DialogButton>
          )}
        </span>
      )}
    </li>
  );
}

/** `brief` cuts each cause to one line. */
export function IncidentList({ incidents, brief = false }: { incidents: Incident[]; brief?: boolean }) {
  return (
    <ul class={brief ? "incidents brief" : "incidents"}>
      {incidents.map((incident) => (
        <IncidentRow key={incident.id} incident={incident} />
      ))}
    </ul>
  );
}
