import { useRef, useState } from "preact/hooks";
import type { Plot as Series, PlotPoint, PlottedRun } from "../api/types";
import { runPath, taskPath } from "../api/urls";
import { Icon } from "../parts/icon";
import { useWidth } from "../parts/layout";
import { Moment, Slot } from "../parts/time";
import { navigate } from "../shell/router";
import { formatBrief } from "../text/format";
import { type Mark, PointMark } from "./plot-marks";
import { type Scale, ticksFor } from "./scale";

const HEIGHT = 138;
const DIGIT_WIDTH = 6.5;
const MARGIN = { right: 10, top: 10, bottom: 30 };
/** A run with no value is marked this far below the axis, where it cannot be taken for a zero. */
const BELOW_AXIS = 8;
/** A shorter repeat is too common to mention. */
const FEWEST_UNCHANGED = 3;
const STATE_WORDS = { success: "", failed: ", failed", partial: ", not finished" };

type Point = PlotPoint & { of: PlottedRun; time: number };

function markOf({ state, value, of }: Point): Mark | undefined {
  if (state === "failed") return "failed";
  if (value === null) return "no-value";
  if (state === "partial") return "partial";
  return of.loads_history ? "backfill" : undefined;
}

interface PlotProps {
  series: Series;
  runs: Map<number, PlottedRun>;
  scale: Scale;
  /** The DAG's. */
  zone: string;
}

function Notes({ series, point, scale }: { series: Series; point: Point; scale: Scale }) {
  const isRepeat = point.run === series.latest && point.state === "success" && point.value !== null;
  return (
    <p class="plot-notes quiet">
      {point.drop ? (
        <span class="state warn">
          <Icon name="warning" />
          {point.drop}
        </span>
      ) : (
        point.usual !== undefined && <span>usually {scale.format(point.usual)}</span>
      )}
      {isRepeat && series.unchanged_runs >= FEWEST_UNCHANGED && <span>the same for {series.unchanged_runs} runs</span>}
    </p>
  );
}

export function Plot({ series, runs, scale, zone }: PlotProps) {
  const { task, output } = series;
  const frame = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  const [pointedRun, setPointedRun] = useState<number>();
  const points = series.points.flatMap((point): Point[] => {
    const of = runs.get(point.run);
    return of ? [{ ...point, of, time: Date.parse(of.at) }] : [];
  });
  const pointOf = (run?: number) => points.find((point) => point.run === run);
  const [first, last, shown] = [points[0], points.at(-1), pointOf(pointedRun) ?? pointOf(series.latest)];
  if (!first || !last || !shown) return null;

  const ticks = ticksFor(
    points.flatMap(({ value, usual }) => [value ?? [], usual ?? []].flat()),
    scale,
  );
  const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
  // Ticks that lie close together need all their digits.
  const labels = ticks.map((tick) => (low > 0 ? scale.format : scale.formatTick)(tick));
  const left = 12 + DIGIT_WIDTH * Math.max(5, ...labels.map((label) => label.length));
  const [right, floor] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = ({ time }: Point) => right - ((right - left) * (last.time - time)) / (last.time - first.time || 1);
  const y = (value: number | null) =>
    value === null ? floor + BELOW_AXIS : floor - ((floor - MARGIN.top) * (value - low)) / (high - low);
  const successes = points.filter((point) => !markOf(point));
  const line = successes.map((point) => `${x(point)},${y(point.value)}`).join(" ");
  const usualLine = points.flatMap((point) => (point.usual === undefined ? [] : `${x(point)},${y(point.usual)}`));
  const title = output ? `${output} of ${task ?? ""}` : (task ?? "Whole run");
  const link = task ? taskPath(shown.run, task) : runPath(shown.run);

  function pointAt(event: PointerEvent) {
    const corner = frame.current?.getBoundingClientRect() ?? { left: 0, top: 0 };
    // The height only tells apart two runs of one slot, such as a failure and its backfill.
    const distances = points.map((point) =>
      Math.hypot(corner.left + x(point) - event.clientX, (corner.top + y(point.value) - event.clientY) / 100),
    );
    setPointedRun(points[distances.indexOf(Math.min(...distances))]?.run);
  }

  const step = (event: KeyboardEvent) => {
    const at = points.indexOf(shown);
    if (event.key === "ArrowLeft") setPointedRun((points[at - 1] ?? shown).run);
    if (event.key === "ArrowRight") setPointedRun((points[at + 1] ?? shown).run);
    if (event.key === "Enter") navigate(link);
  };

  // The point is held within the whole card, so that the mouse can reach its link. A finger leaves as it is lifted.
  return (
    <figure
      class="card plot"
      aria-label={title}
      onPointerLeave={(event) => {
        if (event.pointerType !== "touch") setPointedRun(undefined);
      }}
      onFocusOut={({ currentTarget, relatedTarget }) => {
        const stays = relatedTarget instanceof Node && currentTarget.contains(relatedTarget);
        if (!stays) setPointedRun(undefined);
      }}
    >
      <figcaption>
        <h3>{title}</h3>
        {series.fan_out && <span class="quiet">{output ? "sum of its instances" : "largest instance"}</span>}
      </figcaption>
      <div aria-live={pointedRun === undefined ? "off" : "polite"}>
        <p class="plot-value">
          <strong>{shown.value === null ? "no value" : scale.format(shown.value)}</strong>{" "}
          <a href={link}>
            run {shown.run}
            {shown.of.loads_history && ", backfill"}
            {STATE_WORDS[shown.state]}
          </a>
        </p>
        <p class="quiet">
          {shown.of.at_slot ? <Slot time={shown.of.at} zone={zone} /> : <Moment time={shown.of.at} zone={zone} />}
        </p>
        {output && <Notes series={series} point={shown} scale={scale} />}
      </div>
      <div
        ref={frame}
        class="plot-area"
        role="group"
        aria-label={`Plot of ${title}`}
        tabIndex={0}
        onPointerMove={pointAt}
        onPointerDown={pointAt}
        onKeyDown={step}
      >
        <svg width={width} height={HEIGHT} aria-hidden>
          {ticks.map((tick, at) => (
            <g key={tick}>
              <line x1={left} x2={right} y1={y(tick)} y2={y(tick)} />
              <text x={left - 8} y={y(tick) + 4} text-anchor="end">
                {labels[at]}
              </text>
            </g>
          ))}
          <text x={left} y={HEIGHT - 3}>
            {first !== last && formatBrief(first.time, zone)}
          </text>
          <text x={right} y={HEIGHT - 3} text-anchor="end">
            {formatBrief(last.time, zone)}
          </text>
          <polyline class="mark-usual" points={usualLine.join(" ")} />
          <polyline class="mark-success" points={successes.length === 1 ? `${line} ${line}` : line} />
          <circle class="pointed" cx={x(shown)} cy={y(shown.value)} r={markOf(shown) ? 7 : 4} />
          {points.map((point) => {
            const mark = markOf(point);
            return mark && <PointMark key={point.run} mark={mark} x={x(point)} y={y(point.value)} />;
          })}
        </svg>
      </div>
    </figure>
  );
}
