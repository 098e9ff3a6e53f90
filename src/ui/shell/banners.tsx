import { lostAt } from "../api/live";
import { failingReads } from "../api/refresher";
import type { Daemon } from "../api/types";
import { Banner } from "../parts/notices";
import { useStore } from "../parts/store";
import { asSentence, nameTime } from "../text/format";

/** Says why the page may be out of date, and stays in view. Each of these causes those after it, so one is enough. */
function OutOfDateBanner({ daemon }: { daemon?: Daemon }) {
  const since = useStore(lostAt);
  const [failing] = useStore(failingReads).values();
  if (since !== null) {
    return (
      <Banner tone="warn" sticky>
        <strong>Disconnected since {nameTime(since)}.</strong> What you see may be out of date. The page keeps trying;
        if this lasts, check your network, or run <code>dagward ping</code> on the daemon's machine.
      </Banner>
    );
  }
  if (daemon?.database_up === false) {
    return (
      <Banner tone="bad" sticky>
        <strong>The database is away.</strong> What you see may be out of date. Running tasks go on, but nothing new
        starts until it is back. <code>dagward doctor</code> says more.
      </Banner>
    );
  }
  if (!failing) return null;
  return (
    <Banner tone="warn" sticky>
      <strong>Part of this page has not been updated since {nameTime(failing.since)}.</strong>{" "}
      {asSentence(failing.message)} The page keeps trying.
    </Banner>
  );
}

/** What is wrong with the daemon itself, and so bears on every view. */
export function DaemonBanners({ daemon }: { daemon?: Daemon }) {
  const isConnected = useStore(lostAt) === null;
  return (
    <>
      <OutOfDateBanner daemon={daemon} />
      {isConnected && daemon?.stopping && <Banner tone="warn">The daemon is stopping ({daemon.stopping}).</Banner>}
      {isConnected &&
        daemon?.problems.map((problem) => (
          <Banner key={problem} tone="warn">
            {problem}
          </Banner>
        ))}
    </>
  );
}
