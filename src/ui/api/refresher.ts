import { Store } from "../parts/store";
import { asRefusal, type Refusal } from "./client";

const LEAST_REST_MS = 300;
const RETRY_MS = 3000;

/** The reads that have failed and are being tried again, oldest first. What they last gave may still be shown. */
export const failingReads = new Store<ReadonlyMap<Refresher, { since: number; message: string }>>(new Map());

/** Repeats a read whenever it is asked to, but one at a time, and resting longer after a read that took longer. */
export class Refresher {
  private isWanted = false;
  private isBusy = false;
  private isStopped = false;

  constructor(
    private readonly read: () => Promise<void>,
    private readonly onRefusal: (refusal: Refusal) => void,
  ) {}

  ask(): void {
    this.isWanted = true;
    if (!this.isBusy) void this.work();
  }

  stop(): void {
    this.isStopped = true;
    this.noteFailure(undefined);
  }

  private noteFailure(refusal?: Refusal): void {
    const earlier = failingReads.value.get(this);
    if (earlier?.message === refusal?.message) return;
    const all = new Map(failingReads.value);
    if (refusal) all.set(this, { since: earlier?.since ?? Date.now(), message: refusal.message });
    else all.delete(this);
    failingReads.set(all);
  }

  private async work(): Promise<void> {
    this.isBusy = true;
    while (this.isWanted && !this.isStopped) {
      this.isWanted = false;
      const rest = await this.readOnce();
      await new Promise((resolve) => setTimeout(resolve, rest));
    }
    this.isBusy = false;
  }

  /** Gives the time to rest. */
  private async readOnce(): Promise<number> {
    const start = performance.now();
    try {
      await this.read();
      this.noteFailure(undefined);
      return Math.max(LEAST_REST_MS, 2 * (performance.now() - start));
    } catch (error) {
      const refusal = asRefusal(error);
      if (this.isStopped) return 0;
      this.onRefusal(refusal);
      this.noteFailure(refusal.isPassing ? refusal : undefined);
      this.isWanted ||= refusal.isPassing;
      return refusal.isPassing ? RETRY_MS : LEAST_REST_MS;
    }
  }
}
