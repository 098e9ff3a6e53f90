// Dates as `2026-01-31`. They belong to no zone, so all sums are done in UTC.

const DAY_MS = 86_400_000;

const textOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

export const isDate = (text: string): boolean => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
export const addDays = (date: string, days: number): string => textOf(Date.parse(date) + days * DAY_MS);
export const daysBetween = (from: string, to: string): number => (Date.parse(to) - Date.parse(from)) / DAY_MS;
export const dayOfMonth = (date: string): number => Number(date.slice(8));
/** Monday is 0. */
export const weekdayOf = (date: string): number => (new Date(date).getUTCDay() + 6) % 7;

/** The last day of the month that is so many months after the date's. */
export function endOfMonth(date: string, months = 0): string {
  const day = new Date(date);
  return textOf(Date.UTC(day.getUTCFullYear(), day.getUTCMonth() + months + 1, 0));
}

const longMonths = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });
const shortMonths = new Intl.DateTimeFormat("en", { month: "short", timeZone: "UTC" });

export const longMonthOf = (date: string): string => longMonths.format(new Date(date));
export const shortMonthOf = (date: string): string => shortMonths.format(new Date(date));
