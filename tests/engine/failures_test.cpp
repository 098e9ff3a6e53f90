// The `failed` incident, and what every incident has in common.

#include "dagward/engine/signature.hpp"
#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Failures : public Rig {
 protected:
  Failures() { put("d", "owner: data team\ntasks: {a: {run: x}}"); }

  RunId fail_once(const std::string& cause = "it broke") {
    const RunId run = trigger("d");
    fail("a", 1, cause);
    return run;
  }

  void succeed_once() {
    trigger("d");
    succeed("a");
  }

  void silence(Duration span) {
    engine->silence("d", span, "tester", now).value();
    decide();
  }
};

TEST(Signatures, TimesAndIdsMakeNoNewCauseAndAnythingElseDoes) {
  const auto same = [](const char* one, const char* other) {
    return engine::signature_of(one) == engine::signature_of(other);
  };
  EXPECT_TRUE(same("timed out after 30.2s at 2026-03-02T03:00:01Z", "timed out after 9s at 2026-11-12T13:10:11.5Z"));
  EXPECT_TRUE(same("request 3f2a9c1e-aaaa-4bcd-beef-0123456789ab failed",
                   "request 99887766-1234-4321-9abc-fedcbafedcba failed"));
  EXPECT_TRUE(
      same("item 412 of /tmp/tmpab_cdefg at 0x7f12, Mon Mar 2", "item 7 of /tmp/tmpx1y2z3w4 at 0x55aa, Tue Apr 14"));
  EXPECT_FALSE(same("HTTP Error 401: nope", "HTTP Error 503: nope"));
  EXPECT_FALSE(same("KeyError: 'gems'", "KeyError: 'name'"));
  EXPECT_FALSE(same("cannot reach s3", "cannot reach ec2"));
}

TEST_F(Failures, TheSameDeathOnEveryRunIsOneIncidentWithRemindersAndARecovery) {
  put("d", "schedule: '@hourly'\ntasks: {a: {run: x}}");
  performer = [&](const Launch& each) {
    return Outcome{.reason = Reason::Exit,
                   .cause = fmt::format("no row {} at {}", each.key.run, format_time(now.wall))};
  };
  pass(26h);
  EXPECT_THAT(news(), ElementsAre("opened failed", "reminder failed", "reminder failed"));
  EXPECT_EQ(store.incidents.at(1).count, 26);
  ASSERT_TRUE(retry(3));
  performer = always_succeeds;
  ASSERT_TRUE(retry(4));
  EXPECT_THAT(news(), IsEmpty());
  pass(1h);
  EXPECT_THAT(news(), ElementsAre("resolved failed"));
  EXPECT_THAT(last_alert().failed_runs, AllOf(SizeIs(25), Not(Contains(::testing::Field(&FailedRun::run, 4)))));
  EXPECT_THAT(store.incidents, SizeIs(1));
}

TEST_F(Failures, ANewCauseIsSentAgainAndAnEarlierOneIsNot) {
  for (const char* cause : {"no token", "no table", "no token"}) fail_once(cause);
  restart();
  fail_once("no table");
  EXPECT_THAT(news(), ElementsAre("opened failed", "updated failed"));
  EXPECT_EQ(last_alert().trouble.cause, "no table");
}

TEST_F(Failures, AnotherExitCodeIsANewCause) {
  for (const int code : {22, 7}) {
    trigger("d");
    end("a", {.reason = Reason::Exit, .cause = "Fetching page 1", .cause_is_last_line = true, .exit_code = code});
  }
  EXPECT_THAT(news(), ElementsAre("opened failed", "updated failed"));
  EXPECT_THAT(last_alert().trouble.notes, ElementsAre(StartsWith("It exited with 7.")));
}

TEST_F(Failures, FurtherCausesInOneRunShareAMessage) {
  put("d", "tasks: {a: {run: x}, b: {run: x}, c: {run: x}, d: {run: x}, e: {run: x}}");
  trigger("d");
  for (const std::string id : {"a", "b", "c"}) fail(id, 1, "no x" + id);
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  pass(1min);
  EXPECT_THAT(news(), ElementsAre("updated failed"));
  for (const std::string id : {"d", "e"}) fail(id, 1, "no x" + id);
  EXPECT_THAT(news(), ElementsAre("updated failed"));
}

