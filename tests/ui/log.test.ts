import assert from "node:assert/strict";
import { test } from "node:test";
import { paint, plainText } from "../../src/ui/log/ansi";
import { LogBuffer, LONGEST_ROW } from "../../src/ui/log/buffer";
import { findCause } from "../../src/ui/log/cause";
import { LogSearch } from "../../src/ui/log/search";

const bytesOf = (text: string) => new TextEncoder().encode(text);

function bufferOf(text: string, pieceSize = Infinity): LogBuffer {
  const buffer = new LogBuffer();
  const bytes = bytesOf(text);
  for (let at = 0; at < bytes.length; at += pieceSize) buffer.append(bytes.subarray(at, at + pieceSize));
  return buffer;
}

await test("rows are the same however the bytes were cut", () => {
  const lines = Array.from({ length: 300 }, (_, at) => (at % 50 === 7 ? "한글".repeat(1000) : `line ${at} é`));
  const text = lines.join("\n");
  const whole = bufferOf(text).rows(0, Infinity);
  assert.equal(whole.map((row) => row.text).join(""), text);
  assert.deepEqual(
    whole.flatMap((row) => row.line ?? []),
    lines.map((_, at) => at + 1),
  );
  for (const size of [1, 7, LONGEST_ROW]) {
    const buffer = bufferOf(text, size);
    assert.equal(buffer.rowCount, whole.length);
    assert.deepEqual(buffer.rows(60, 200), whole.slice(60, 200));
  }
});

await test("a progress bar shows whole states, and ends with its last", () => {
  const states = Array.from({ length: 1001 }, (_, at) => `\r${at} of 1000 done`);
  const rows = bufferOf(`${states.join("")}\n`).rows(0, Infinity);
  for (const row of rows) assert.match(plainText(row.text), /^\d+ of 1000 done$/);
  assert.equal(plainText(rows.at(-1)?.text ?? ""), "1000 of 1000 done");
});

await test("colours apply, carry over and end, and other escapes vanish", () => {
  const { spans, pen } = paint("\x1b[1;31mred\x1b[0m \x1b[2K\x1b]8;;http://127.0.0.1/\x07link\x1b[38;5;196m\r\n", {});
  assert.deepEqual(spans[0], { text: "red", pen: { bold: true, colour: [255, 125, 128] } });
  assert.equal(spans.map((span) => span.text).join(""), "red link");
  assert.deepEqual(pen, { colour: [255, 0, 0] });
  assert.deepEqual(paint("\x1b[48;2;1;2;3;4mx\x1b[m", {}).spans[0]?.pen, { background: [1, 2, 3], underline: true });
});

await test("a search sees through colours, takes no pattern, and goes on as the log grows", () => {
  const buffer = bufferOf(`${"plain\n".repeat(63)}a\x1b[31m.B\x1b[0m\naxb\na.b\rwiped\nand a.`);
  const search = new LogSearch(buffer, "A.b");
  search.advance(Infinity);
  assert.deepEqual(search.rows, [63]);
  buffer.append(bytesOf(`b\n${"plain\n".repeat(200)}a.b`));
  assert.equal(search.isDone, false);
  while (!(search.isDone as boolean)) search.advance(0);
  assert.deepEqual(search.rows, [63, 66, 267]);
});

await test("the cause is found however the daemon worded it", () => {
  const buffer = bufferOf(
    [
      "KeyError: 'gems'",
      "12:00:01 \x1b[31mERROR\x1b[0m  disk quota exceeded",
      '{"msg": "the upload has failed", "error": "connection reset by peer"}',
      "RuntimeError: gave up on KeyError: 'gems'",
    ].join("\n"),
  );
  assert.equal(findCause(buffer, "KeyError: 'gems'"), 0);
  assert.equal(findCause(buffer, "ERROR disk quota exceeded (it matches 'ERROR')"), 1);
  assert.equal(findCause(buffer, "it ran past its timeout of 1h; it logged: disk quota exceeded"), 1);
  assert.equal(findCause(buffer, "the upload has failed: connection reset by peer"), 2);
  assert.equal(findCause(buffer, "Database Error in model orders: disk quota exceeded"), 1);
  assert.equal(findCause(buffer, "it exited with 0, but rows is 0, below its min of 1"), undefined);
});
