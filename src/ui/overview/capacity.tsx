import type { Daemon } from "../api/types";
import { Meter } from "../parts/bars";
import { Moment } from "../parts/time";
import { formatNumber } from "../text/format";

export function Capacity({ daemon }: { daemon: Daemon }) {
  if (daemon.counted_at === null)
    return <p class="capacity quiet">The workers are not counted without the database.</p>;
  // With workers to spare, ready tasks wait for something else.
  const waiting = daemon.database_up && daemon.workers_busy >= daemon.workers ? daemon.tasks_ready : 0;
  const limits = [
    { name: "Workers", used: daemon.workers_busy, size: daemon.workers, waiting },
    ...daemon.pools.map((pool) => ({ ...pool, name: `Pool ${pool.name}` })),
  ];
  return (
    <ul class="capacity" aria-label="Workers and pools in use">
      {limits.map(({ name, used, size, waiting }) => (
        <li key={name}>
          <span class="quiet">{name}</span>
          <Meter label={name} value={used} total={size} />
          {used}/{size}
          {waiting > 0 && <span class="quiet">· {formatNumber(waiting)} waiting</span>}
        </li>
      ))}
      {!daemon.database_up && daemon.pools.length > 0 && (
        <li class="quiet">
          Pools as of <Moment time={daemon.counted_at} />
        </li>
      )}
    </ul>
  );
}