TEST_F(Failures, CausesThatAreAlwaysNewDoNotFlood) {
  for (char letter = 'a'; letter <= 'z'; ++letter) fail_once(fmt::format("no gem named x{}x", letter));
  EXPECT_THAT(news(), SizeIs(20));
}

TEST_F(Failures, ARunThatIsSureToFailIsToldAtOnceAndOnlyOnce) {
  put("d",
      "tasks: {a: {run: x, retries: 1, retry_delay: 0s}, long: {run: x}, load: {run: x, needs: [a, long]}, tidy: {run: "
      "x, needs: load, when: always}}");
  trigger("d");
  fail("a");
  EXPECT_THAT(news(), IsEmpty());
  end("a", {.reason = Reason::Exit, .cause = "KeyError", .excerpt = "line\nKeyError"});
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  const IncidentDetails trouble = last_alert().trouble;
  EXPECT_THAT(trouble.failures, ElementsAre(TaskFailure{"a", Reason::Exit, "KeyError", 2}));
  EXPECT_THAT(trouble.blocked, ElementsAre("load"));
  EXPECT_EQ(trouble.log, "line\nKeyError");
  restart();
  succeed("long");
  succeed("tidy");
  EXPECT_THAT(news(), IsEmpty());
  EXPECT_EQ(store.incidents.at(1).count, 1);
}

TEST_F(Failures, ARunThatFailsFurtherAfterANewerOneHasSucceededIsToldAgain) {
  put("d", "max_active_runs: 2\ntasks: {a: {run: x}, b: {run: x}, long: {run: x}}");
  fail_once();
  performer = always_succeeds;
  trigger("d");
  fail("b");
  EXPECT_THAT(news(), ElementsAre("opened failed", "resolved failed", "opened failed"));
}

TEST_F(Failures, ManyFailedTasksAreTenAndACount) {
  limits.workers = 50;
  restart();
  std::string tasks;
  for (int i = 0; i < 25; ++i) tasks += fmt::format("t{}: {{run: x}}, ", i);
  put("d", "tasks: {" + tasks + "}");
  performer = [](const Launch&) { return Outcome{.reason = Reason::Exit, .cause = "no token"}; };
  trigger("d");
  EXPECT_THAT(news(), SizeIs(1));
  EXPECT_THAT(last_alert().trouble.failures, SizeIs(10));
  EXPECT_EQ(last_alert().trouble.failed_count, 25);
}

TEST_F(Failures, AnAlertSaysWhetherTheFileChangedSinceTheLastSuccess) {
  succeed_once();
  const Time success = now.wall;
  pass(1h);
  const RunId run = fail_once();
  EXPECT_EQ(std::tuple(last_alert().file_changed, last_alert().last_success, last_alert().owner),
            std::tuple(false, success, "data team"));
  EXPECT_EQ(last_alert().trouble.steps.back().command, fmt::format("dagward retry {}", run));
  put("d", "tasks: {a: {run: edited}}");
  fail_once("another");
  EXPECT_EQ(last_alert().file_changed, true);
}

TEST_F(Failures, TheRetryOfThatRunResolvesIt) {
  const RunId run = fail_once();
  ASSERT_TRUE(retry(run));
  succeed("a");
  EXPECT_THAT(news(), ElementsAre("opened failed", "resolved failed"));
  EXPECT_THAT(last_alert().failed_runs, IsEmpty());
}

TEST_F(Failures, ALaterRunOfTheSameIntervalMakesItGood) {
  put("d", "schedule: '@daily'\ntasks: {a: {run: x}}");
  fail_once();
  succeed_once();
  EXPECT_EQ(last_alert().event, AlertEvent::Resolved);
  EXPECT_THAT(last_alert().failed_runs, IsEmpty());
}

TEST_F(Failures, ACancelAndAnAllowedFailureAreNone) {
  cancel(trigger("d"));
  obey_stops();
  put("d", "tasks: {a: {run: x, allow_failure: true}}");
  fail_once();
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Failures, ARunThatTimesOutBeforeAnyTaskStartsIsOne) {
  limits.start_tasks = false;
  restart();
  put("d", "timeout: 1h\ntasks: {a: {run: x}}");
  trigger("d");
  pass(1h);
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  EXPECT_EQ(last_alert().trouble.reason, Reason::RunTimeout);
}

