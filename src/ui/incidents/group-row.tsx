import { asRefusal } from "../api/client";
import type { ListedIncident } from "../api/types";
import { withQuery } from "../api/urls";
import { useFocusHandover } from "../parts/focus";
import { Icon } from "../parts/icon";
import { useFirstRows } from "../parts/pager";
import { Relative } from "../parts/time";
import { useKeptNumber } from "../shell/places";
import { countOf, formatNumber } from "../text/format";
import { AckButton, acknowledge, Cause, IncidentRow } from "./incident-row";
import { countDags, type Row } from "./rows";

/** A browser has six connections to a host, and the page needs some of them for its events and reads. */
const ACKS_AT_ONCE = 4;

/** It names each incident, so one that has joined the group meanwhile is not acked unseen. */
async function acknowledgeAll(incidents: ListedIncident[]): Promise<void> {
  const passOverResolved = (error: unknown) => {
    if (asRefusal(error).status !== 404) throw error;
  };
  for (let start = 0; start < incidents.length; start += ACKS_AT_ONCE) {
    const some = incidents.slice(start, start + ACKS_AT_ONCE);
    await Promise.all(some.map((incident) => acknowledge(incident).catch(passOverResolved)));
  }
}

function Members({ name, members }: { name: string; members: ListedIncident[] }) {
  const { shown, more } = useFirstRows(members, 50, { name });
  return (
    <div class="members">
      <ul aria-label="Incidents of the group">
        {shown.map((incident) => (
          <IncidentRow key={incident.id} incident={incident} />
        ))}
      </ul>
      {more}
    </div>
  );
}

/** A mark that all of the members have, or some of them. */
function Share({ mark, count, of }: { mark: string; count: number; of: number }) {
  return count > 0 ? <span class="tag">{count < of ? `${formatNumber(count)} ${mark}` : mark}</span> : null;
}

/** The incidents of DAGs that have failed by one cause, as one row that opens to them. */
export function GroupRow({ row: { key, members } }: { row: Row }) {
  const [{ group, group_cause, severity, state }] = members;
  const name = `${state} ${key}`;
  const [opened, setOpened] = useKeptNumber(name, 0);
  const unacked = members.filter((incident) => incident.state === "open" && !incident.acked);
  const oldest = members.at(-1) ?? members[0];
  return (
    <li ref={useFocusHandover<HTMLLIElement>()}>
      <div class="incident">
        <Icon name={state === "open" ? severity : "success"} label={state === "open" ? severity : "resolved"} />
        <div class="incident-text">
          <button class="name disclosure" aria-expanded={opened > 0} data-row onClick={() => setOpened(1 - opened)}>
            {countOf(countDags(members), "DAG")} failed by one cause
            <Icon name={opened > 0 ? "up" : "down"} />
          </button>
          <Cause text={group_cause} />
        </div>
        <span class="incident-facts quiet">
          <a href={withQuery("/runs", { group })}>runs of group {group}</a>
          <Relative time={oldest.opened_at} />
          <Share mark="acked" count={members.filter((incident) => incident.acked).length} of={members.length} />
          <Share
            mark="silenced"
            count={members.filter((incident) => incident.silenced_until).length}
            of={members.length}
          />
        </span>
        {unacked.length > 0 && (
          <AckButton
            act={() => acknowledgeAll(unacked)}
            done={`No reminders of ${countOf(unacked.length, "incident")} for 24 hours.`}
          >
            Ack {formatNumber(unacked.length)}
          </AckButton>
        )}
      </div>
      {opened > 0 && <Members name={name} members={members} />}
    </li>
  );
}
