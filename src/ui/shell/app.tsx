import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActivityPage } from "../actions/activity";
import { RunsPage } from "../all-runs/runs-page";
import { session } from "../api/client";
import { followEvents } from "../api/live";
import { anyEvent, useResource } from "../api/resource";
import type { Daemon, Session } from "../api/types";
import { CoveragePage } from "../coverage/coverage-page";
import { GraphPage } from "../dag-graph/graph-page";
import { DagPage } from "../dag/dag-page";
import { ForecastPage } from "../forecast/forecast-page";
import { IncidentsPage } from "../incidents/incidents-page";
import { Overview } from "../overview/overview";
import { Empty, Loading } from "../parts/notices";
import { useStore } from "../parts/store";
import { ReportPage } from "../report/report-page";
import { RunPage } from "../run/run-page";
import { DaemonBanners } from "./banners";
import { Header } from "./header";
import { closeDialog, Overlays } from "./overlays";
import { useAddress, useTitle } from "./router";
import { SignIn } from "./sign-in";

function NotFound() {
  useTitle("Not found");
  return (
    <Empty title="There is no such page">
      Every DAG is on the <a href="/">overview</a>.
    </Empty>
  );
}

function partsOf(path: string): string[] {
  try {
    return path.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [path];
  }
}

function viewAt([section, id, ...rest]: string[], daemon?: Daemon): VNode {
  if (!section) return <Overview daemon={daemon} />;
  if (section === "incidents" && !id) return <IncidentsPage />;
  if (section === "activity" && !id) return <ActivityPage />;
  if (section === "runs" && !id) return <RunsPage />;
  if (section === "coverage" && !id) return <CoveragePage />;
  if (section === "graph" && !id) return <GraphPage />;
  if (section === "forecast" && !id) return <ForecastPage />;
  if (section === "report" && !id) return <ReportPage />;
  if (section === "dags" && id && rest.length === 0) return <DagPage id={id} />;
  if (section === "runs" && id && /^\d+$/.test(id)) {
    if (rest.length === 0) return <RunPage id={Number(id)} />;
    if (rest[0] === "tasks" && rest.length > 1) return <RunPage id={Number(id)} task={rest.slice(1).join("/")} />;
  }
  return <NotFound />;
}

function Main({ parts, daemon }: { parts: string[]; daemon?: Daemon }) {
  const [fault] = useErrorBoundary() as [unknown, unknown];
  const element = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    element.current?.focus({ preventScroll: true });
    return closeDialog;
  }, []);
  return (
    <main id="main" ref={element} tabIndex={-1}>
      <DaemonBanners daemon={daemon} />
      {fault ? (
        <Empty title="This view could not be shown">
          Reload the page: the daemon may have been upgraded. {fault instanceof Error && <code>{fault.message}</code>}
        </Empty>
      ) : (
        viewAt(parts, daemon)
      )}
    </main>
  );
}

function SignedIn({ who }: { who: Session }) {
  const parts = partsOf(useAddress().pathname);
  const daemon = useResource<Daemon>("/daemon", anyEvent).data;
  const [isListening, setListening] = useState(false);
  useEffect(() => followEvents(() => setListening(true)), []);
  return (
    <>
      <Header who={who} daemon={daemon} />
      {isListening && <Main key={parts.slice(0, 2).join("/")} parts={parts} daemon={daemon} />}
      <Overlays />
    </>
  );
}

export function App() {
  const who = useStore(session);
  if (who === undefined) return <Loading>Waiting for the daemon…</Loading>;
  return who ? <SignedIn who={who} /> : <SignIn />;
}
