import type { Health, RunState, TaskState } from "../api/types";
import { inWords } from "../text/format";

export type Tone = "good" | "bad" | "warn" | "busy" | "idle" | "skipped";
export type State = RunState | TaskState | Health | "paused" | "warning" | "critical";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";
const OCTAGON = "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4z";
const TRIANGLE = "M8 2l6.5 11.5h-13z";
const TICK = "M5.2 8.2l2 2 3.6-4";
const CROSS = "M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4";

/** A `solid` shape is filled, and its `lines` are cut out of it. */
interface Drawing {
  solid?: string;
  lines: string;
}

// Each state has a shape of its own, so that none is told by its colour alone.
const STATES: Record<State, Drawing & { tone: Tone }> = {
  success: { tone: "good", solid: RING, lines: TICK },
  failed: { tone: "bad", solid: OCTAGON, lines: CROSS },
  running: { tone: "busy", lines: "M8 1.75A6.25 6.25 0 1 1 1.75 8M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2z" },
  queued: { tone: "idle", lines: `${RING}M5.2 8h.01M8 8h.01M10.8 8h.01` },
  pending: { tone: "idle", lines: RING },
  waiting: { tone: "warn", lines: `${RING}M8 4.8V8l2.2 1.4` },
  skipped: { tone: "skipped", lines: "M3.5 4.5L7 8l-3.5 3.5M9 4.5L12.5 8 9 11.5" },
  upstream_failed: { tone: "warn", lines: `${RING}M8 11V5M5.5 7.5L8 5l2.5 2.5` },
  cancelled: { tone: "idle", lines: `${RING}M3.7 12.3l8.6-8.6` },
  ok: { tone: "good", solid: RING, lines: TICK },
  new: { tone: "idle", lines: RING },
  failing: { tone: "bad", solid: OCTAGON, lines: CROSS },
  stale: { tone: "warn", solid: RING, lines: "M8 4.5V8l2.4 1.5" },
  frozen: {
    tone: "warn",
    lines: "M8 1.5v13M2.4 4.750l11.2 6.5m0-6.5l-11.2 6.5M6.3 2.5L8 4l1.7-1.5M6.3 13.5L8 12l1.7 1.5",
  },
  broken: { tone: "bad", solid: TRIANGLE, lines: "M8 6.2v3M8 11.6v.01" },
  flapping: { tone: "bad", lines: "M1.5 11h3V5h3.5v6h3.5V5h3" },
  suspect: { tone: "warn", solid: RING, lines: "M6.2 6.4a1.8 1.8 0 1 1 1.8 1.8v.6M8 11.2v.01" },
  paused: { tone: "idle", lines: "M5.5 3.5v9M10.5 3.5v9" },
  warning: { tone: "warn", solid: TRIANGLE, lines: "M8 6.2v3M8 11.6v.01" },
  critical: { tone: "bad", solid: OCTAGON, lines: "M8 4.8v3.8M8 11.2v.01" },
};

const SYMBOLS = {
  play: { lines: "M4.5 3l8 5-8 5z" },
  retry: { lines: "M2.5 8A5.5 5.5 0 1 0 4.3 3.9L2.5 5.7m0-3.2v3.2h3.2" },
  close: { lines: "M4 4l8 8m0-8l-8 8" },
  up: { lines: "M4 10l4-4 4 4" },
  down: { lines: "M4 6l4 4 4-4" },
  download: { lines: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10" },
  expand: { lines: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5L9.5 6.5M2.5 13.5l4-4" },
  theme: { lines: `${RING}M8 2v12M10.2 2.6v10.8M12.2 4v8` },
  leave: { lines: "M6.5 2.5h-4v11h4M6.5 8h7.5M11 5l3 3-3 3" },
  keyboard: { lines: "M1.5 4h13v8.5h-13zM4.5 6.8h.01M8 6.8h.01M11.5 6.8h.01M5 9.8h6" },
} satisfies Record<string, Drawing>;

const DRAWINGS: Record<State | keyof typeof SYMBOLS, Drawing & { tone?: Tone }> = { ...STATES, ...SYMBOLS };

export const toneOf = (state: State): Tone => STATES[state].tone;

/** Without a `label` it only decorates, and screen readers pass over it. */
export function Icon({ name, label }: { name: keyof typeof DRAWINGS; label?: string }) {
  const { solid, lines, tone } = DRAWINGS[name];
  return (
    <svg
      class={`icon icon-${name} ${tone ?? ""}`}
      viewBox="0 0 16 16"
      role="img"
      aria-label={label}
      aria-hidden={!label}
    >
      {solid && <path class="solid" d={solid} />}
      <path d={lines} />
    </svg>
  );
}

/** A state as its shape and its name. */
export function StateLabel({ state, pill = false }: { state: State; pill?: boolean }) {
  return (
    <span class={`state ${toneOf(state)} ${pill ? "pill" : ""}`}>
      <Icon name={state} />
      {inWords(state)}
    </span>
  );
}
