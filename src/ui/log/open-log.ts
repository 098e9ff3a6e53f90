import { Store } from "../parts/store";
import type { LogBuffer } from "./buffer";
import { chooseMatchedLine, findCause, searchForMatchedLine } from "./cause";
import { LogReader, type LogState } from "./reader";
import { LogSearch } from "./search";
import type { Target } from "./viewport";

/** Short enough to leave each frame time for typing and scrolling. */
const SEARCH_SLICE_MS = 12;
const SLICES_PER_REPORT = 16;
/** More than this is loaded for a cause only when a person asks. */
const MOST_LOADED_FOR_CAUSE = 16 * 1024 * 1024;

export interface Cause {
  text: string;
  /** It is a line that `fail_if_log_matches` has matched, and so need not be near the end. */
  isMatchedLine: boolean;
}

/** One attempt's log as a person has it open: what is loaded, where they are in it, and what has been found. */
export class OpenLog {
  /** It changes whenever there is something new to draw. */
  readonly revision = new Store(0);
  target: Target = { align: "end" };
  isAtEnd = true;
  search?: LogSearch;
  /** It is false until the search has a first match, or is done. */
  hasResult = false;
  matchRow?: number;
  causeRow?: number;

  private readonly reader: LogReader;
  private buffer?: LogBuffer;
  private topRow = 0;
  private text = "";
  private cause: Cause | null = null;
  private causeSearch: LogSearch | null = null;
  private hasLookedForCause = false;
  private hasShownCause = false;
  /** Where a person has asked to go, once the earlier part is there. */
  private wanted?: "start" | "cause";
  private isSteered = false;
  private hasAskedForEarlier = false;
  private timer?: number;
  private slices = 0;
  private isShown = false;

  constructor(path: string, attempt: number) {
    this.reader = new LogReader(path, attempt);
    this.reader.state.listen(() => this.update());
  }

  get state(): LogState {
    return this.reader.state.value;
  }

  /** Whether a person is reading something that a newer attempt or another task must not replace. */
  get isBeingRead(): boolean {
    return this.isSteered && (!this.isAtEnd || this.hasAskedForEarlier);
  }

  get hasCause(): boolean {
    return this.causeRow !== undefined || (this.causeSearch?.isDone === true && this.state.unread > 0);
  }

  open(): void {
    this.isShown = true;
    this.reader.start();
    this.update();
  }

  /** It can be opened again, at the same place. */
  close(): void {
    this.isShown = this.isSteered = false;
    this.reader.stop();
    this.target = this.presentPlace();
  }

  setCause(cause: Cause | null): void {
    if (cause?.text === this.cause?.text) return;
    this.cause = cause;
    this.forgetCause();
    this.update();
  }

  setSearch(text: string): void {
    if (text === this.text) return;
    this.text = text;
    this.forgetSearch();
    this.update();
  }

  /** A person has scrolled, or typed a search. */
  noteSteering(): void {
    this.wanted = undefined;
    if (this.isSteered) return;
    this.isSteered = true;
    this.redraw();
  }

  notePlace(topRow: number, isAtEnd: boolean): void {
    const wasAtEnd = this.isAtEnd;
    [this.topRow, this.isAtEnd] = [topRow, isAtEnd];
    if (wasAtEnd !== isAtEnd) this.redraw();
  }

  goTo(target: Target): void {
    this.noteSteering();
    this.target = target;
    this.redraw();
  }

  goToStart(): void {
    this.goTo({ row: 0, align: "top" });
    if (this.state.unread > 0) this.readEarlier("start");
  }

  goToCause(): void {
    if (this.causeRow === undefined) this.readEarlier("cause");
    else this.goTo({ row: this.causeRow, align: "middle" });
  }

  stepMatch(step: number): void {
    const rows = this.search?.rows ?? [];
    this.matchRow = rows.at((rows.indexOf(this.matchRow ?? -1) + step) % rows.length);
    if (this.matchRow !== undefined) this.goTo({ row: this.matchRow, align: "middle" });
  }

