import { useRef } from "preact/hooks";
import type { Trend } from "../api/types";
import { taskPath } from "../api/urls";
import { DURATIONS, NUMBERS, ticksFor } from "../dag/scale";
import { type DagIndex, DagLink } from "../fleet/dag-index";
import { useWidth } from "../parts/layout";
import { Relative } from "../parts/time";
import { formatBrief, nameTime, nameZone } from "../text/format";

const HEIGHT = 120;
const DIGIT_WIDTH = 6.5;
const MARGIN = { right: 10, top: 10, bottom: 22 };

/** The values that the daemon has judged, with its two levels as a step where the new one begins. */
export function TrendPlot({ trend, dags }: { trend: Trend; dags: DagIndex }) {
  const frame = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  const { points, was, now, since } = trend;
  const scale = trend.output === null ? DURATIONS : NUMBERS;
  const ticks = ticksFor([was, now, ...points.map((point) => point.value)], scale);
  const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
  const times = points.map((point) => Date.parse(point.at));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const left = 12 + DIGIT_WIDTH * Math.max(5, ...ticks.map((tick) => scale.formatTick(tick).length));
  const [right, floor] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (time: string) => right - ((right - left) * (last - Date.parse(time))) / (last - first || 1);
  const y = (value: number) => floor - ((floor - MARGIN.top) * (value - low)) / (high - low);
  const subject = trend.output === null ? trend.task : `${trend.task} · ${trend.output}`;
  return (
    <figure class="trend" aria-label={`${trend.dag} ${subject}`}>
      <figcaption>
        <DagLink id={trend.dag} dags={dags} /> <span class="quiet">· {subject}</span>
      </figcaption>
      <p>
        <strong>
          {scale.format(was)} → {scale.format(now)}
        </strong>{" "}
        since <a href={taskPath(trend.first_run, trend.task)}>run {trend.first_run}</a>, <Relative time={since} />
      </p>
      <div ref={frame}>
        <svg width={width} height={HEIGHT} aria-hidden>
          {ticks.map((tick) => (
            <g key={tick}>
              <line x1={left} x2={right} y1={y(tick)} y2={y(tick)} />
              <text x={left - 8} y={y(tick) + 4} text-anchor="end">
                {scale.formatTick(tick)}
              </text>
            </g>
          ))}
          <text x={left} y={HEIGHT - 4}>
            {formatBrief(first)}
          </text>
          <text x={right} y={HEIGHT - 4} text-anchor="end">
            {formatBrief(last)} {nameZone()}
          </text>
          <path d={`M${left} ${y(was)}H${x(since)}V${y(now)}H${right}`} />
          {points.map(({ run, at, value }) => (
            <circle key={run} cx={x(at)} cy={y(value)} r={2.5}>
              <title>{`Run ${run}: ${scale.format(value)}, ${nameTime(at)}`}</title>
            </circle>
          ))}
        </svg>
      </div>
    </figure>
  );
}