TEST_F(Failures, AfterFailuresCountsThemInARow) {
  put("d", "alerts: {after_failures: 2}\ntasks: {a: {run: x}}");
  fail_once();
  succeed_once();
  fail_once();
  EXPECT_THAT(news(), IsEmpty());
  restart();
  fail_once();
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  EXPECT_EQ(last_alert().count, 2);
}

TEST_F(Failures, AnAckStopsRemindersForADayAndNoNewCause) {
  fail_once();
  engine->acknowledge(last_alert().id, "tester", now).value();
  pass(23h);
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  pass(1h);
  EXPECT_THAT(news(), ElementsAre("reminder failed"));
  engine->acknowledge(last_alert().id, "tester", now).value();
  fail_once("something else");
  EXPECT_THAT(news(), ElementsAre("updated failed"));
}

TEST_F(Failures, ANewCauseEndsAnAckAndTheSameCauseDoesNot) {
  fail_once();
  engine->acknowledge(1, "tester", now).value();
  fail_once();
  EXPECT_TRUE(store.incidents.at(1).acked_until);
  fail_once("something else");
  EXPECT_FALSE(store.incidents.at(1).acked_until);
  pass(12h);
  EXPECT_THAT(news(), ElementsAre("opened failed", "updated failed", "reminder failed"));
}

TEST_F(Failures, WhoeverHeardOfAnIncidentHearsOfItsEndEvenDuringASilence) {
  fail_once();
  silence(2h);
  fail_once("something else");
  succeed_once();
  EXPECT_THAT(news(), ElementsAre("opened failed", "resolved failed"));
}

TEST_F(Failures, WhatIsStillOpenWhenASilenceEndsIsSentAndWhatIsOverIsNot) {
  silence(2h);
  fail_once();
  succeed_once();
  fail_once();
  restart(119min);
  EXPECT_THAT(news(), IsEmpty());
  pass(1min);
  EXPECT_THAT(news(), ElementsAre("opened failed"));
  silence(5h);
  silence(0s);
  EXPECT_THAT(news(), ElementsAre("reminder failed"));
}

TEST_F(Failures, ChannelsAreChosenByTheDagAndBySeverity) {
  policy.channels = {{"chat", {}}, {"other", {}}, {"pager", {Severity::Critical}}};
  restart();
  put("d", "alerts: {channels: [chat, pager]}\ntasks: {a: {run: x, slow_after: 1m}}");
  trigger("d");
  pass(1min);
  fail("a");
  std::vector<std::string> routes;
  for (const Message& message : sent)
    routes.push_back(fmt::format("{} to {}", name_of(message.alert.kind), message.channel));
  EXPECT_THAT(routes, ElementsAre("slow to chat", "slow to chat", "failed to chat", "failed to pager"));
}

TEST_F(Failures, AMisspeltChannelLosesNoAlert) {
  put("d", "alerts: {channels: osp}\ntasks: {a: {run: x}}");
  fail_once();
  pass(1min);
  EXPECT_THAT(news(), ElementsAre("opened failed", "opened broken"));
  EXPECT_THAT(engine->dag("d", now)->record.error, EndsWith("did you mean 'ops'?"));
}

TEST_F(Failures, WhatNoChannelHasHadIsSentOnceThereIsOne) {
  const engine::AlertPolicy with_channel = std::exchange(policy, {});
  restart();
  fail_once();
  policy = with_channel;
  restart();
  EXPECT_THAT(news(), ElementsAre("opened failed"));
}

TEST_F(Failures, AnIncidentFollowsARename) {
  fail_once();
  files.clear();
  put("new", "renamed_from: d\ntasks: {a: {run: x}}");
  restart();
  trigger("new");
  succeed("a");
  pass(1h);
  EXPECT_THAT(news(), ElementsAre("opened failed", "resolved failed"));
  EXPECT_EQ(last_alert().id, sent.front().alert.id);
}

}  // namespace
}  // namespace dagward::test
