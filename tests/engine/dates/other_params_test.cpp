#include "engine/dates/dates_rig.hpp"

namespace dagward::test {
namespace {

class OtherParams : public DatesRig {
 protected:
  OtherParams() {
    add("d", "schedule: '@hourly', params: {target: live}");
    add("down", "after: d");
  }

  /// Gives the request the earlier backfills, as the daemon does.
  Answer<BackfillPlans> resume(BackfillRequest request) {
    std::vector<engine::EarlierBackfill> earlier;
    for (const auto& [id, stored] : store.backfills) {
      earlier.push_back({stored.record});
      for (const auto& [number, run] : store.runs) {
        if (run.backfill == id && run.state == RunState::Success)
          earlier.back().succeeded.push_back({run.interval_start, run.interval_end});
      }
    }
    request.missing = true;
    auto plans = engine->backfill(request, "tester", now, earlier);
    decide();
    return plans;
  }

  const BackfillRequest staging{
      .dag = "d", .from = "2026-03-02T01:00:00", .to = "2026-03-02T03:00:00", .params = {{"target", "staging"}}};
};

TEST_F(OtherParams, ABackfillWithThemClosesNoGapAndReleasesNothing) {
  failing = {"d "};
  pass(3h);
  failing = {};
  news();
  backfill(staging).value();
  EXPECT_THAT(slots_run("d"), SizeIs(6));
  EXPECT_THAT(gaps("d"), ElementsAre("03-02T01:00..03-02T03:00 3 failed"));
  EXPECT_THAT(slots_run("down"), IsEmpty());
  EXPECT_THAT(news(), IsEmpty());
  backfill({.dag = "d", .missing = true, .params = {{"target", "live"}}}).value();
  EXPECT_THAT(slots_run("down"), SizeIs(3));
}

TEST_F(OtherParams, ABackfillWithThemDoesNotStandInForOneWithout) {
  failing = {"d "};
  pass(3h);
  held = {"d "};
  backfill(staging).value();
  EXPECT_THAT(backfill({.dag = "d", .missing = true})->front().slots, SizeIs(3));
}

TEST_F(OtherParams, MissingGoesOnFromABackfillWithTheSameOnesEvenOverCoveredSlots) {
  pass(3h);
  held = {"d 03-02T02"};
  const BackfillId first = backfill(staging)->front().backfill.record.id;
  EXPECT_THAT(resume(staging).error().message, HasSubstr("is still at some of these slots"));
  engine->cancel_backfill(first, "tester", now).value();
  decide();
  obey_stops();
  held = {};
  ran.clear();
  resume(staging).value();
  EXPECT_THAT(slots_run("d"), ElementsAre("03-02T02:00", "03-02T03:00"));
  EXPECT_THAT(resume(staging)->front().slots, IsEmpty());
}

TEST_F(OtherParams, DownstreamIsRefusedWithThemAndGivenUpIfTheDefaultChanges) {
  pass(3h);
  BackfillRequest chain = staging;
  chain.downstream = true;
  EXPECT_THAT(backfill(chain).error().message, HasSubstr("cover no slot"));
  chain.params = {{"target", "live"}};
  held = {"d "};
  const BackfillId id = backfill(chain)->front().backfill.record.id;
  add("d", "schedule: '@hourly', params: {target: new}");
  EXPECT_THAT(store.backfills.at(id).record.cause, HasSubstr("another default"));
}

TEST_F(OtherParams, ARunWithThemStillWaitsForItsUpstreams) {
  add("up", "schedule: '@hourly', start_paused: true");
  add("d", "schedule: '@hourly', after: up, params: {target: live}");
  set_paused("d", true);
  pass(3h);
  backfill(staging).value();
  trigger_slot("d", "2026-03-02T01:00:00", {{"target", "test"}}).value();
  EXPECT_THAT(ran, IsEmpty());
  backfill({.dag = "up", .missing = true}).value();
  EXPECT_THAT(slots_run("d"), SizeIs(4));
}

}  // namespace
}  // namespace dagward::test
