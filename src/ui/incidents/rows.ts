// Which incidents share a row, and which rows come first.

import type { ListedIncident } from "../api/types";

export interface Row {
  key: string;
  /** One incident, or those of one group. The newest is first. */
  members: [ListedIncident, ...ListedIncident[]];
}

/** The incidents of a group share a row. The rows come in the order of their first members. */
export function rowsOf(incidents: ListedIncident[]): Row[] {
  const rows = new Map<string, Row>();
  for (const incident of incidents) {
    const key = incident.group === null ? `incident ${incident.id}` : `group ${incident.group}`;
    const row = rows.get(key);
    if (row) row.members.push(incident);
    else rows.set(key, { key, members: [incident] });
  }
  return [...rows.values()];
}

/** What nobody has seen to comes first, and then critical before warning. A lower number is more urgent. */
export function urgencyOf({ members }: Row): number {
  const rankOf = ({ acked, silenced_until, severity }: ListedIncident) =>
    (acked || silenced_until ? 2 : 0) + (severity === "critical" ? 0 : 1);
  return Math.min(...members.map(rankOf));
}

export const byUrgency = (rows: Row[]): Row[] => rows.toSorted((a, b) => urgencyOf(a) - urgencyOf(b));

export const countDags = (incidents: ListedIncident[]): number => new Set(incidents.map(({ dag }) => dag)).size;
