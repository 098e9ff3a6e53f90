// Work that did not get done, though nothing exited with an error.

#include "support/rig.hpp"

namespace dagward::test {
namespace {

using std::chrono::days;

class Expectations : public Rig {
 protected:
  /// The cause; empty if the run succeeded.
  std::string judge(const std::string& rows) {
    last = trigger("d");
    succeed("a", {{"rows", rows}, {"cursor", rows}});
    return task(last, "a").cause;
  }

  void expect(const std::string& rule) {
    put("d", "tasks: {a: {run: x, cursor: {initial: start}, expect: {rows: " + rule + "}}}");
  }

  void mark(const std::string& id) {
    engine->mark_success(store.run(last), id, "tester", now).value();
    decide();
  }

  RunId last = 0;
};

TEST_F(Expectations, BoundsAreInclusiveAndNumbersAreNumbers) {
  expect("{min: 1, max: 100}");
  for (const char* rows : {"1", "100", " 42 ", "1e2", "9.5"}) EXPECT_EQ(judge(rows), "") << rows;
  EXPECT_EQ(judge("0"), "it exited with 0, but rows is 0, below its min of 1");
  EXPECT_EQ(task(last, "a").reason, Reason::Expectation);
  for (const char* rows : {"101", "", "nan", "inf", "0x10", "1,000", "12 rows"}) EXPECT_NE(judge(rows), "") << rows;
}

TEST_F(Expectations, BoundsAreComparedByEveryDigit) {
  expect("{min: 100000000000000000000000001, max: 100000000000000000000000002}");
  EXPECT_EQ(judge("100000000000000000000000002"), "");
  EXPECT_THAT(judge("100000000000000000000000000"), HasSubstr("below its min"));
  EXPECT_THAT(judge("100000000000000000000000003"), HasSubstr("above its max"));
}

TEST_F(Expectations, EqualsIsExact) {
  expect("{equals: 123456789012345678901234567890}");
  EXPECT_EQ(judge("123456789012345678901234567890.0"), "");
  EXPECT_NE(judge("123456789012345678901234567891"), "");
  expect("{equals: ok}");
  EXPECT_EQ(judge("ok"), "");
  EXPECT_NE(judge("OK"), "");
}

TEST_F(Expectations, AMissingOutputFailsAndTakesBackTheCheckpoints) {
  expect("{}");
  trigger("d");
  report("a", {.checkpoint = "half"});
  restart();
  succeed("a", {{"checkpoint", "all"}});
  EXPECT_THAT(last_alert().trouble.cause, HasSubstr("never reported the output rows"));
  EXPECT_EQ(cursor("d"), "start");
}

TEST_F(Expectations, ALogMatchTakesThemBackTooButNotOverAnOperator) {
  expect("{}");
  trigger("d");
  report("a", {.checkpoint = "half"});
  end("a", {.reason = Reason::LogMatch});
  EXPECT_EQ(cursor("d"), "start");
  trigger("d");
  report("a", {.checkpoint = "half"});
  engine->move_cursor("d", "a", "mine", CursorSource::Set, "tester", now).value();
  end("a", {.reason = Reason::LogMatch});
  EXPECT_EQ(cursor("d"), "mine");
}

TEST_F(Expectations, ADropIsMeasuredAgainstTheMedianOfTheLastTenSuccesses) {
  expect("{max_drop: 50%}");
  for (int i = 0; i < 12; ++i) judge("100");
  for (const char* rows : {"1000", "1000", "1000", "1000", "1000", "90000"}) EXPECT_EQ(judge(rows), "");
  restart();
  for (int i = 0; i < 12; ++i) EXPECT_THAT(judge("499"), HasSubstr("50% below its usual 1000"));
  EXPECT_EQ(judge("500"), "");
}

TEST_F(Expectations, AMarkAcceptsTheNewLevelAndItsCursor) {
  expect("{max_drop: 50%}");
  judge("1000");
  judge("10");
  EXPECT_THAT(last_alert().trouble.steps, Contains(::testing::Field(&Step::command, "dagward mark 2 a success")));
  mark("a");
  EXPECT_EQ(state(last), RunState::Success);
  EXPECT_EQ(cursor("d"), "10");
  EXPECT_THAT(news(), ElementsAre("opened failed", "resolved failed"));
  EXPECT_NE(judge("4"), "");
  EXPECT_EQ(judge("9"), "");
}

TEST_F(Expectations, AMarkLetsWhatWasBlockedRunAndTheCursorAboveMoveOnlyAfterIt) {
  put("d",
      "tasks: {a: {run: x, cursor: {}}, load: {run: x, needs: a}, index: {run: x, needs: load}, beside: {run: x}}");
  judge("5");
  EXPECT_FALSE(engine->mark_success(store.run(last), "load", "tester", now));
  EXPECT_FALSE(engine->mark_success(store.run(last), "index", "tester", now));
  fail("load");
  mark("load");
  EXPECT_EQ(states(last), "a:success load:success index:running beside:running");
  fail("index");
  succeed("beside");
  EXPECT_EQ(cursor("d"), "");
  mark("index");
  EXPECT_EQ(cursor("d"), "5");
  EXPECT_EQ(state(last), RunState::Success);
}

TEST_F(Expectations, AMarkCallsOffAHandlerThatWaitsForItsRetry) {
  put("d", "tasks: {a: {run: x}, handler: {run: x, needs: a, when: failure, retries: 1}}");
  last = trigger("d");
  fail("a");
  fail("handler");
  mark("a");
  EXPECT_EQ(states(last), "a:success handler:skipped");
}

using Watching = Rig;

TEST_F(Watching, AStatisticThatStandsStillForThreeMonthsIsFrozen) {
  std::string total = "1662387";
  performer = [&](const Launch&) { return Outcome{.exit_code = 0, .outputs = {{"total", total}}}; };
  put("d", "schedule: '@daily'\ntasks: {a: {run: x, expect: {total: {changes_within: 7d}}}}");
  pass(days(7));
  restart();
  EXPECT_THAT(news(), IsEmpty());
  pass(days(1));
  EXPECT_THAT(news(), ElementsAre("opened frozen"));
  const std::string cause = "total has been '1662387' since 2026-03-03 00:00 UTC, and its changes_within is 7d";
  EXPECT_EQ(last_alert().trouble.cause, cause);
  pass(days(83));
  EXPECT_THAT(news(), AllOf(SizeIs(166), Each("reminder frozen")));
  EXPECT_EQ(last_alert().trouble.cause, cause);
  total = "2943744";
  pass(days(1));
  EXPECT_EQ(news().back(), "resolved frozen");
}

TEST_F(Watching, ACursorThatKeepsItsValueIsFrozenEvenIfItNeverMoved) {
  performer = [](const Launch&) { return Outcome{.exit_code = 0, .outputs = {{"cursor", "7"}}}; };
  put("d", "schedule: '@hourly'\ntasks: {a: {run: x, cursor: {initial: 7, changes_within: 5h}}}");
  pass(5h);
  EXPECT_THAT(news(), ElementsAre("opened frozen"));
  engine->move_cursor("d", "a", "8", CursorSource::Set, "tester", now).value();
  decide();
  EXPECT_THAT(news(), ElementsAre("resolved frozen"));
}

TEST_F(Watching, ThreeGreenRunsThatHoldACursorBackAreFrozenUnlessThereWasNothingNew) {
  put("d", "tasks: {a: {run: x, cursor: {initial: 1}}, load: {run: x, needs: a, skip_exit_codes: 9}}");
  const auto run_with = [&](const std::string& value, int code) {
    trigger("d");
    succeed("a", {{"cursor", value}});
    code == 0 ? succeed("load") : fail("load", code);
    restart();
  };
  for (const char* value : {"1", "1", "1", "2", "3"}) run_with(value, 9);
  EXPECT_THAT(news(), IsEmpty());
  run_with("4", 9);
  EXPECT_THAT(news(), ElementsAre("opened frozen"));
  run_with("5", 0);
  EXPECT_THAT(news(), ElementsAre("resolved frozen"));
}

TEST_F(Watching, ADagThatRunsOnlyByHandGoesStaleAndARunOfSkipsDoesNotCount) {
  put("d", "freshness: 2d\ntasks: {a: {run: x, skip_exit_codes: 9}}");
  pass(days(1));
  trigger("d");
  fail("a", 9);
  pass(days(1));
  EXPECT_THAT(news(), ElementsAre("opened stale"));
  EXPECT_THAT(last_alert().trouble.cause, HasSubstr("was skipped"));
  trigger("d");
  succeed("a");
  EXPECT_THAT(news(), ElementsAre("resolved stale"));
}

TEST_F(Watching, AStaleIncidentGivesTimesWhichStayTrueWhileItIsOpen) {
  put("d", "freshness: 1h\ntimezone: Asia/Seoul\ntasks: {a: {run: x, timeout: 9h}}");
  pass(10min);
  trigger("d");
  pass(5h);
  EXPECT_THAT(why("d"), HasSubstr("d is stale: no success since 2026-03-02 09:00 Asia/Seoul: run 1 has been going "
                                  "since 2026-03-02 09:10 Asia/Seoul"));
}

TEST_F(Watching, WithNoKeyThreeSlotsAndAnHourAreStaleAndAPauseMendsNothing) {
  performer = [](const Launch&) { return Outcome{.reason = Reason::Exit, .exit_code = 9}; };
  put("d", "schedule: '@hourly'\ntasks: {a: {run: x, skip_exit_codes: 9}}");
  pass_until("2026-03-02T03:59:59Z");
  EXPECT_THAT(news(), IsEmpty());
  pass(1s);
  set_paused("d", true);
  set_paused("d", false);
  EXPECT_THAT(news(), ElementsAre("opened stale"));
}

TEST_F(Watching, APauseIsStaleAfterSevenDaysAndAResumeBeforeThatIsQuiet) {
  performer = always_succeeds;
  put("d", "schedule: '@hourly'\ntasks: {a: {run: x}}");
  set_paused("d", true);
  pass(days(6));
  set_paused("d", false);
  pass(5h);
  set_paused("d", true);
  pass(days(7) - 1s);
  EXPECT_THAT(news(), IsEmpty());
  pass(1s);
  EXPECT_THAT(news(), ElementsAre("opened stale"));
  EXPECT_EQ(last_alert().trouble.steps.front().command, "dagward resume d");
}

class Paces : public Rig {
 protected:
  Paces() {
    put("d", "timeout: 3d\ntasks: {a: {run: x, timeout: 2d}}");
    trigger("d");
  }

