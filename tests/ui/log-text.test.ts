// Matches in a log's text, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { LogBuffer, LONGEST_ROW, ROWS_PER_MARK } from "../../src/ui/log/buffer";
import { chooseMatchedLine, searchForMatchedLine } from "../../src/ui/log/cause";
import { findMatches, patternOf } from "../../src/ui/log/matches";
import { LogSearch } from "../../src/ui/log/search";

const bytesOf = (text: string) => new TextEncoder().encode(text);

function bufferOf(text: string): LogBuffer {
  const buffer = new LogBuffer();
  buffer.append(bytesOf(text));
  return buffer;
}

function rowsWith(wanted: string, text: string): number[] {
  const search = new LogSearch(bufferOf(text), wanted);
  search.advance(Infinity);
  return search.rows;
}

await test("a letter is found whether it is written whole or in parts", () => {
  const text = ["한글 café", "한글 café".normalize("NFD"), "하늘".normalize("NFD")].join("\n");
  for (const form of ["NFC", "NFD"]) {
    assert.deepEqual(rowsWith("한글".normalize(form), text), [0, 1]);
    assert.deepEqual(rowsWith("CAFÉ".normalize(form), text), [0, 1]);
    assert.deepEqual(rowsWith("하".normalize(form), text), [2]);
  }
});

await test("a match is found once wherever a row or a block of rows is cut", () => {
  const coloured = `\x1b[38;5;196m${"한글".normalize("NFD")}\x1b[0m끝`;
  const after = `${"x".repeat(100)}\n${"plain\n".repeat(200)}`;
  for (const rowsBefore of [0, ROWS_PER_MARK - 1]) {
    for (let shift = 0; shift < 60; shift++) {
      const text = `${"plain\n".repeat(rowsBefore)}${"x".repeat(LONGEST_ROW - shift)}${coloured}${after}`;
      assert.equal(rowsWith("x한글끝x", text).length, 1, `${rowsBefore} rows, ${shift} bytes`);
    }
  }
});

await test("a match over two rows is marked in both, and none joins two lines or two states of a progress bar", () => {
  const rows = bufferOf(`${"x".repeat(LONGEST_ROW - 5)} two words`).rows(0, Infinity);
  assert.deepEqual(
    [...findMatches(rows, patternOf("two words")).values()],
    [[{ from: LONGEST_ROW - 4, to: LONGEST_ROW, isStart: true }], [{ from: 0, to: 5, isStart: false }]],
  );
  assert.deepEqual(rowsWith("ab", "a\nb"), []);
  assert.deepEqual(rowsWith("doneat", "at 1, done\r".repeat(1000)), []);
});

await test("a match that is completed after its block was searched is found", () => {
  const buffer = bufferOf(`${"plain\n".repeat(ROWS_PER_MARK - 1)}${"x".repeat(LONGEST_ROW - 5)} two wo`);
  const search = new LogSearch(buffer, "two words");
  search.advance(Infinity);
  buffer.append(bytesOf("rds\n"));
  search.advance(Infinity);
  assert.deepEqual(search.rows, [ROWS_PER_MARK - 1]);
});

await test("the line that fail_if_log_matches has matched is the first that is just that line", () => {
  const buffer = bufferOf(`no ERROR 1.5 yet\nERROR 105\nERROR\t1.5\n${"plain\n".repeat(5000)}ERROR 1.5\n`);
  const cause = "ERROR 1.5 (it matches '^ERROR.1\\.')";
  const search = searchForMatchedLine(buffer, cause);
  search?.advance(Infinity);
  assert.equal(chooseMatchedLine(buffer, cause, search?.rows ?? []), 2);
});
