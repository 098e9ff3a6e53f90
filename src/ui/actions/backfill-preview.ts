import { useEffect, useState } from "preact/hooks";
import { asRefusal, post, type Refusal, write } from "../api/client";
import { Refresher } from "../api/refresher";
import type { Resource } from "../api/resource";
import type { BackfillPlan } from "../api/types";
import { dagPath } from "../api/urls";

const TYPING_PAUSE_MS = 250;
const CONFLICT = 409;

export interface BackfillPreview {
  plan?: BackfillPlan;
  refusal?: Refusal;
  /** Starts exactly the plan that is shown, and only once. */
  start: (options: { ignore_cursors: boolean }) => Promise<void>;
}

/** A dry run of exactly this request. That of an earlier one is never given. */
export function useBackfillPreview(dag: string, body: object): BackfillPreview {
  const path = `${dagPath(dag)}/backfills`;
  const asked = JSON.stringify({ ...body, ignore_cursors: true, dry_run: true });
  const [round, setRound] = useState(0);
  const [answer, setAnswer] = useState<Resource<BackfillPlan> & { asked?: string; round?: number }>({});

  useEffect(() => {
    let isWanted = true;
    const refresher = new Refresher(
      async () => {
        const data = await post<BackfillPlan>(path, JSON.parse(asked) as object);
        if (isWanted) setAnswer({ asked, round, data });
      },
      (refusal) => setAnswer({ asked, round, refusal }),
    );
    const timer = setTimeout(() => refresher.ask(), TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
      refresher.stop();
    };
  }, [path, asked, round]);

  const { data: plan, refusal }: Resource<BackfillPlan> =
    answer.asked === asked && answer.round === round ? answer : {};
  async function start(options: object) {
    try {
      await write(path, { ...body, ...options, if_fingerprint: plan?.fingerprint ?? "" });
    } catch (error) {
      // After a lost answer the preview must stay, since its fingerprint is what makes a second press safe.
      if (asRefusal(error).status === CONFLICT) setRound(round + 1);
      throw error;
    }
  }
  return { plan, refusal, start };
}
