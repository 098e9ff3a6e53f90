#include "engine/dates/dates_rig.hpp"

namespace dagward::test {
namespace {

class CalledWaits : public DatesRig {
 protected:
  CalledWaits() {
    add("up", "schedule: '@daily'");
    add("child", "after: up, start_paused: true");
    failing = {"up"};
  }

  /// Returns the run of 06:00 on 3 March, whose child lacks that day's slot of `up`.
  RunId start_waiting(const std::string& call = "") {
    pass_until("2026-03-02T12:00:00Z");
    add("parent", "schedule: '0 6 * * *'", "dag: child, " + call);
    pass_until("2026-03-03T06:00:00Z");
    return run_of("parent", "2026-03-03T06:00:00Z").id;
  }

  void mend_up() {
    failing = {};
    backfill({.dag = "up", .missing = true}).value();
  }
};

TEST_F(CalledWaits, TheChildWaitsForItsUpstreamsAndBothRunsSayWhy) {
  const RunId parent = start_waiting();
  restart();
  EXPECT_THAT(slots_run("child"), IsEmpty());
  const auto tells = HasSubstr("up has not covered its slot of 2026-03-03 00:00 UTC (failed)");
  EXPECT_THAT(why(parent), tells);
  EXPECT_THAT(why(task(parent, "parent").child.value()), tells);
  mend_up();
  EXPECT_THAT(slots_run("child"), ElementsAre("03-03T06:00"));
  EXPECT_EQ(state(parent), RunState::Success);
}

TEST_F(CalledWaits, TheTasksTimeoutSaysWhatWasLackingAndARetryWaitsAgain) {
  const RunId parent = start_waiting("timeout: 1h");
  pass(1h);
  EXPECT_EQ(state(parent), RunState::Failed);
  EXPECT_THAT(task(parent, "parent").cause, HasSubstr("to mend that: dagward backfill up --missing"));
  retry(parent).value();
  EXPECT_THAT(slots_run("child"), IsEmpty());
  mend_up();
  EXPECT_EQ(state(parent), RunState::Success);
}

TEST_F(CalledWaits, TheChildsTimeoutIsAnOrdinaryFailureOfItsCaller) {
  add("child", "after: up, start_paused: true, timeout: 1h");
  const RunId parent = start_waiting();
  pass(1h);
  EXPECT_THAT(store.runs.at(parent).cause, HasSubstr("it waited for 1h, and up has not covered"));
  EXPECT_THAT(gaps("parent"), ElementsAre("03-03T06:00..03-03T06:00 1 failed"));
}

TEST_F(CalledWaits, ACancelEndsBothRuns) {
  const RunId parent = start_waiting();
  cancel(parent);
  EXPECT_EQ(state(parent), RunState::Cancelled);
  mend_up();
  EXPECT_THAT(slots_run("child"), IsEmpty());
}

TEST_F(CalledWaits, ForACallerWithoutSlotsItNeedsOnlyTheSlotsThatHaveEnded) {
  add("parent", "name: x", "dag: child");
  pass_until("2026-03-03T09:00:00Z");
  const RunId first = trigger("parent");
  EXPECT_EQ(state(first), RunState::Running);
  mend_up();
  EXPECT_EQ(state(first), RunState::Success);
  pass(1h);
  EXPECT_EQ(state(trigger("parent")), RunState::Success);
}

TEST_F(CalledWaits, ItFollowsARenameOfItsUpstream) {
  const RunId parent = start_waiting();
  files.erase("up");
  add("source", "schedule: '@daily', renamed_from: up");
  backfill({.dag = "source", .missing = true}).value();
  EXPECT_EQ(state(parent), RunState::Success);
}

TEST_F(CalledWaits, ACalleeThatComesAfterItsCallerIsBroken) {
  add("top", "schedule: '@daily'", "dag: parent");
  add("parent", "name: x", "dag: child");
  add("up", "after: top");
  EXPECT_THAT(engine->dag("parent", now)->record.error,
              AllOf(HasSubstr("'dag' would wait for ever"), HasSubstr("up (by the 'after' of child)")));
  EXPECT_EQ(store.runs.at(trigger("top")).reason, Reason::StartError);
}

TEST_F(CalledWaits, ARunThatBeganWithSuchACalleeDoesNotWaitForItself) {
  add("child", "after: parent");
  put("parent", "{schedule: '@daily', tasks: {first: {run: x}, call: {dag: child, needs: first}}}");
  held = {"first"};
  const RunId parent = trigger("parent");
  add("child", "name: mended");
  succeed("first");
  EXPECT_THAT(task(parent, "call").cause, HasSubstr("child comes after parent, whose run 1 waits for this call"));
  retry(parent).value();
  EXPECT_EQ(state(parent), RunState::Success);
}

}  // namespace
}  // namespace dagward::test
