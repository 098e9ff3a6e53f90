import { useRef } from "preact/hooks";
import { GroupRow } from "./group-row";
import { IncidentRow } from "./incident-row";
import { type Row, urgencyOf } from "./rows";

/** A row keeps the most urgent place that it has had, so that an ack does not move the rows under the person's hand. */
function useSteadyOrder(rows: Row[]): Row[] {
  const ranks = useRef(new Map<string, number>());
  const earlier = ranks.current;
  ranks.current = new Map(rows.map((row) => [row.key, Math.min(urgencyOf(row), earlier.get(row.key) ?? Infinity)]));
  const rankOf = (row: Row) => (row.members[0].state === "open" ? (ranks.current.get(row.key) ?? 0) : 0);
  return rows.toSorted((a, b) => rankOf(a) - rankOf(b) || b.members[0].id - a.members[0].id);
}

/** `brief` cuts each cause to one line. */
export function IncidentList({ rows, brief = false }: { rows: Row[]; brief?: boolean }) {
  return (
    <ul class={brief ? "incidents brief" : "incidents"}>
      {useSteadyOrder(rows).map((row) =>
        row.members.length > 1 ? (
          <GroupRow key={row.key} row={row} />
        ) : (
          <IncidentRow key={row.members[0].id} incident={row.members[0]} />
        ),
      )}
    </ul>
  );
}
