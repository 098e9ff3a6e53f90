// Retries of a run whose data another run has loaded meanwhile.

#include "support/rig.hpp"

namespace dagward::test {
namespace {

class CoveredWork : public Rig {
 protected:
  RunId fetch(Variables outputs = {{"cursor", "10"}}) {
    put("d", "tasks: {fetch: {run: x, cursor: {initial: '1'}}, load: {run: x, needs: fetch}}");
    const RunId run = trigger("d");
    succeed("fetch", std::move(outputs));
    return run;
  }

  void fail_first_slot(const std::string& script) {
    put("d",
        fmt::format("schedule: every 1m\ntasks: {{fetch: {{run: '{}'}}, load: {{run: x, needs: fetch}}}}", script));
    pass(1min);
    succeed("fetch");
    fail("load");
    pass(1min);
    succeed("fetch");
  }
};

TEST_F(CoveredWork, ARetryIsRefusedOnceALaterRunHasMovedTheCursor) {
  const RunId first = fetch();
  fail("load");
  fetch({{"cursor", "12"}});
  EXPECT_THAT(retry(first).error().message, HasSubstr("run 2 has not ended, and reads from the same cursor fetch"));
  succeed("load");
  EXPECT_EQ(retry(first).error().message,
            "a retry of run 1 would load data twice: the cursor fetch has moved since fetch read it\n"
            "Later runs load whatever load has left. To run it all the same: dagward retry 1 --from load");
  ASSERT_TRUE(retry(first, "load"));
  succeed("load");
  EXPECT_EQ(cursor("d"), "12");
}

TEST_F(CoveredWork, OfTwoRunsThatFetchedTheSameDataOnlyOneIsRetried) {
  const RunId first = fetch();
  fail("load");
  const RunId second = fetch();
  fail("load");
  ASSERT_TRUE(retry(first));
  EXPECT_FALSE(retry(second));
  succeed("load");
  EXPECT_FALSE(retry(second));
}

TEST_F(CoveredWork, WhatFollowsACheckpointIsStillOwed) {
  const RunId first = fetch({{"checkpoint", "5"}, {"cursor", "10"}});
  fail("load");
  fetch({{"cursor", "12"}});
  succeed("load");
  EXPECT_TRUE(retry(first));
}

TEST_F(CoveredWork, ARetryIsRefusedOnceALaterRunHasReadTheSameSpan) {
  fail_first_slot("x $DAGWARD_SINCE");
  EXPECT_THAT(retry(1).error().message, HasSubstr("run 2 has not ended, and reads the same span"));
  succeed("load");
  EXPECT_THAT(retry(1).error().message, HasSubstr("has since moved the DAGWARD_SINCE of load"));
}

TEST_F(CoveredWork, AMarkIsRefusedIfTheTasksAfterItWouldLoadTheDataAgain) {
  put("d", "tasks: {fetch: {run: x, cursor: {}}, test: {run: x, needs: fetch}, load: {run: x, needs: test}}");
  const RunId first = trigger("d");
  succeed("fetch", {{"cursor", "10"}});
  fail("test");
  trigger("d");
  succeed("fetch", {{"cursor", "12"}});
  succeed("test");
  succeed("load");
  EXPECT_THAT(mark(first, "test").error().message, AllOf(HasSubstr("twice"), EndsWith("retry 1 --from test")));
}

TEST_F(CoveredWork, ARefusalNamesATaskThatCanStart) {
  put("d", "schedule: every 1m\ntasks: {load: {run: x $DAGWARD_SINCE, needs: copy}, copy: {run: x}}");
  pass(1min);
  fail("copy");
  pass(1min);
  succeed("copy");
  succeed("load");
  EXPECT_THAT(retry(1).error().message, EndsWith("retry 1 --from copy"));
  EXPECT_TRUE(retry(1, "copy"));
}

TEST_F(CoveredWork, ASpanThatAnAllowedSkipHasPassedCanStillBeLoaded) {
  put("d", "schedule: every 1m\ntasks: {load: {run: x $DAGWARD_SINCE, skip_exit_codes: 9, allow_skip: true}}");
  pass(1min);
  fail("load", 9);
  EXPECT_TRUE(retry(1));
}

TEST_F(CoveredWork, AJobThatReadsOnlyItsOwnIntervalIsRetried) {
  fail_first_slot("x $DAGWARD_INTERVAL_START # and not DAGWARD_SINCE");
  succeed("load");
  EXPECT_TRUE(retry(1));
}

}  // namespace
}  // namespace dagward::test
