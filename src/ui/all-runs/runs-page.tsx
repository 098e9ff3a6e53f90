import { useMemo } from "preact/hooks";
import { useDagIndex } from "../fleet/dag-index";
import { QueryCheck, QueryText, TagAndOwner } from "../fleet/query-fields";
import { Views } from "../parts/layout";
import { hereWith, useAddress, useTitle } from "../shell/router";
import { LogSearch } from "./log-search";
import { RunList } from "./run-list";

/** They have the same names in the page's URL, in the API and in the commands. */
const SELECTORS = ["dag", "tag", "owner", "failed", "since", "cause", "group"];

export function RunsPage() {
  const { searchParams } = useAddress();
  const selectors = Object.fromEntries(SELECTORS.map((name) => [name, searchParams.get(name)]));
  const dags = useDagIndex();
  const all = useMemo(() => [...dags.values()], [dags]);
  const cleared = Object.fromEntries([...SELECTORS, "before"].map((name) => [name, null]));
  useTitle("Runs");
  return (
    <>
      <div class="heading">
        <h1>Runs</h1>
      </div>
      <div class="filters" role="group" aria-label="Selectors">
        <TagAndOwner dags={all} />
        <QueryText name="dag" label="DAG" placeholder="its id" />
        <QueryText name="since" label="Since" placeholder="e.g. 2h" />
        <QueryText name="cause" label="Cause" placeholder="any text" />
        <QueryText name="group" label="Group" placeholder="number" />
        <QueryCheck name="failed">Only failed</QueryCheck>
        {Object.values(selectors).some(Boolean) && <a href={hereWith(cleared)}>Clear</a>}
      </div>
      <Views
        resets={["before"]}
        views={[
          { name: "", label: "List", content: <RunList selectors={selectors} dags={dags} /> },
          { name: "logs", label: "Search the logs", content: <LogSearch selectors={selectors} dags={dags} /> },
        ]}
      />
    </>
  );
}
