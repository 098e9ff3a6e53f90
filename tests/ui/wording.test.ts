import assert from "node:assert/strict";
import { test } from "node:test";
import { DURATIONS, NUMBERS, ticksFor } from "../../src/ui/dag/scale";
import { describeCounts, foldedState } from "../../src/ui/text/counts";
import { formatDuration, formatRelative, formatSize, formatSlot } from "../../src/ui/text/format";

await test("durations, sizes and times read well at their edges", () => {
  const durations = [0, 0.012, 0.9999, 9.96, 59.6, 3600, 3725, 90_000].map((seconds) => formatDuration(seconds));
  assert.deepEqual(durations, ["0s", "12ms", "1s", "10s", "1m", "1h", "1h 2m", "1d 1h"]);
  assert.deepEqual([0, 1023, 1536, 100 * 2 ** 20].map(formatSize), ["0 B", "1023 B", "1.5 KiB", "100 MiB"]);
  const noon = Date.parse("2026-03-01T12:00:00Z");
  assert.equal(formatRelative("2026-03-01T09:30:00Z", noon), "2h ago");
  assert.equal(formatRelative("2026-03-01T21:00:45+09:00", noon), "in 45s");
  assert.equal(formatSlot("2026-02-28T18:00:00.000000Z", "Asia/Seoul"), "2026-03-01 03:00");
});

await test("a fan-out is green only when nothing is wrong or left to do", () => {
  assert.equal(foldedState({ success: 99, running: 4, failed: 1 }), "failed");
  assert.equal(foldedState({ success: 99, pending: 1, failed: 0 }), "pending");
  assert.equal(foldedState({ success: 99, skipped: 1 }), "skipped");
  assert.equal(describeCounts({ success: 1200, upstream_failed: 1 }), "1 upstream failed, 1,200 success");
});

await test("an axis starts at zero, unless that would hide how a total grows", () => {
  assert.deepEqual(ticksFor([41, 3890], NUMBERS), [0, 2000, 4000]);
  assert.deepEqual(ticksFor([1_662_100, 1_662_387], NUMBERS), [1_662_100, 1_662_200, 1_662_300, 1_662_400]);
  assert.deepEqual(ticksFor([-3, 2], NUMBERS), [-4, -2, 0, 2]);
  assert.deepEqual(ticksFor([0, 0], NUMBERS), [0, 1]);
  assert.deepEqual(ticksFor([700, 742], DURATIONS), [0, 300, 600, 900]);
});
