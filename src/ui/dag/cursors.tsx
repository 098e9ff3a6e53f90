import { DialogButton } from "../actions/controls";
import { CursorDialog } from "../actions/dag-actions";
import { eventsOfDag, useResource } from "../api/resource";
import type { Cursor, CursorChange } from "../api/types";
import { dagPath, runPath } from "../api/urls";
import { Table } from "../parts/layout";
import { Empty, Loaded, Missing } from "../parts/notices";
import { useFirstRows, useLatestRows } from "../parts/pager";
import { Moment, Relative } from "../parts/time";
import { hereWith, useQuery } from "../shell/router";

function History({ dag }: { dag: string }) {
  const name = useQuery("cursor");
  const path = `${dagPath(dag)}/cursor/history`;
  const { resource, shown, more } = useLatestRows<CursorChange>(path, { name }, eventsOfDag(dag), 50);
  return (
    <section class="card" aria-label="History">
      <header>
        <h2>History{name && ` of ${name}`}</h2>
        {name && <a href={hereWith({ cursor: null })}>All cursors</a>}
      </header>
      <Loaded resource={resource}>
        {() =>
          shown.length === 0 ? (
            <Empty title="It has not moved yet" />
          ) : (
            <Table columns={["When", "Cursor", "Value", "How", "By"]}>
              {shown.map((change, at) => (
                <tr key={at}>
                  <td class="tight quiet">
                    <Moment time={change.at} />
                  </td>
                  <td>{change.name}</td>
                  <td>{change.value === null ? "its initial value" : <code>{change.value}</code>}</td>
                  <td class="tight quiet">{change.source}</td>
                  <td class="tight">
                    {change.run ? <a href={runPath(change.run)}>run {change.run}</a> : change.actor}
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
      {more}
    </section>
  );
}

export function Cursors({ dag }: { dag: string }) {
  const cursors = useResource<Cursor[]>(`${dagPath(dag)}/cursors`, eventsOfDag(dag));
  const { shown, more } = useFirstRows(cursors.data ?? [], 25);
  if (!cursors.data) return <Missing resource={cursors} />;
  if (shown.length === 0) {
    return (
      <Empty title="This DAG has no cursors">
        Give a task the key <code>cursor</code>, and it gets a bookmark that moves only when the work is done.
      </Empty>
    );
  }
  return (
    <>
      <section class="card" aria-label="Cursors">
        <Table columns={["Cursor", "Value", "Moved", ""]}>
          {shown.map((cursor) => (
            <tr key={cursor.name}>
              <td>
                <a class="name" href={hereWith({ cursor: cursor.name })} data-row>
                  {cursor.name}
                </a>
                {cursor.task === null && <span class="tag">no task uses it</span>}
              </td>
              <td>
                {cursor.value ? <code>{cursor.value}</code> : <span class="quiet">empty</span>}
                {!cursor.stored && <span class="tag">initial</span>}
              </td>
              <td class="tight" data-label="moved">
                {cursor.changed_at ? <Relative time={cursor.changed_at} /> : <span class="quiet">never</span>}
              </td>
              <td class="tight last">
                <DialogButton look="small" dialog={<CursorDialog dag={dag} cursor={cursor} />}>
                  Set…
                </DialogButton>
              </td>
            </tr>
          ))}
        </Table>
        {more}
      </section>
      <History dag={dag} />
    </>
  );
}
