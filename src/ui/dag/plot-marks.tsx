import { nameZone } from "../text/format";

/** Each shape is drawn around the point at which its path starts. */
const MARKS = {
  success: { meaning: "succeeded", shape: "m-7 0h14" },
  usual: { meaning: "usual", shape: "m-7 0h14" },
  failed: { meaning: "failed", shape: "m-3.5 -3.5l7 7m0 -7l-7 7" },
  backfill: { meaning: "backfilled", shape: "m-2.5 -2.5h5v5h-5z" },
  partial: { meaning: "skipped or cancelled", shape: "m0 -3.5l3.5 3.5l-3.5 3.5l-3.5 -3.5z" },
  "no-value": { meaning: "no value", shape: "m0 -3v6" },
};

export type Mark = keyof typeof MARKS;

export function PointMark({ mark, x, y }: { mark: Mark; x: number; y: number }) {
  return <path class={`mark-${mark}`} d={`M${x} ${y}${MARKS[mark].shape}`} />;
}

export function Legend({ zone }: { zone: string }) {
  return (
    <ul class="plot-legend quiet" aria-label="Legend">
      {Object.entries(MARKS).map(([mark, { meaning }]) => (
        <li key={mark}>
          <svg width="16" height="12" aria-hidden>
            <PointMark mark={mark as Mark} x={8} y={6} />
          </svg>
          {meaning}
        </li>
      ))}
      <li>Times are in {nameZone(zone)}</li>
    </ul>
  );
}
