import type { ComponentChildren } from "preact";
import type { Resource } from "../api/resource";
import { asSentence } from "../text/format";
import { Icon } from "./icon";

const BANNER_ICONS = { bad: "critical", warn: "warning", skipped: "skipped" } as const;

interface BannerProps {
  tone: keyof typeof BANNER_ICONS;
  sticky?: boolean;
  children: ComponentChildren;
}

export function Banner({ tone, sticky = false, children }: BannerProps) {
  return (
    <div class={`banner ${tone} ${sticky ? "sticky" : ""}`} role="alert">
      <Icon name={BANNER_ICONS[tone]} />
      <div>{children}</div>
    </div>
  );
}

/** Says that there is nothing, and what to do about that. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading({ children = "Loading…" }: { children?: ComponentChildren }) {
  return <p class="empty loading">{children}</p>;
}

/** What stands in the place of a resource that has no data. */
export function Missing({ resource: { refusal } }: { resource: Resource<unknown> }) {
  if (!refusal) return <Loading />;
  return (
    <Empty title={asSentence(refusal.message)}>
      {refusal.isPassing ? "The page keeps trying." : <a href="/">Back to the overview</a>}
    </Empty>
  );
}

/** Shows a resource once it is there. */
export function Loaded<T>({ resource, children }: { resource: Resource<T>; children: (data: T) => ComponentChildren }) {
  return resource.data === undefined ? <Missing resource={resource} /> : <>{children(resource.data)}</>;
}
