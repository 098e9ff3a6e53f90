import type { ComponentChildren } from "preact";
import { ActionButton, DialogButton } from "../actions/controls";
import { SilenceDialog } from "../actions/dag-actions";
import { write } from "../api/client";
import type { ListedIncident } from "../api/types";
import { dagPath, runPath, taskPath, withQuery } from "../api/urls";
import { useFocusHandover } from "../parts/focus";
import { Icon } from "../parts/icon";
import { Relative } from "../parts/time";
import { formatDuration } from "../text/format";

const DAG_VIEWS: Partial<Record<string, string>> = { broken: "yaml", missed: "missed", orphaned: "cursors" };

/** Where the cause is to be seen. */
function placeOf({ dag, run, task, kind }: ListedIncident): string | undefined {
  if (run && task) return taskPath(run, task);
  if (run && ["failed", "flapping", "slow", "approval"].includes(kind)) return runPath(run);
  return dag ? withQuery(dagPath(dag), { view: DAG_VIEWS[kind] ?? "why" }) : undefined;
}

/** What an ack does to an incident of this kind. */
function ackOf(kind: string): { label: string; done: string } {
  if (kind === "suspect") return { label: "Accept as normal", done: "Accepted as normal. It is not reported again." };
  return { label: "Ack", done: "No reminders of it for 24 hours." };
}

export const acknowledge = ({ id, cause }: ListedIncident): Promise<void> =>
  write(`/incidents/${id}/ack`, { if_cause: cause ?? "" });

/** The button goes once it has done its work, and leaves the focus in its row. */
export function AckButton(props: { act: () => Promise<void>; done: string; children: ComponentChildren }) {
  return (
    <span class="buttons" ref={useFocusHandover<HTMLSpanElement>()}>
      <ActionButton look="small" {...props} />
    </span>
  );
}

export function Cause({ text }: { text: string | null }) {
  if (!text) return null;
  return (
    <span class="cause" title={text}>
      {text}
    </span>
  );
}

export function IncidentRow({ incident }: { incident: ListedIncident }) {
  const { id, dag, summary, opened_at, resolved_at, acked, silenced_until } = incident;
  const place = placeOf(incident);
  const ack = ackOf(incident.kind);
  return (
    <li class="incident" ref={useFocusHandover<HTMLLIElement>()}>
      <Icon name={resolved_at ? "success" : incident.severity} label={resolved_at ? "resolved" : incident.severity} />
      <div class="incident-text">
        {place ? (
          <a class="name" href={place} data-row>
            {summary}
          </a>
        ) : (
          <strong tabIndex={-1} data-row>
            {summary}
          </strong>
        )}
        <Cause text={incident.cause} />
      </div>
      <span class="incident-facts quiet">
        <span title={`Incident ${id} (${incident.kind})`}>#{id}</span>
        {incident.count > 1 && <span>{incident.count} times</span>}
        <Relative time={opened_at} />
        {resolved_at && (
          <span>lasted {formatDuration((Date.parse(resolved_at) - Date.parse(opened_at)) / 1000, 1)}</span>
        )}
        {acked && <span class="tag">acked</span>}
        {silenced_until && (
          <span class="tag">
            silence ends <Relative time={silenced_until} />
          </span>
        )}
      </span>
      {!resolved_at && (
        <span class="buttons">
          {!acked && (
            <AckButton act={() => acknowledge(incident)} done={ack.done}>
              {ack.label}
            </AckButton>
          )}
          {dag && !silenced_until && (
            <DialogButton look="small" dialog={<SilenceDialog dag={dag} />}>
              Silence…
            </DialogButton>
          )}
        </span>
      )}
      {incident.kind === "suspect" && !resolved_at && incident.notes.length > 0 && (
        <p class="incident-notes quiet">{incident.notes.join("\n")}</p>
      )}
    </li>
  );
}