  void go_on(Duration span, Duration every, double a_minute) {
    for (const Time end = now.wall + span; now.wall < end;) {
      pass(every);
      done += a_minute * std::chrono::duration<double>(every).count() / 60;
      report("a", {.progress = fmt::format("{:.0f}", done)});
    }
  }

  double done = 0;
};

TEST_F(Paces, LoadingThatSinksFrom988To22AMinuteIsSlowWithNoSetting) {
  for (int hour = 0; hour <= 20; ++hour) {
    const double rate = 988 * std::pow(22.0 / 988, hour / 20.0);
    go_on(1h, 30s, rate);
    restart();
    EXPECT_EQ(sent.empty(), rate >= 98.8) << "at " << rate;
  }
  EXPECT_THAT(news(), ElementsAre("opened slow"));
  EXPECT_THAT(last_alert().trouble.cause, StartsWith("its progress has fallen from 988 to "));
  go_on(20min, 30s, 500);
  EXPECT_THAT(news(), ElementsAre("resolved slow"));
}

TEST_F(Paces, ProgressThatStopsIsSlowButNotProgressThatIsSeldomOrComplete) {
  go_on(6h, 45min, 100);
  report("a", {.progress = "0/50"});
  pass(11min);
  report("a", {.progress = "50/50"});
  pass(5h);
  done = 0;
  go_on(30min, 1min, 100);
  EXPECT_THAT(news(), IsEmpty());
  pass(11min);
  EXPECT_THAT(news(), ElementsAre("opened slow"));
}

TEST_F(Paces, ThreeTimesTheUsualAndFiveMinutesIsSlowAndTheAttemptGoesOn) {
  for (const Duration took : {10min, 9min, 300min}) {
    pass(took);
    succeed("a");
    trigger("d");
  }
  pass(20min);
  restart(15min - 1s);
  EXPECT_THAT(news(), IsEmpty());
  pass(1s);
  EXPECT_THAT(last_alert().trouble.cause,
              ::testing::MatchesRegex("it has run since 2026-.* UTC, and it usually takes 10m"));
  EXPECT_THAT(told_to_stop, IsEmpty());
  succeed("a");
  EXPECT_THAT(news(), ElementsAre("opened slow", "resolved slow"));
}

TEST_F(Watching, MissedSlotsAreOneIncidentUntilThreeStartOnTime) {
  put("d", "schedule: '*/5 * * * *'\ntasks: {a: {run: x}}");
  pass(27min);
  EXPECT_THAT(news(), ElementsAre("opened missed"));
  EXPECT_EQ(last_alert().trouble.cause, "run 1 was still going");
  performer = always_succeeds;
  succeed("a");
  pass(10min);
  EXPECT_THAT(news(), IsEmpty());
  pass(5min);
  EXPECT_THAT(news(), ElementsAre("resolved missed"));
  EXPECT_EQ(last_alert().count, 3);
}

TEST_F(Watching, ABrokenFileIsToldWithItsLineAndAVanishedFolderOnce) {
  put("other", "tasks: {a: {run: x}}");
  put("d", "tasks: {a: {run: x, retries: many}}");
  pass(1min);
  EXPECT_THAT(last_alert().trouble.cause, StartsWith("/dags/d.yaml:1:30: "));
  put("d", "tasks: {a: {run: x}}");
  files.clear();
  load();
  pass(1min);
  EXPECT_THAT(news(), ElementsAre("opened broken", "resolved broken", "opened broken"));
  EXPECT_EQ(last_alert().dag, "");
}

TEST_F(Watching, ARetiredScheduleIsToldOnceWithTheRemedyForARename) {
  put("manual", "tasks: {a: {run: x}}");
  put("other", "tasks: {a: {run: x}}");
  put("d", "schedule: '@daily'\ntasks: {a: {run: x}}");
  remove("manual");
  remove("d");
  pass(days(30));
  restart();
  EXPECT_THAT(news(), ElementsAre("opened orphaned"));
  EXPECT_THAT(last_alert().trouble.notes.at(0), HasSubstr("renamed_from: d"));
  EXPECT_THAT(engine->open_incidents(), IsEmpty());
}

TEST_F(Watching, ACursorWithoutATaskIsOrphanedUntilOneTakesItsName) {
  put("d", "tasks: {fetch: {run: x, cursor: {}}}");
  trigger("d");
  succeed("fetch", {{"cursor", "7"}});
  put("d", "tasks: {pull: {run: x, cursor: {}}}");
  pass(1min);
  EXPECT_THAT(last_alert().trouble.notes.at(0), HasSubstr("cursor: {name: fetch}"));
  put("d", "tasks: {pull: {run: x, cursor: {name: fetch}}}");
  EXPECT_THAT(news(), ElementsAre("opened orphaned", "resolved orphaned"));
}

TEST_F(Watching, AHealthyDagSendsNothingThroughAMonthOfRestartsAndDeploys) {
  std::mt19937 random(5);
  std::string id = "d";
  const auto deploy = [&](const std::string& keys) {
    put(id, fmt::format("{}\nname: v{}\nschedule: '@hourly'\ntimezone: Europe/London\nfreshness: 3h\ntasks:\n  load: "
                        "{{run: x, needs: a}}\n"
                        "  a: {{run: x, retries: 1, cursor: {{changes_within: 3h}}, expect: {{rows: {{min: 1, "
                        "max_drop: 50%, changes_within: 1d}}}}}}",
                        keys, random()));
  };
  deploy("");
  for (const Time end = now.wall + days(31); now.wall < end;) {
    pass(std::chrono::seconds(30 + (random() % 90)));
    for (const std::string& each : running()) {
      if (each == "a" && launch("a").key.number == 1 && random() % 20 == 0) {
        fail("a");
      } else {
        succeed(each, {{"cursor", format_time(now.wall)}, {"rows", std::to_string(900 + (random() % 200))}});
      }
    }
    const auto roll = random() % 1000;
    if (roll < 5) restart(std::chrono::seconds(running().empty() ? random() % 600 : 5));
    if (roll < 5 || roll >= 15) continue;
    remove(id);
    pass(1s);
    deploy(roll == 5 ? "renamed_from: " + std::exchange(id, id + "x") : "");
  }
  EXPECT_THAT(news(), IsEmpty());
  EXPECT_THAT(slots(), SizeIs(31 * 24));
}

using Why = Rig;

TEST_F(Why, ADagIsNotRunning) {
  put("d", "schedule: 0 3 * * *\ntimezone: Asia/Seoul\ntasks: {a: {run: x}}");
  EXPECT_THAT(why("d"), HasSubstr("in 17h59m, at 2026-03-03 03:00 Asia/Seoul"));
  set_paused("d", true);
  put("d", "tasks: [");
  EXPECT_THAT(why("d"), AllOf(HasSubstr("paused"), HasSubstr("dagward resume d"), HasSubstr("d.yaml:1:"),
                              HasSubstr("dagward check /dags/d.yaml")));
}

TEST_F(Why, ARunIsQueued) {
  put("d", "tasks: {a: {run: x, cursor: {}}}");
  trigger("d");
  const RunId second = trigger("d");
  EXPECT_THAT(why(second), HasSubstr("max_active_runs of 1, with run 1"));
  put("d", "max_active_runs: 2\ntasks: {a: {run: x, cursor: {}}}");
  EXPECT_THAT(why(second), HasSubstr("run 1 has the DAG's cursors"));
}

TEST_F(Why, EachTaskWaits) {
  limits.workers = 3;
  restart();
  put("big", "tasks: {hog: {run: x, memory: 1GiB}, also: {run: x, memory: 1MiB}}");
  put("d", "max_active_tasks: 1\ntasks: {a: {run: x, retries: 1}, b: {run: x}, c: {run: x, needs: [a, b]}}");
  put("late", "tasks: {one: {run: x}, two: {run: x}}");
  EXPECT_THAT(why(trigger("big")), HasSubstr("claimed by hog in run 1 of big (1GiB)"));
  const RunId run = trigger("d");
  EXPECT_THAT(why(run),
              AllOf(HasSubstr("b is ready, but the DAG is at its max_active_tasks of 1, with a in run 2 of d"),
                    HasSubstr("c waits for a, b")));
  EXPECT_THAT(
      why(trigger("late")),
      HasSubstr("two is ready, but every worker is busy (workers: 3), with hog in run 1 of big, a in run 2 of d"));
  fail("a");
  EXPECT_THAT(why(run), HasSubstr("attempt 1 failed: it broke"));
}

}  // namespace
}  // namespace dagward::test
