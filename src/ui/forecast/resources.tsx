import type { Constraint, Forecast, ResourceForecast } from "../api/types";
import { formatDuration, formatNumber, formatSize, inWords } from "../text/format";
import { type Axis, AxisRow, Track } from "./axis";

export function nameOfConstraint({ kind, name }: Constraint): string {
  if (kind === "earlier_runs") return "its earlier runs";
  return [kind === "max_active_tasks" ? kind : inWords(kind), name].filter(Boolean).join(" ");
}

function ResourceRow({ resource, forecast, axis }: { resource: ResourceForecast; forecast: Forecast; axis: Axis }) {
  const { size, peak, full_seconds, timeline } = resource;
  const amount = resource.kind === "memory" ? formatSize : formatNumber;
  const start = Date.parse(forecast.from);
  const xAt = (point: number) => axis.xOf(start + point * forecast.step_seconds * 1000);
  const area = (values: number[], top: number) =>
    `M0 1${values.map((value, at) => `V${1 - Math.min(1, value / (top || 1))}H${xAt(at + 1)}`).join("")}V1z`;
  const mostWaiting = Math.max(0, ...timeline.most_waiting);
  const name = nameOfConstraint(resource);
  const use = `peak ${amount(peak)} of ${amount(size)}`;
  const fullness = full_seconds > 0 ? `full for ${formatDuration(full_seconds)}` : "never full";
  const waiting = `up to ${formatNumber(mostWaiting)} waiting`;
  return (
    <li aria-label={name}>
      <div class="track-row use">
        <span>
          <b>{name}</b>
          <small>
            {use}, {fullness}
          </small>
        </span>
        <Track axis={axis} label={`${name}: ${use}`}>
          <path class="peak" d={area(timeline.peak, size)} />
          <path class="mean" d={area(timeline.mean, size)} />
        </Track>
      </div>
      {mostWaiting > 0 && (
        <div class="track-row">
          <small class="state warn">{waiting}</small>
          <Track axis={axis} label={`${name}: ${waiting}`}>
            <path class="queue" d={area(timeline.most_waiting, mostWaiting)} />
          </Track>
        </div>
      )}
    </li>
  );
}

/** The use of the workers and of each pool. The top of a track is the resource's size. */
export function Resources({ forecast, axis }: { forecast: Forecast; axis: Axis }) {
  return (
    <section class="card" aria-label="Workers and pools">
      <header>
        <h2>Workers and pools</h2>
        <ul class="fleet-legend last" aria-label="Legend">
          {Object.entries({ mean: "mean use", peak: "peak", queue: "tasks waiting" }).map(([kind, meaning]) => (
            <li key={kind}>
              <svg width="12" height="12" aria-hidden>
                <path class={kind} d="M0 0h12v12H0z" />
              </svg>
              {meaning}
            </li>
          ))}
        </ul>
      </header>
      <AxisRow axis={axis} />
      <ul class="tracks">
        {forecast.resources.map((resource) => (
          <ResourceRow key={nameOfConstraint(resource)} resource={resource} forecast={forecast} axis={axis} />
        ))}
      </ul>
    </section>
  );
}
