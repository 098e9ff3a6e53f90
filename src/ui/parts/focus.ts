import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * For a row, or a part of one, that may go while it has the focus. The focus then moves to the row's link, or else to
 * that of the nearest row. It never moves to a button, where a second press of the key would act on something else.
 */
export function useFocusHandover<T extends HTMLElement>(): RefObject<T> {
  const part = useRef<T>(null);
  useLayoutEffect(() => {
    const element = part.current;
    return () => {
      const row = element?.contains(document.activeElement) ? element.closest("li, tr") : null;
      if (!row?.parentElement) return;
      const rows = [...row.parentElement.children];
      const at = rows.indexOf(row);
      const heirs = [...rows.slice(at), ...rows.slice(0, at).reverse()]
        .map((each) => each.querySelector<HTMLElement>("[data-row]"))
        .concat(row.closest("main"));
      // Which of them stay is known only once the view has been drawn.
      queueMicrotask(() => heirs.find((heir) => heir?.isConnected)?.focus({ preventScroll: true }));
    };
  }, []);
  return part;
}
