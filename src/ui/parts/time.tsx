import { useEffect, useState } from "preact/hooks";
import type { Time } from "../api/types";
import { formatDuration, formatRelative, nameSlot, nameTime, nameZone, secondsOf } from "../text/format";
import { Store } from "./store";

const ticks = new Store(0);
setInterval(() => ticks.set(ticks.value + 1), 1000);

/** What `compute` makes of the present time. The component renders again only in the seconds when that changes. */
export function useClock<T extends string | number>(compute: (now: number) => T): T {
  const [, setTick] = useState(0);
  const shown = compute(Date.now());
  useEffect(() =>
    ticks.listen((tick) => {
      if (compute(Date.now()) !== shown) setTick(tick);
    }),
  );
  return shown;
}

/** An exact time with the name of its zone, which is the browser's unless another is given. */
export function Moment({ time, zone }: { time: Time | number; zone?: string }) {
  return <time dateTime={new Date(time).toISOString()}>{nameTime(time, zone)}</time>;
}

/** A slot, or the slots from it to `last`. `zone` is their DAG's, since another could put a slot on another day. */
export function Slot({ time, last = time, zone }: { time: Time; last?: Time; zone: string }) {
  const first = nameSlot(time, zone);
  if (last === time) return <time dateTime={time}>{first}</time>;
  return (
    <>
      <time dateTime={time}>{first.replace(` ${nameZone(zone)}`, "")}</time> to{" "}
      <time dateTime={last}>{nameSlot(last, zone)}</time>
    </>
  );
}

/** `5m ago` or `in 2h`, with the exact time on hover. */
export function Relative({ time }: { time: Time }) {
  return (
    <time dateTime={time} title={nameTime(time)}>
      {useClock((now) => formatRelative(time, now))}
    </time>
  );
}

/** How long something took. It counts on until that ends. */
export function Elapsed({ span }: { span: { started_at: Time | null; ended_at: Time | null } }) {
  const text = useClock((now) => formatDuration(span.ended_at ? secondsOf(span) : Math.floor(secondsOf(span, now))));
  return <>{span.started_at ? text : "–"}</>;
}
