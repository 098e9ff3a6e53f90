import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Meter } from "../parts/bars";
import { Icon } from "../parts/icon";
import { Empty, Missing } from "../parts/notices";
import { useStore } from "../parts/store";
import { recall, remember } from "../shell/memory";
import { asSentence, formatNumber, formatSize } from "../text/format";
import type { LogBuffer } from "./buffer";
import type { Cause, OpenLog } from "./open-log";
import type { LogSession } from "./session";
import { Viewport } from "./viewport";

function save(buffer: LogBuffer, name: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([buffer.contents()], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function Earlier({ log }: { log: OpenLog }) {
  const { unread, notKept, earlierShare } = log.state;
  return (
    <p class="log-note">
      {formatSize(unread)} come before this{notKept > 0 && `, and another ${formatSize(notKept)} were not kept`}.
      {earlierShare === undefined ? (
        <button class="small" onClick={() => log.readEarlier()}>
          Load them
        </button>
      ) : (
        <Meter label="Loading the log" value={earlierShare} total={1} />
      )}
    </p>
  );
}

function tallyOf({ search, hasResult, matchRow, state }: OpenLog): string {
  if (!search && state.refusal) return "Not searched";
  if (!search || !hasResult) return "Searching…";
  if (search.rows.length === 0) return "No match";
  const place = search.rows.indexOf(matchRow ?? -1) + 1;
  return `${formatNumber(place)} of ${formatNumber(search.rows.length)}${search.isDone ? "" : "…"}`;
}

function SearchBox({ session, log }: { session: LogSession; log: OpenLog }) {
  return (
    <>
      <input
        type="search"
        aria-label="Search the log"
        placeholder="Search the log"
        data-search
        value={session.text}
        onInput={(event) => {
          log.noteSteering();
          session.setText(event.currentTarget.value);
        }}
        onKeyDown={(event) => {
          // The Enter that ends a Korean syllable is reported twice.
          if (event.key === "Enter" && !event.isComposing) log.stepMatch(event.shiftKey ? -1 : 1);
        }}
      />
      {session.text && (
        <span class="buttons">
          <output aria-label="Matches">{tallyOf(log)}</output>
          <button class="plain" aria-label="Previous match" onClick={() => log.stepMatch(-1)}>
            <Icon name="up" />
          </button>
          <button class="plain" aria-label="Next match" onClick={() => log.stepMatch(1)}>
            <Icon name="down" />
          </button>
        </span>
      )}
    </>
  );
}

interface LogProps {
  session: LogSession;
  task: string;
  attempt: number;
  cause: Cause | null;
  /** Says whose log it is while it fills the window. */
  heading: ComponentChildren;
  /** A person has begun to read it, by leaving its end or loading its start. */
  onReading: () => void;
}

/** One attempt's log: followed while it grows, and opened at the cause if it failed. */
export function Log({ session, task, attempt, cause, heading, onReading }: LogProps) {
  const { text, enlarging } = session;
  const log = session.logOf(task, attempt);
  useStore(log.revision);
  useLayoutEffect(() => log.setSearch(text), [log, text]);
  useLayoutEffect(() => log.setCause(cause), [log, cause]);
  useLayoutEffect(() => {
    log.open();
    return () => log.close();
  }, [log]);

  const latestOnReading = useRef(onReading);
  latestOnReading.current = onReading;
  const { isBeingRead, isAtEnd, matchRow, causeRow } = log;
  useLayoutEffect(() => {
    if (isBeingRead) latestOnReading.current();
  }, [isBeingRead]);

  const [wraps, setWraps] = useState(recall("wrap") !== "no");
  const { buffer, unread, isComplete, refusal } = log.state;
  return (
    <section class={enlarging.isLarge ? "log large" : "log"}>
      {enlarging.isLarge && <div class="log-heading">{heading}</div>}
      <header>
        <SearchBox session={session} log={log} />
        <span class="buttons last">
          {log.hasCause && (
            <button class="small" onClick={() => log.goToCause()}>
              Cause
            </button>
          )}
          {buffer && !isComplete && (
            <button class="small" aria-pressed={isAtEnd} onClick={() => log.goTo({ align: "end" })}>
              {isAtEnd ? "Following" : "Follow"}
            </button>
          )}
          <button
            class="small"
            aria-pressed={wraps}
            onClick={() => {
              remember("wrap", wraps ? "no" : "yes");
              setWraps(!wraps);
            }}
          >
            Wrap
          </button>
          {buffer && buffer.size > 0 && unread === 0 && (
            <button
              class="plain"
              aria-label="Download"
              title={`Download ${formatSize(buffer.size)}`}
              onClick={() => save(buffer, `run-${session.run}-${task}-${attempt}.log`)}
            >
              <Icon name="download" />
            </button>
          )}
          {enlarging.button}
        </span>
      </header>
      {unread > 0 && <Earlier log={log} />}
      {buffer && refusal && <p class="log-note">{asSentence(refusal.message)}</p>}
      {!buffer && <Missing resource={log.state} />}
      {buffer?.size === 0 && <Empty title={isComplete ? "It printed nothing" : "It has printed nothing yet"} />}
      {buffer && buffer.size > 0 && (
        <Viewport
          key={`${attempt} ${task}`}
          buffer={buffer}
          target={log.target}
          controls={log}
          highlights={{ text, matchRow, causeRow }}
          wraps={wraps}
          hasLineNumbers={unread === 0}
        />
      )}
    </section>
  );
}
