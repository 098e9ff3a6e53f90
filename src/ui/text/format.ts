import type { Time } from "../api/types";

const UNITS: [name: string, seconds: number][] = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** With the two largest units, as `1h 5m`, or with fewer. */
export function formatDuration(seconds: number, units = 2): string {
  if (seconds < 0.9995) return seconds <= 0 ? "0s" : `${Math.round(seconds * 1000)}ms`;
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  let rest = Math.round(seconds);
  const first = UNITS.findIndex(([, size]) => rest >= size);
  const parts = UNITS.slice(first, first + units).map(([name, size]) => {
    const count = Math.floor(rest / size);
    rest -= count * size;
    return count > 0 ? `${count}${name}` : "";
  });
  return parts.join(" ").trim();
}

/** `5m ago`, or `in 2h`. */
export function formatRelative(time: Time, now: number): string {
  const seconds = Math.trunc((Date.parse(time) - now) / 1000);
  if (seconds === 0) return "now";
  const hours = Math.floor(Math.abs(seconds) / 3600);
  // With one unit, a silence of two hours would end "in 1h" from its first second on.
  const units = seconds > 0 && hours > 0 ? 2 : 1;
  // For a daily job, 25 hours and 47 are far from the same.
  const span = hours >= 24 && hours < 72 ? `${hours}h` : formatDuration(Math.abs(seconds), units);
  return seconds < 0 ? `${span} ago` : `in ${span}`;
}

export const BROWSER_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

interface Clock {
  zone: string;
  exact: Intl.DateTimeFormat;
  day: Intl.DateTimeFormat;
  offset: Intl.DateTimeFormat;
}

// Making a formatter takes far longer than using one.
const clocks = new Map<string, Clock>();

function makeClock(timeZone: string): Clock {
  try {
    return {
      zone: timeZone,
      // Swedish happens to write times in the order of ISO 8601.
      exact: new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium", timeZone }),
      day: new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone }),
      offset: new Intl.DateTimeFormat("en", { timeZoneName: "longOffset", timeZone }),
    };
  } catch {
    // The daemon's machine may know a zone that is newer than the browser.
    return makeClock("UTC");
  }
}

function clockOf(zone = BROWSER_ZONE): Clock {
  const clock = clocks.get(zone) ?? makeClock(zone);
  clocks.set(zone, clock);
  return clock;
}

/** The name of the zone that times are written in when this one is asked for. */
export const nameZone = (zone?: string): string => clockOf(zone).zone;

/** `2026-12-31 03:00:00`, in the browser's zone unless another is given. What a person reads needs `nameTime`. */
export function formatTime(time: Time | number, zone?: string): string {
  return clockOf(zone).exact.format(new Date(time));
}

/** As `formatTime`, less the seconds where they are zero. */
export function formatSlot(time: Time, zone?: string): string {
  return formatTime(time, zone).replace(/:00$/, "");
}

/** The zone's name. The offset comes first for a time that the clock shows twice as it is set back. */
function zoneAt(time: Time | number, zone?: string): string {
  const [at, shown] = [new Date(time).getTime(), formatTime(time, zone)];
  const isRepeated = [-60, -30, 30, 60].some((minutes) => formatTime(at + minutes * 60_000, zone) === shown);
  if (!isRepeated) return nameZone(zone);
  const [offset = "+00:00"] = /[+-]\d\d:\d\d$/.exec(clockOf(zone).offset.format(at)) ?? [];
  return `${offset} ${nameZone(zone)}`;
}

/** `2026-12-31 03:00:00 Asia/Seoul`, in the browser's zone unless another is given. */
export const nameTime = (time: Time | number, zone?: string): string =>
  `${formatTime(time, zone)} ${zoneAt(time, zone)}`;

/** `2026-12-31 03:00 Asia/Seoul`, as the commands print a slot and take one. `zone` is its DAG's. */
export const nameSlot = (slot: Time, zone: string): string => `${formatSlot(slot, zone)} ${zoneAt(slot, zone)}`;

/** `Dec 31 03:00`, for an axis, which must name the zone. */
export function formatBrief(time: Time | number, zone?: string): string {
  return `${clockOf(zone).day.format(new Date(time))} ${formatTime(time, zone).slice(11, 16)}`;
}

export function formatSize(bytes: number): string {
  const names = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), names.length - 1);
  const size = bytes / 1024 ** power;
  return `${size < 10 ? Number(size.toFixed(1)) : Math.round(size)} ${names[power] ?? ""}`;
}

const exact = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

export const formatNumber = (value: number): string => exact.format(value);
export const formatCompact = (value: number): string => compact.format(value);

export function countOf(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The daemon gives no count for very many slots. */
export const describeSlots = (count: number | null): string =>
  count === null ? "too many to count" : countOf(count, "slot");

/** A name of the API, such as `upstream_failed`, in words. */
export const inWords = (name: string): string => name.replaceAll("_", " ");

/** The daemon's messages are made to follow a colon. */
export function asSentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

/** How long a run or a task has taken, as the daemon gives it. */
export interface TimeTaken {
  seconds?: number | null;
  running_since?: Time | null;
}

/** How long something took, or has taken by `now`. */
export function secondsOf(span: TimeTaken | { started_at: Time; ended_at: Time }, now = Date.now()): number {
  const between = (from: Time, to: number) => Math.max(0, to - Date.parse(from)) / 1000;
  // A run has a start and an end too, but it may have been idle between them.
  if ("started_at" in span && !("seconds" in span)) return between(span.started_at, Date.parse(span.ended_at));
  const { seconds, running_since } = span as TimeTaken;
  return (seconds ?? 0) + (running_since ? between(running_since, now) : 0);
}
