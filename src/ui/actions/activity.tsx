import { anyEvent, eventsOfDag, useResource } from "../api/resource";
import type { Action } from "../api/types";
import { dagPath, runPath, withQuery } from "../api/urls";
import { Table } from "../parts/layout";
import { Empty, Loaded } from "../parts/notices";
import { Pager } from "../parts/pager";
import { Moment } from "../parts/time";
import { useQuery, useTitle } from "../shell/router";

const PAGE = 100;

export function ActionTable({ actions }: { actions: Action[] }) {
  if (actions.length === 0) {
    return <Empty title="Nobody has stepped in">Each trigger, retry, pause and the like is listed here.</Empty>;
  }
  return (
    <Table columns={["When", "Who", "What"]}>
      {actions.map((action) => (
        <tr key={action.id}>
          <td class="tight quiet">
            <Moment time={action.at} />
          </td>
          <td class="tight">{action.actor}</td>
          <td class="words">
            <strong>{action.action}</strong>
            {action.dag && <a href={dagPath(action.dag)}>{action.dag}</a>}
            {action.run && <a href={runPath(action.run)}>run {action.run}</a>}
            {action.detail && <code>{action.detail}</code>}
          </td>
        </tr>
      ))}
    </Table>
  );
}

/** Who did what, to one DAG or to any. */
export function Activity({ dag }: { dag?: string }) {
  // One more than is shown tells whether there are older ones.
  const path = withQuery("/actions", { dag, limit: PAGE + 1, before: useQuery("before") });
  const actions = useResource<Action[]>(path, dag ? eventsOfDag(dag) : anyEvent);
  return (
    <section class="card" aria-label="Activity">
      <Loaded resource={actions}>
        {(data) => (
          <>
            <ActionTable actions={data.slice(0, PAGE)} />
            <Pager older={data.length > PAGE ? data[PAGE - 1]?.id : undefined} />
          </>
        )}
      </Loaded>
    </section>
  );
}

export function ActivityPage() {
  useTitle("Activity");
  return (
    <>
      <h1>Activity</h1>
      <Activity />
    </>
  );
}
