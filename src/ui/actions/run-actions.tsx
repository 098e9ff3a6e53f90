import { useLayoutEffect, useState } from "preact/hooks";
import { write } from "../api/client";
import type { RunGraph, Task } from "../api/types";
import { runPath, taskPath } from "../api/urls";
import { Icon } from "../parts/icon";
import { hereWith, navigate } from "../shell/router";
import { ActionButton, ActionDialog, DialogButton } from "./controls";
import { Check } from "./fields";

/** The daemon refuses a request with this if the run has been retried, marked or cancelled since it was shown. */
const asShown = (run: RunGraph) => ({ if_last_action: run.actions.at(-1)?.id ?? 0 });

function CancelDialog({ run }: { run: RunGraph }) {
  const [force, setForce] = useState(false);
  return (
    <ActionDialog
      title={`Cancel run ${run.id}`}
      submit="Cancel run"
      isHarsh
      act={() => write(`${runPath(run.id)}/cancel?brief=true`, { force, ...asShown(run) })}
      done={`Cancelling run ${run.id}.`}
    >
      <p class="quiet">Its running tasks are stopped, and the rest do not start. A retry can take it up again.</p>
      <Check checked={force} onChange={setForce}>
        Do without its clean-up tasks (<code>when: always</code>)
      </Check>
    </ActionDialog>
  );
}

export function RunActions({ run }: { run: RunGraph }) {
  if (run.state === "success") return null;
  if (!run.ended_at) return <DialogButton dialog={<CancelDialog run={run} />}>Cancel run…</DialogButton>;
  return (
    <ActionButton
      look="primary"
      act={() => write(`${runPath(run.id)}/retry?brief=true`, { if_ended_at: run.ended_at })}
      done={`Retrying run ${run.id}.`}
    >
      <Icon name="retry" />
      Retry
    </ActionButton>
  );
}

/** An approval is answered, never marked. */
function canBeMarked(task: Task): boolean {
  if (task.question !== undefined || task.reason === "rejected") return false;
  return task.state === "failed" || task.state === "cancelled" || task.state === "waiting";
}

export function TaskActions({ run, task }: { run: RunGraph; task: Task }) {
  const retry = (
    <ActionDialog
      title={`Run again from ${task.id}`}
      submit="Run again"
      act={() => write(`${runPath(run.id)}/retry?brief=true`, { from: task.id, if_ended_at: run.ended_at })}
      done={`Running again from ${task.id}.`}
    >
      <p class="quiet">This task and everything downstream of it run again, even what has succeeded.</p>
    </ActionDialog>
  );
  const mark = (
    <ActionDialog
      title={`Mark ${task.id} as a success`}
      submit="Mark as success"
      act={() =>
        write(`${taskPath(run.id, task.id)}/mark?brief=true`, {
          state: "success",
          if_ended_at: run.ended_at,
          if_state: task.state,
          ...asShown(run),
        })
      }
      done={`Marked ${task.id} as a success.`}
    >
      <p class="quiet">Do this only if its work has been done some other way. The tasks that it held back then run.</p>
    </ActionDialog>
  );
  return (
    <>
      {run.ended_at && (
        <DialogButton look="small" dialog={retry}>
          Run from here…
        </DialogButton>
      )}
      {canBeMarked(task) && (
        <DialogButton look="small" dialog={mark}>
          Mark success…
        </DialogButton>
      )}
    </>
  );
}

export function ApprovalButtons({ run, task }: { run: RunGraph; task: Task }) {
  const path = taskPath(run.id, task.id);
  // Once this question is answered, by anyone, the page would else put the next one under the same button.
  useLayoutEffect(() => navigate(hereWith({}, path), { replace: true }), [path]);
  const answer = (verb: string) => write(`${path}/${verb}?brief=true`, { if_question: task.question, ...asShown(run) });
  const reject = (
    <ActionDialog
      title={`Reject ${task.id}`}
      submit="Reject"
      isHarsh
      act={() => answer("reject")}
      done={`Rejected ${task.id}.`}
    >
      <p class="quiet">The task fails, and what needs it does not run.</p>
    </ActionDialog>
  );
  return (
    <>
      <ActionButton look="primary" act={() => answer("approve")} done={`Approved ${task.id}.`}>
        Approve
      </ActionButton>
      <DialogButton dialog={reject}>Reject…</DialogButton>
    </>
  );
}
