import { useLayoutEffect } from "preact/hooks";
import { type Query, withQuery } from "../api/urls";
import { Store, useStore } from "../parts/store";
import { changePlace } from "./places";

const here = (): string => location.pathname + location.search;
const address = new Store(here());

export function navigate(url: string, { replace = false } = {}): void {
  if (replace || url === here()) history.replaceState(history.state, "", url);
  else {
    history.pushState(null, "", url);
    changePlace();
  }
  address.set(here());
}

export function useAddress(): URL {
  return new URL(location.origin + useStore(address));
}

/** The present URL with these parts of its query changed, and on another path if one is given. */
export function hereWith(changed: Query, path = location.pathname): string {
  return withQuery(path, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changed });
}

/** For filters: they belong in the URL, but each keystroke does not belong in the history. */
export function setQuery(changed: Query): void {
  navigate(hereWith(changed), { replace: true });
}

export function useQuery(name: string): string {
  return useAddress().searchParams.get(name) ?? "";
}

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title} · Dagward`;
  }, [title]);
}

/** Makes every link within the page change the view without a reload. */
export function startRouter(): void {
  changePlace();
  addEventListener("popstate", () => {
    changePlace();
    address.set(here());
  });
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest('a[href^="/"]:not([target])') : null;
    const url = link?.getAttribute("href");
    if (!url || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(url);
  });
}
