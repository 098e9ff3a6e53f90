const NEWLINE = 10;
const RETURN = 13;
const ESCAPE = 27;
const SPACE = 32;
/** No colour code, and no letter with its marks, is expected to be longer. */
const LONGEST_UNIT = 48;
/** What belongs to the letter before it: accents, and the vowel and the last consonant of a Korean syllable. */
const JOINED = /^[\p{M}\u1160-\u11ff]/u;
/** A longer line goes on in the next row, so that no row costs much to find, search or draw. */
export const LONGEST_ROW = 2048;
/** Only every so many rows' start is kept, so that a log of empty lines needs no index larger than itself. */
export const ROWS_PER_MARK = 64;

export interface Row {
  index: number;
  /** From 1; null for a row that continues a line. */
  line: number | null;
  text: string;
}

const decoder = new TextDecoder();

export const isInsideCharacter = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** A log's bytes as they came, cut into rows only where someone looks. */
export class LogBuffer {
  size = 0;
  private bytes: Uint8Array<ArrayBuffer>;
  private readonly marks = [{ offset: 0, linesBefore: 0 }];
  private closedRows = 0;
  private closedLines = 0;
  /** Where the row starts that may still grow. */
  private openStart = 0;

  constructor(capacity = 0) {
    this.bytes = new Uint8Array(capacity);
  }

  get rowCount(): number {
    return this.closedRows + (this.openStart < this.size ? 1 : 0);
  }

  append(piece: Uint8Array): void {
    if (this.size + piece.length > this.bytes.length) {
      const larger = new Uint8Array(Math.ceil(1.5 * (this.size + piece.length)));
      larger.set(this.contents());
      this.bytes = larger;
    }
    this.bytes.set(piece, this.size);
    this.size += piece.length;
    for (let end = this.endOfRow(this.openStart); end !== null; end = this.endOfRow(end)) {
      this.openStart = end;
      if (this.bytes[end - 1] === NEWLINE) this.closedLines++;
      if (++this.closedRows % ROWS_PER_MARK === 0) this.marks.push({ offset: end, linesBefore: this.closedLines });
    }
  }

  contents(): Uint8Array<ArrayBuffer> {
    return this.bytes.subarray(0, this.size);
  }

  /** Those from `first` up to, but without, `end`. */
  rows(first: number, end: number): Row[] {
    const rows: Row[] = [];
    const mark = Math.floor(Math.max(0, first) / ROWS_PER_MARK);
    let { offset, linesBefore } = this.marks[mark] ?? { offset: this.size, linesBefore: 0 };
    for (let index = mark * ROWS_PER_MARK; index < end && offset < this.size; index++) {
      const next = this.endOfRow(offset) ?? this.size;
      const line = offset === 0 || this.bytes[offset - 1] === NEWLINE ? linesBefore + 1 : null;
      if (index >= first) rows.push({ index, line, text: decoder.decode(this.bytes.subarray(offset, next)) });
      if (this.bytes[next - 1] === NEWLINE) linesBefore++;
      offset = next;
    }
    return rows;
  }

  /**
   * The rows from one mark to the next as one text, which is far quicker to get than each of them. If that ends within a
   * line, it has up to `rowsAhead` more.
   */
  block(mark: number, rowsAhead: number): string {
    const offsetOf = (at: number) => this.marks[at]?.offset ?? this.size;
    let end = offsetOf(mark + 1);
    for (let row = 0; row < rowsAhead && this.bytes[end - 1] !== NEWLINE; row++) end = this.endOfRow(end) ?? this.size;
    return decoder.decode(this.bytes.subarray(offsetOf(mark), end));
  }

  /** Null while the row may still grow. */
  private endOfRow(start: number): number | null {
    const { bytes, size } = this;
    const limit = Math.min(size, start + LONGEST_ROW);
    for (let at = start; at < limit; at++) {
      if (bytes[at] === NEWLINE) return at + 1;
    }
    if (size <= start + LONGEST_ROW) return null;
    // Between two states of a progress bar, or else between words, or else between letters.
    const half = start + LONGEST_ROW / 2;
    for (const separator of [RETURN, SPACE]) {
      const at = bytes.subarray(half, limit).lastIndexOf(separator);
      if (at >= 0) return half + at + 1;
    }
    const lowest = limit - LONGEST_UNIT;
    const escape = bytes.subarray(lowest, limit).lastIndexOf(ESCAPE);
    if (escape >= 0) return lowest + escape;
    // Only characters that are whole before the limit count, so that the cut does not depend on what has come since.
    const startsLetter = (at: number) =>
      !isInsideCharacter(bytes[at]) && !JOINED.test(decoder.decode(bytes.subarray(at, at + 4)));
    let end = limit - 4;
    while (end > lowest && !startsLetter(end)) end--;
    while (end < limit && isInsideCharacter(bytes[end])) end++;
    return end;
  }
}
