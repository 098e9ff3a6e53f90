import { asRefusal, Refusal, request } from "../api/client";
import { type Query, withQuery } from "../api/urls";
import { Store } from "../parts/store";
import { isInsideCharacter, LogBuffer, LONGEST_ROW } from "./buffer";

const MIB = 1024 * 1024;
/** Quick even on a phone, and far more than the stretch in which a cause is looked for. */
const TAIL_SIZE = MIB;
/** A task that prints for ever must not fill the browser's memory. */
export const LARGEST_SIZE = 256 * MIB;
const POLL_MS = 500;
const RETRY_MS = 2000;
const NEWLINE = 10;

interface Piece {
  bytes: Uint8Array;
  offset: number;
  nextOffset: number;
  isLast: boolean;
  /** Only for a tail. */
  keptBefore: number;
}

export interface LogState {
  /** It is replaced by a longer one when the earlier part has been read. */
  buffer?: LogBuffer;
  /** How many bytes before the buffer can be read. */
  unread: number;
  /** How many more the task printed there, beyond what its log may keep. */
  notKept: number;
  /** From 0 to 1, while the unread ones are being read. */
  earlierShare?: number;
  /** How many rows that put before the rows of the buffer that this one replaced. */
  rowsAdded: number;
  isComplete: boolean;
  refusal?: Refusal;
}

const rest = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** How many bytes to leave out of a tail, so that it starts with a line, or in a long line with a character. */
function brokenStart(tail: Uint8Array): number {
  const lineEnd = tail.subarray(0, Math.min(LONGEST_ROW, tail.length - 1)).indexOf(NEWLINE) + 1;
  return (
    lineEnd ||
    Math.max(
      0,
      tail.subarray(0, 4).findIndex((byte) => !isInsideCharacter(byte)),
    )
  );
}

/** Reads the end of an attempt's log and follows it. What comes before is read only when it is asked for. */
export class LogReader {
  readonly state = new Store<LogState>({ unread: 0, notKept: 0, rowsAdded: 0, isComplete: false });
  private offset = 0;
  private wantsEarlier = false;
  private isWorking = false;
  private isStopped = false;

  constructor(
    private readonly path: string,
    private readonly attempt: number,
  ) {}

  /** After `stop`, it goes on from where it was. */
  start(): void {
    this.isStopped = false;
    if (!this.isWorking) void this.work();
  }

  stop(): void {
    this.isStopped = true;
  }

  readEarlier(): void {
    this.wantsEarlier = this.state.value.unread > 0;
    this.start();
  }

  private update(changed: Partial<LogState>): void {
    this.state.set({ ...this.state.value, refusal: undefined, ...changed });
  }

  private async work(): Promise<void> {
    this.isWorking = true;
    while (!this.isStopped && (this.wantsEarlier || !this.state.value.isComplete)) {
      const { buffer } = this.state.value;
      try {
        if (buffer && this.wantsEarlier) await this.readFromStart(buffer);
        else if (buffer && buffer.size < LARGEST_SIZE) await this.readOn(buffer);
        else await this.readTail();
      } catch (error) {
        const refusal = asRefusal(error);
        const isOver = !refusal.isPassing && !this.wantsEarlier;
        this.wantsEarlier &&= refusal.isPassing;
        this.update({ refusal, earlierShare: undefined });
        if (isOver) break;
        await rest(RETRY_MS);
      }
    }
    this.isWorking = false;
  }

  private async readPiece(query: Query): Promise<Piece> {
    const response = await request(withQuery(this.path, { attempt: this.attempt, ...query }));
    return {
      bytes: new Uint8Array(await response.arrayBuffer()),
      offset: Number(response.headers.get("dagward-offset")),
      nextOffset: Number(response.headers.get("dagward-next-offset")),
      isLast: response.headers.get("dagward-complete") === "true",
      keptBefore: Number(response.headers.get("dagward-kept-before")),
    };
  }

  private async readTail(): Promise<void> {
    const buffer = new LogBuffer();
    let piece = await this.readPiece({ tail: TAIL_SIZE });
    const { offset: start, keptBefore } = piece;
    const leftOut = start > 0 ? brokenStart(piece.bytes) : 0;
    buffer.append(piece.bytes.subarray(leftOut));
    // A piece ends where a file on the daemon's disk does, and only an empty one tells that the log is complete.
    const end = start + TAIL_SIZE;
    while (piece.bytes.length > 0 && piece.nextOffset <= end && !this.isStopped) {
      piece = await this.readPiece({ offset: piece.nextOffset });
      buffer.append(piece.bytes);
    }
    this.offset = piece.nextOffset;
    this.update({
      buffer,
      unread: keptBefore + leftOut,
      notKept: start - keptBefore,
      rowsAdded: 0,
      isComplete: piece.isLast,
    });
  }

  private async readOn(buffer: LogBuffer): Promise<void> {
    const piece = await this.readPiece({ offset: this.offset });
    buffer.append(piece.bytes);
    this.offset = piece.nextOffset;
    if (piece.bytes.length > 0 || piece.isLast || this.state.value.refusal) this.update({ isComplete: piece.isLast });
    if (piece.bytes.length < TAIL_SIZE && !piece.isLast) await rest(POLL_MS);
  }

  private async readFromStart(tail: LogBuffer): Promise<void> {
    const size = this.state.value.unread + tail.size;
    if (size > LARGEST_SIZE) throw new Refusal("the log is too large to load; read it with 'dagward logs'", 413);
    // The extra is for the notes of gaps.
    const whole = new LogBuffer(size + LONGEST_ROW);
    let offset = 0;
    while (offset < this.offset) {
      if (this.isStopped) return;
      this.update({ earlierShare: whole.size / size });
      const { bytes, nextOffset } = await this.readPiece({ offset });
      if (nextOffset <= offset) break;
      // Stopping just where the tail does is what lets the view keep its place. A note of a gap is taken whole.
      const isGap = bytes.length !== nextOffset - offset;
      whole.append(isGap ? bytes : bytes.subarray(0, this.offset - offset));
      offset = isGap ? nextOffset : Math.min(nextOffset, this.offset);
    }
    this.offset = offset;
    this.wantsEarlier = false;
    this.update({ buffer: whole, unread: 0, earlierShare: undefined, rowsAdded: whole.rowCount - tail.rowCount });
  }
}
