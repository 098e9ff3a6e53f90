#include "engine/dates/dates_rig.hpp"

namespace dagward::test {
namespace {

class SchedulesOff : public DatesRig {
 protected:
  void follow_schedules(bool follows) {
    limits.follows_schedules = follows;
    engine->set_limits(limits);
    decide();
  }
};

TEST_F(SchedulesOff, NothingStartsOrAlertsByItselfAndOpenIncidentsResolve) {
  add("up", "schedule: '@hourly', due: 10m, freshness: 2h, start_paused: true", "run: x, cursor: {changes_within: 2h}");
  add("missing", "schedule: '@hourly'");
  add("down", "after: missing");
  add("files", "watch: /in/*");
  restart(3h);
  EXPECT_THAT(engine->open_incidents(), SizeIs(4));
  ran.clear();
  const auto earlier_gaps = gaps("missing");
  follow_schedules(false);
  EXPECT_THAT(engine->open_incidents(), IsEmpty());
  news();
  const SeenFile file{"files", "/in/a", "1"};
  EXPECT_EQ(engine->take_files("files", {&file, 1}, now), 0U);
  pass(24h);
  restart(24h);
  trigger("missing");
  EXPECT_THAT(ran, ElementsAre("missing 03-04T03:00"));
  EXPECT_THAT(news(), IsEmpty());
  EXPECT_EQ(gaps("missing"), earlier_gaps);
  EXPECT_FALSE(engine->dag("missing", now)->next_run);
  EXPECT_THAT(why("down"), HasSubstr("Schedules are off"));
}

TEST_F(SchedulesOff, BackfillsRetriesAndCallsWork) {
  follow_schedules(false);
  add("up", "schedule: '@hourly'");
  add("child", "name: x");
  add("down", "after: up", "dag: child");
  pass(2h);
  failing = {"child 03-02T02"};
  backfill({.dag = "up", .from = "2026-03-02T01:00:00", .to = "2026-03-03", .missing = true, .downstream = true})
      .value();
  EXPECT_THAT(slots_run("child"), ElementsAre("03-02T01:00", "03-02T02:00"));
  failing = {};
  retry(run_of("down", "2026-03-02T02:00:00Z").id).value();
  EXPECT_THAT(slots_run("child"), ElementsAre("03-02T02:00"));
}

TEST_F(SchedulesOff, OnceTheyAreOnAgainTheSlotsThatPassedAreGapsAndDoNotRun) {
  add("up", "schedule: '@hourly', catchup: all");
  add("down", "after: up");
  for (const bool by_restart : {false, true}) {
    follow_schedules(false);
    pass(10h);
    ran.clear();
    if (by_restart) {
      limits.follows_schedules = true;
      restart();
    } else {
      follow_schedules(true);
    }
    EXPECT_EQ(engine->dag("up", now)->gaps, by_restart ? 20 : 10);
    EXPECT_EQ(gaps("down"), gaps("up"));
    pass(1h);
    EXPECT_THAT(ran, SizeIs(2));
    EXPECT_THAT(news(), IsEmpty());
  }
}

}  // namespace
}  // namespace dagward::test
