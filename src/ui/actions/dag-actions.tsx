import { useMemo, useState } from "preact/hooks";
import { post, write } from "../api/client";
import { noEvent, useResource } from "../api/resource";
import type { Cursor, Dag, DagDetail, Run, Time } from "../api/types";
import { dagPath, runPath } from "../api/urls";
import { Icon } from "../parts/icon";
import { navigate } from "../shell/router";
import { nameTime } from "../text/format";
import { ActionButton, ActionDialog } from "./controls";
import { Check, Field, ParamFields, paramsBody, type ParamValues } from "./fields";

export function TriggerDialog({ dag }: { dag: Dag }) {
  const [values, setValues] = useState<ParamValues>(new Map());
  // With the same key, a second press after a lost answer finds the first one's run. Other values are another wish.
  const body = useMemo(
    () => ({ ...paramsBody(dag.params, values), key: `page-${crypto.getRandomValues(new Uint32Array(4)).join("-")}` }),
    [dag, values],
  );
  async function trigger() {
    const run = await post<Run>(`${dagPath(dag.id)}/runs?brief=true`, body);
    navigate(runPath(run.id));
  }
  return (
    <ActionDialog title={`Trigger ${dag.name}`} submit="Trigger" act={trigger} done={`Triggered ${dag.name}.`}>
      <p class="quiet">
        This starts a run as soon as the DAG's limits allow.
        {dag.schedule.length > 0 && " It takes no scheduled run's place."}
        {dag.paused && " The schedule stays paused."}
      </p>
      <ParamFields params={dag.params} values={values} onChange={setValues} />
    </ActionDialog>
  );
}

export function PauseButton({ dag }: { dag: Dag }) {
  return (
    <ActionButton
      act={() => write(`${dagPath(dag.id)}/${dag.paused ? "resume" : "pause"}`)}
      done={`${dag.paused ? "Resumed" : "Paused"} ${dag.name}.`}
    >
      <Icon name={dag.paused ? "play" : "paused"} />
      {dag.paused ? "Resume" : "Pause"}
    </ActionButton>
  );
}

/** `seen` is the end of the silence that is on the screen, if there is one. */
const silence = (dag: string, span: string, seen: Time | null) =>
  write(`${dagPath(dag)}/silence`, { for: span, if_silenced_until: seen ?? "" });

export function SilenceDialog({ dag }: { dag: string }) {
  const [span, setSpan] = useState("2h");
  const until = useResource<DagDetail>(dagPath(dag), noEvent).data?.silenced_until;
  return (
    <ActionDialog
      title={`Silence ${dag}`}
      submit="Silence"
      isReady={until !== undefined}
      act={() => silence(dag, span.replaceAll(" ", ""), until ?? null)}
      done={`Silenced ${dag} for ${span}.`}
    >
      <p class="quiet">
        It goes on running, but sends no new alerts. What is still open when the silence ends is sent then.
      </p>
      {until && <p>This replaces its present silence, which lasts until {nameTime(until)}.</p>}
      <Field label="For" name="for" value={span} onChange={setSpan} required hint="Such as 30m, 2h or 7d." />
    </ActionDialog>
  );
}

export function EndSilenceButton({ dag }: { dag: Dag }) {
  return (
    <ActionButton act={() => silence(dag.id, "0s", dag.silenced_until)} done={`Alerts about ${dag.id} are sent again.`}>
      End silence
    </ActionButton>
  );
}

export function CursorDialog({ dag, cursor }: { dag: string; cursor: Cursor }) {
  const [value, setValue] = useState(cursor.value);
  const [isReset, setReset] = useState(false);
  const [isForAll, setForAll] = useState(false);
  const family = cursor.name.replace(/\[.*$/s, "");
  const name = isForAll ? family : cursor.name;
  const body = { name, if_values: { [cursor.name]: cursor.value } };
  const move = () =>
    isReset ? write(`${dagPath(dag)}/cursor/reset`, body) : write(`${dagPath(dag)}/cursor/set`, { ...body, value });
  return (
    <ActionDialog
      title={`Set the cursor ${cursor.name}`}
      submit={isReset ? "Reset cursor" : "Set cursor"}
      act={move}
      done={`Moved the cursor ${name}.`}
    >
      <p class="quiet">The next run starts from here. A step forward skips data, and a step back fetches it again.</p>
      {!isReset && (
        <Field
          label="Value"
          name="value"
          isFreeText
          value={value}
          onChange={setValue}
          hint={cursor.order && `Its order is ${cursor.order}.`}
        />
      )}
      <Check checked={isReset} onChange={setReset}>
        Go back to its initial value
      </Check>
      {family !== cursor.name && (
        <Check checked={isForAll} onChange={setForAll}>
          Move the cursors of all instances of {family}
        </Check>
      )}
    </ActionDialog>
  );
}
