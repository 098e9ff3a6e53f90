import { formatCompact, formatDuration, formatNumber, formatSize } from "../text/format";

/** How one kind of value is written, and which of its values are round. */
export interface Scale {
  format: (value: number) => string;
  formatTick: (value: number) => string;
  /** The next round value that is no less. */
  roundUp: (value: number) => number;
}

function roundUpDecimal(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power >= value) ?? 10);
}

const ROUND_SECONDS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];

export const NUMBERS: Scale = { format: formatNumber, formatTick: formatCompact, roundUp: roundUpDecimal };
export const SIZES: Scale = {
  format: formatSize,
  formatTick: formatSize,
  roundUp: (bytes) => 2 ** Math.ceil(Math.log2(bytes)),
};
export const DURATIONS: Scale = {
  format: formatDuration,
  formatTick: formatDuration,
  roundUp: (seconds) =>
    (seconds > 2 ? ROUND_SECONDS.find((round) => round >= seconds) : undefined) ?? roundUpDecimal(seconds),
};

/**
 * Round values that take in all of these, the lowest first. They take in zero too, so that a drop looks as large as it
 * is; but not for a number that only creeps, such as a total, whose growth could then not be told from a standstill.
 */
export function ticksFor(values: number[], scale: Scale): number[] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const creeps = scale === NUMBERS && most - least > most / 1e12 && most - least < most / 10;
  const [low, high] = creeps ? [least, most] : [Math.min(0, least), Math.max(0, most)];
  if (values.length === 0 || low === high) return [0, 1];
  const step = scale.roundUp((high - low) / 3);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, at) => (first + at) * step);
}
