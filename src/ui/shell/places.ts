// What a person has scrolled to and opened, for each entry of the browser's history, so that Back and Forward return to it.

import { useLayoutEffect, useState } from "preact/hooks";

interface Place {
  scroll: number;
  values: Map<string, number>;
}

const SIGNS_OF_LIFE = ["wheel", "touchstart", "pointerdown", "keydown"];

const places = new Map<unknown, Place>();
/** What the views on the screen hold now, by name. */
const values = new Map<string, number>();
let entry: unknown;
let stopHolding = (): void => undefined;

/** A view grows as its data comes, so the scroll is set again at each change of size until the person takes over. */
function holdScroll(top: number): void {
  const observer = new ResizeObserver(() => scrollTo(0, top));
  const stop = () => {
    observer.disconnect();
    for (const sign of SIGNS_OF_LIFE) removeEventListener(sign, stop, true);
  };
  observer.observe(document.body);
  for (const sign of SIGNS_OF_LIFE) addEventListener(sign, stop, { capture: true, passive: true });
  stopHolding = stop;
}

/** Call it when the history has moved to another entry, and before the view changes. */
export function changePlace(): void {
  // The browser would scroll before the view has its data.
  history.scrollRestoration = "manual";
  stopHolding();
  if (entry !== undefined) places.set(entry, { scroll: scrollY, values: new Map(values) });
  if (history.state === null) history.replaceState(Math.random(), "");
  entry = history.state;
  const place = places.get(entry);
  if (place) holdScroll(place.scroll);
}

/** As `useState`, but a view that is returned to starts from the value that it was left with. */
export function useKeptNumber(name: string, initial: number): [number, (value: number) => void] {
  const [value, setValue] = useState(() => places.get(entry)?.values.get(name) ?? initial);
  useLayoutEffect(() => {
    values.set(name, value);
    return () => values.delete(name);
  }, [name, value]);
  return [value, setValue];
}
