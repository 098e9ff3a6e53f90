// The time axis that all tracks of the forecast share.

import type { ComponentChildren } from "preact";
import type { Forecast, Time } from "../api/types";
import { formatBrief, nameZone } from "../text/format";

/** The width of a track in its own units. It is stretched to the room that there is. */
export const TRACK_WIDTH = 1000;

const HOUR_MS = 3_600_000;
const TICK_HOURS = [1, 2, 3, 6, 12, 24, 48, 96, 192];

export interface Axis {
  /** A time outside the forecast is at its edge. */
  xOf: (time: Time | number) => number;
  ticks: { x: number; label: string }[];
}

/** The ticks are at whole hours of the browser's zone, and one at midnight names its day. */
export function axisOf({ from, to }: Forecast, mostTicks: number): Axis {
  const [start, end] = [Date.parse(from), Date.parse(to)];
  const xOf = (time: Time | number) => {
    const share = ((typeof time === "number" ? time : Date.parse(time)) - start) / (end - start);
    return Math.round(Math.min(1, Math.max(0, share)) * TRACK_WIDTH * 100) / 100;
  };
  const stride = TICK_HOURS.find((hours) => hours * HOUR_MS * mostTicks >= end - start) ?? 192;
  const ticks: Axis["ticks"] = [];
  const midnight = new Date(start);
  for (let hours = 0; ; hours += stride) {
    const time = new Date(midnight.getFullYear(), midnight.getMonth(), midnight.getDate(), hours).getTime();
    if (time >= end) return { xOf, ticks };
    const brief = formatBrief(time);
    if (time > start) ticks.push({ x: xOf(time), label: hours % 24 === 0 ? brief.slice(0, -6) : brief.slice(-5) });
  }
}

export function AxisRow({ axis }: { axis: Axis }) {
  return (
    <div class="track-row axis" aria-hidden>
      <small class="wide-only">{nameZone()}</small>
      <div>
        {axis.ticks.map(({ x, label }) => (
          <small key={x} style={{ left: `${(100 * x) / TRACK_WIDTH}%` }}>
            {label}
          </small>
        ))}
      </div>
    </div>
  );
}

/** Its children draw between 0 at the top and 1 at the bottom. */
export function Track({ axis, label, children }: { axis: Axis; label: string; children: ComponentChildren }) {
  return (
    <svg class="time-track" viewBox={`0 0 ${TRACK_WIDTH} 1`} preserveAspectRatio="none" role="img" aria-label={label}>
      <title>{label}</title>
      <path class="ticks" d={axis.ticks.map(({ x }) => `M${x} 0V1`).join("")} />
      {children}
    </svg>
  );
}