  readEarlier(wanted?: "start" | "cause"): void {
    this.isSteered = this.hasAskedForEarlier = true;
    this.wanted = wanted;
    this.reader.readEarlier();
    this.redraw();
  }

  private redraw(): void {
    this.revision.set(this.revision.value + 1);
  }

  private presentPlace(): Target {
    return this.isAtEnd ? { align: "end" } : { row: this.topRow, align: "top" };
  }

  private forgetSearch(): void {
    this.search = this.matchRow = undefined;
    this.hasResult = false;
  }

  private forgetCause(): void {
    this.causeSearch = null;
    this.causeRow = undefined;
    this.hasLookedForCause = false;
  }

  private update(): void {
    if (this.isShown) this.review();
    this.redraw();
  }

  /** Brings the place and the searches into line with what has been read and asked for. */
  private review(): void {
    const { buffer, unread, isComplete, refusal } = this.state;
    if (!buffer) return;
    if (buffer !== this.buffer) this.takeBuffer(buffer);
    if (this.cause && isComplete && !this.hasLookedForCause) this.lookForCause(buffer, this.cause);
    if (this.text && unread === 0) this.search ??= new LogSearch(buffer, this.text);
    else if (this.text && !refusal) this.reader.readEarlier();
    this.timer ??= window.setTimeout(() => this.searchOn(buffer));
  }

  private takeBuffer(buffer: LogBuffer): void {
    this.buffer = buffer;
    this.topRow += this.state.rowsAdded;
    if (this.wanted === "start") this.target = { row: 0, align: "top" };
    else this.target = this.state.unread > 0 ? { align: "end" } : this.presentPlace();
    this.forgetSearch();
    this.forgetCause();
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private lookForCause(buffer: LogBuffer, cause: Cause): void {
    this.hasLookedForCause = true;
    if (cause.isMatchedLine) this.causeSearch = searchForMatchedLine(buffer, cause.text);
    else this.takeCause(findCause(buffer, cause.text));
  }

  private takeCause(row: number | undefined): void {
    this.causeRow = row;
    if (row === undefined || this.hasShownCause) return;
    this.hasShownCause = true;
    const isFree = this.isAtEnd && this.matchRow === undefined && this.wanted === undefined;
    if (isFree || this.wanted === "cause") this.target = { row, align: "middle" };
  }

  private searchOn(buffer: LogBuffer): void {
    this.timer = undefined;
    const search = [this.causeSearch, this.search].find((each) => each?.isDone === false);
    if (!this.isShown) return;
    search?.advance(SEARCH_SLICE_MS);
    if (search?.isDone && search === this.causeSearch) this.takeMatchedLine(buffer, search.rows);
    const hasNews = this.takeFirstMatch();
    if (search) this.timer = window.setTimeout(() => this.searchOn(buffer));
    if (hasNews || search?.isDone || ++this.slices % SLICES_PER_REPORT === 0) this.redraw();
  }

  private takeMatchedLine(buffer: LogBuffer, rows: number[]): void {
    this.takeCause(chooseMatchedLine(buffer, this.cause?.text ?? "", rows));
    if (rows.length === 0 && this.state.unread <= MOST_LOADED_FOR_CAUSE) this.reader.readEarlier();
  }

  /** Goes to the first match from the present place on, or else to the last. It says whether it has just done so. */
  private takeFirstMatch(): boolean {
    if (!this.search || this.hasResult) return false;
    const below = this.search.rows.find((row) => row >= this.topRow);
    if (below === undefined && !this.search.isDone) return false;
    this.hasResult = true;
    this.matchRow = below ?? this.search.rows.at(-1);
    if (this.matchRow !== undefined) this.target = { row: this.matchRow, align: "middle" };
    return true;
  }
}
