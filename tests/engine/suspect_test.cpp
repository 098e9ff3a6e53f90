// Successes that may have left their work undone, with no key that says what to look for.

#include <random>

#include "dagward/model/text.hpp"
#include "support/logged_errors.hpp"
#include "support/rig.hpp"

namespace dagward::test {
namespace {

using std::chrono::days;

const std::string kKeyError = traceback("KeyError: 'sku'");
const std::string kSqlError = "ERROR:  column \"sku\" does not exist\n";

Outcome success(const std::string& log, Variables outputs = {}) {
  return {.exit_code = 0, .outputs = std::move(outputs), .errors = errors_in(log), .has_all_errors = true};
}

class Suspects : public Rig {
 protected:
  Suspects() { put("d", "tasks: {a: {run: x}}"); }

  /// Runs the DAG so many times with the same outcome for each task, and returns the alerts.
  std::vector<std::string> run(const std::string& log, Variables outputs = {}, int times = 1) {
    for (const Outcome outcome = success(log, std::move(outputs)); times > 0; --times) {
      trigger(dag);
      while (!live.empty()) end(running().front(), outcome);
    }
    return news();
  }

  void learn(const std::string& log = "", const Variables& outputs = {}) {
    ASSERT_THAT(run(log, outputs, 3), IsEmpty());
  }

  Incident ack() {
    const Incident incident = engine->acknowledge(last_alert().id, "tester", now).value();
    decide();
    return incident;
  }

  [[nodiscard]] Health health() const { return DagStatus{engine->dag(dag, now).value()}.health(); }

  std::string dag = "d";
};

TEST_F(Suspects, ATracebackIsSentOnceAndStaysSuspectUntilACleanRun) {
  learn();
  EXPECT_THAT(run("start\n" + kKeyError), ElementsAre("opened suspect"));
  const IncidentDetails trouble = last_alert().trouble;
  EXPECT_EQ(trouble.summary, "d succeeded at a, but with a new traceback");
  EXPECT_EQ(trouble.cause, "KeyError: 'sku'");
  EXPECT_THAT(trouble.log, StartsWith("start\nTraceback"));
  EXPECT_THAT(why("d"), AllOf(HasSubstr("dagward logs 4 a"), HasSubstr("retry 4 --from a"), HasSubstr("ack 1")));
  for (int night = 0; night < 50; ++night) {
    restart(24h);
    EXPECT_THAT(run(kKeyError), IsEmpty());
  }
  EXPECT_EQ(health(), Health::Suspect);
  EXPECT_EQ(store.incidents.at(1).count, 51);
  EXPECT_THAT(run(kKeyError + kSqlError), ElementsAre("updated suspect"));
  EXPECT_THAT(last_alert().trouble.cause, HasSubstr("column"));
  EXPECT_THAT(last_alert().trouble.notes, Contains("Also: KeyError: 'sku'"));
  EXPECT_THAT(run(kSqlError), IsEmpty());
  EXPECT_THAT(run(""), ElementsAre("resolved suspect"));
}

TEST_F(Suspects, TheStepsPutACursorBackToWhereTheFirstSuspectRunFoundIt) {
  put("d", "tasks: {a: {run: x, cursor: {initial: '0'}}}");
  learn("", {{"cursor", "page 30"}});
  EXPECT_THAT(run(kKeyError, {{"cursor", "page 40"}}), ElementsAre("opened suspect"));
  restart(24h);
  run(kKeyError, {{"cursor", "page 50"}});
  EXPECT_THAT(why("d"), AllOf(HasSubstr("dagward cursor set d a 'page 30'"), HasSubstr("retry 5 --from a")));
}

TEST_F(Suspects, ItTakesThreeSuccessesWhoseLogsWereRead) {
  run("", {}, 2);
  for (int count = 0; count < 3; ++count) {
    trigger("d");
    succeed("a");
  }
  EXPECT_THAT(run(kKeyError, {}, 2), IsEmpty());
  EXPECT_THAT(run(kSqlError), ElementsAre("opened suspect"));
  trigger("d");
  succeed("a");
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Suspects, AnAckClosesItAndMakesOnlyThatNormal) {
  learn("", {{"rows", "5"}, {"files", "2"}});
  run(kKeyError, {{"rows", "0"}, {"files", "2"}});
  EXPECT_TRUE(ack().resolved_at);
  EXPECT_THAT(news(), ElementsAre("resolved suspect"));
  run("", {{"rows", "5"}, {"files", "2"}}, 11);
  restart(days(100));
  run("", {{"rows", "5"}, {"files", "2"}});
  EXPECT_THAT(run(kKeyError, {{"rows", "0"}, {"files", "2"}}, 4), IsEmpty());
  EXPECT_THAT(run(kKeyError, {{"rows", "0"}}), ElementsAre("opened suspect"));
  EXPECT_EQ(last_alert().trouble.cause, "the output files is missing");
}

TEST_F(Suspects, OneThatComesAndGoesIsSentAgainOnlyIfItStaysOrWasLongGone) {
  learn();
  run(kSqlError);
  run("");
  for (int count = 0; count < 5; ++count) {
    EXPECT_THAT(run(kSqlError, {}, 2), IsEmpty());
    run("");
  }
  EXPECT_THAT(run(kSqlError, {}, 3), ElementsAre("opened suspect"));
  run("", {}, 10);
  pass(days(35));
  run("");
  EXPECT_THAT(run(kSqlError), ElementsAre("opened suspect"));
}

TEST_F(Suspects, AUsualErrorThatWasMendedIsNewWhenItComesBack) {
  learn(kKeyError);
  run("", {}, 20);
  pass(days(7));
  EXPECT_THAT(run(kKeyError), IsEmpty());
  run("", {}, 9);
  pass(days(15));
  run("");
  EXPECT_THAT(run(kKeyError), ElementsAre("opened suspect"));
}

TEST_F(Suspects, ADoubtfulErrorIsHeardInTheThirdSuccessInARow) {
  learn();
  EXPECT_THAT(run("curl: (22) The requested URL returned error: 503\n", {}, 2), IsEmpty());
  EXPECT_THAT(run("curl: (22) The requested URL returned error: 503\n"), ElementsAre("opened suspect"));
  EXPECT_THAT(last_alert().trouble.notes, Contains("It has been so in 3 successes in a row."));
}

TEST_F(Suspects, ANumberThatWasNeverZeroIsZeroOrGone) {
  for (const auto& [outputs, cause] :
       std::map<Variables, std::string>{{{{"rows", "0.0"}}, "the output rows is 0"},
                                        {{}, "the output rows is missing"},
                                        {{{"rows", "None"}}, "the output rows is 'None', which is not a number"}}) {
    put(dag += "d", "tasks: {a: {run: x}}");
    learn("", {{"rows", "12"}});
    EXPECT_THAT(run("", outputs, 12), ElementsAre("opened suspect"));
    EXPECT_EQ(last_alert().trouble.cause, cause);
    EXPECT_THAT(run("", {{"rows", "1"}}), ElementsAre("resolved suspect"));
  }
}

TEST_F(Suspects, OtherOutputsMayBeZeroOrGone) {
  put("d", "tasks: {a: {run: x, cursor: {}, expect: {checked: {max: 9}}}}");
  run("", {{"checked", "1"}, {"quiet", "0"}, {"rare", "1"}, {"errors", "4"}, {"cursor", "1"}, {"text", "x"}});
  run("", {{"checked", "1"}, {"quiet", "3"}, {"errors", "4"}, {"cursor", "1"}, {"text", "x"}});
  run("", {{"checked", "1"}, {"quiet", "3"}, {"rare", "1"}, {"errors", "4"}, {"cursor", "2"}, {"text", "x"}}, 4);
  EXPECT_THAT(run("", {{"checked", "0"}, {"quiet", "0"}, {"errors", "0"}}), IsEmpty());
}

TEST_F(Suspects, InstancesShareTheirErrorsAndOneIncidentButNotTheirOutputs) {
  put("d", "tasks: {a: {run: x, shards: 6}}");
  const auto run_shards = [&](const std::map<int, Outcome>& unusual) {
    trigger("d");
    for (int shard = 0; shard < 6; ++shard)
      end(fmt::format("a[{}]", shard), unusual.contains(shard) ? unusual.at(shard) : success("", {{"rows", "1"}}));
    return news();
  };
  EXPECT_THAT(run_shards({{5, success(kSqlError, {{"rows", "0"}})}}), IsEmpty());
  run_shards({});
  run_shards({});
  EXPECT_THAT(run_shards({{0, success(kSqlError, {{"rows", "1"}})}, {5, success("", {{"rows", "0"}})}}), IsEmpty());
  const Outcome empty = success("", {{"rows", "0"}});
  EXPECT_THAT(run_shards({{1, empty}, {2, empty}}), ElementsAre("opened suspect"));
  EXPECT_THAT(why("d"), HasSubstr("2 instances are suspect, of which a[1] was the first."));
  EXPECT_THAT(run_shards({{1, {.reason = Reason::Exit, .exit_code = 1}}, {2, empty}}), ElementsAre("opened failed"));
  EXPECT_THAT(run_shards({{2, {.reason = Reason::Exit, .exit_code = 1}}}), Not(Contains("resolved suspect")));
  EXPECT_THAT(run_shards({}), Contains("resolved suspect"));
}

TEST_F(Suspects, InstancesWithNewNamesAreJudgedAndARestartAmongThemResolvesNothing) {
  put("d", "tasks: {list: {run: x}, a: {run: x, needs: list, matrix: {file: '${{ tasks.list.files }}'}}}");
  const auto begin = [&](int day) {
    trigger("d");
    end("list", success("", {{"files", fmt::format(R"(["x{0}", "y{0}"])", day)}}));
  };
  for (int day = 0; day < 3; ++day) {
    begin(day);
    while (!live.empty()) end(running().front(), success(""));
  }
  begin(3);
  end("a[x3]", success(kKeyError));
  restart();
  end("a[y3]", success(""));
  EXPECT_THAT(news(), ElementsAre("opened suspect"));
  EXPECT_THAT(last_alert().trouble.steps.front().command, EndsWith("'a[x3]'"));
}

TEST_F(Suspects, FailedAttemptsPollsAndHandlersOfFailuresAreNotJudged) {
  put("d", "tasks: {a: {run: x, poll: 1s}, b: {run: x, needs: a, when: always}}");
  learn();
  trigger("d");
  end("a", {.reason = Reason::Exit, .exit_code = 1, .errors = errors_in(kKeyError), .has_all_errors = true});
  pass(1s);
  end("a", success(""));
  end("b", success(""));
  EXPECT_THAT(news(), IsEmpty());
  trigger("d");
  fail("a", 127);
  end("b", success(kKeyError));
  EXPECT_THAT(news(), ElementsAre("opened failed"));
}

TEST_F(Suspects, ARetryOfTheRunResolvesItAndAnOlderRunDoesNot) {
  put("d", "max_active_runs: 2\ntasks: {a: {run: x}}");
  learn();
  const RunId older = trigger("d");
  const Launch slow = live.extract(live.begin()).mapped();
  run(kKeyError);
  live.emplace(slow.key, slow);
  end("a", success(""));
  EXPECT_THAT(news(), IsEmpty());
  retry(older + 1, "a").value();
  end("a", success(""));
  EXPECT_THAT(news(), ElementsAre("resolved suspect"));
}

TEST_F(Suspects, ABackfillIsJudgedByItsErrorsAndChangesNothingThatIsUsual) {
  put("d", "schedule: '@daily'\ntasks: {a: {run: x}}");
  learn("", {{"rows", "5"}});
  engine->backfill({"d", "2026-01-01", "2026-01-06"}, "tester", now).value();
  decide();
  end("a", success("", {{"rows", "0"}}));
  EXPECT_THAT(news(), IsEmpty());
  for (int slot = 0; slot < 4; ++slot) end("a", success(kKeyError));
  end("a", success(""));
  EXPECT_THAT(news(), ElementsAre("opened suspect"));
  EXPECT_THAT(run("", {{"rows", "0"}}), ElementsAre("updated suspect"));
}

TEST_F(Suspects, ACalledRunIsJudgedAsAnyOther) {
  put(dag = "caller", "tasks: {call: {dag: d}}");
  learn();
  EXPECT_THAT(run(kKeyError), ElementsAre("opened suspect"));
  EXPECT_EQ(last_alert().dag, "d");
}

TEST_F(Suspects, ItGoesAlongWithARenameAndEndsWithItsTaskOrItsDag) {
  put("other", "tasks: {a: {run: x}}");
  learn(kSqlError);
  run(kKeyError);
  files.erase("d");
  put(dag = "e", "renamed_from: d\ntasks: {a: {run: x}, b: {run: x}}");
  EXPECT_THAT(run(kKeyError + kSqlError), IsEmpty());
  EXPECT_EQ(health(), Health::Suspect);
  put("e", "tasks: {b: {run: x}}");
  EXPECT_THAT(news(), ElementsAre("resolved suspect"));
  run("", {}, 2);
  EXPECT_THAT(run(traceback("OSError")), ElementsAre("opened suspect"));
  remove("e");
  EXPECT_THAT(news(), ElementsAre("resolved suspect"));
}

TEST_F(Suspects, ASteadyTaskCostsNoWritesAndAWildOneBoundedRoom) {
  put("d", "tasks: {a: {run: x}, b: {run: x, shards: 2}}");
  run(kKeyError, {{"rows", "1"}, {"quiet", "0"}}, 10);
  store.baselines.clear();
  run(kKeyError, {{"rows", "2"}, {"quiet", "0"}}, 3);
  EXPECT_THAT(store.baselines, IsEmpty());
  for (int count = 0; count < 30; ++count) {
    Outcome wild = success("");
    for (int kind = 0; kind < 20; ++kind) {
      wild.errors.push_back({.kind = fmt::format("{}-{}|", count, kind)});
      wild.outputs[fmt::format("n{}_{}", count, kind)] = "1";
    }
    trigger("d");
    while (!live.empty()) end(running().front(), wild);
  }
  const Habits& habits = store.baselines.at({"d", "a"}).habits;
  EXPECT_THAT(habits.errors, SizeIs(200));
  EXPECT_LE(habits.empty_outputs.size(), 200);
  EXPECT_LE(habits.numbers.size(), 50);
}

TEST_F(Suspects, AHealthyMonthWithNoisyLogsSendsNothingAndThenEachFaultIsHeard) {
  std::mt19937 random(7);
  const auto one_of = [&](const auto& words) { return words.at(random() % words.size()); };
  const auto noisy_log = [&] {
    std::string log;
    const auto add = [&](unsigned percent, const std::string& text) {
      if (random() % 100 < percent) log += fmt::format("{} {}\n", format_time(now.wall), text);
    };
    add(100, fmt::format("INFO wrote {}.csv, 0 errors", one_of(names("orders", "errors", "failed logins"))));
    add(100, fmt::format("ERROR cannot geocode {} (shop {:x})", one_of(names("Oslo", "New York", "Lyon")), random()));
    add(100, fmt::format("ERROR GET http://shop/{}/{}: 404 Not Found", one_of(names("hat", "red-shoe")), random()));
    add(100, fmt::format("ERROR no price for {}", one_of(names("milk", "tea", "rice", "oats", "figs", "salt", "jam"))));
    add(20, fmt::format("WARNING HTTP 429 Too Many Requests, retrying in {}s", random() % 60));
    add(100, fmt::format("ERROR bad row {}\n{}", random(), traceback(fmt::format("ValueError: '{}'", random()))));
    add(5, "WARNING fetch failed, will retry\n" + traceback("TimeoutError: timed out"));
    add(5, "ERROR read timed out after 30s");
    add(3, "ERROR deadlock detected\nINFO retrying the transaction");
    add(5, fmt::format("INFO stored '{}'", one_of(names("Bank failure", "Fatal error: a memoir", "Access denied"))));
    add(100, fmt::format("INFO finished with errors={}", random() % 4));
    return log;
  };
  put("d", "schedule: '@hourly'\ntasks: {a: {run: x}}");
  performer = [&](const Launch&) {
    return success(noisy_log(),
                   {{"rows", std::to_string(1 + (random() % 900))}, {"skipped", std::to_string(random() % 3)}});
  };
  for (int day = 0; day < 31; ++day) {
    pass(24h);
    restart();
  }
  EXPECT_THAT(slots(), SizeIs(31 * 24));
  EXPECT_THAT(news(), IsEmpty()) << last_alert().trouble.cause;
  performer = nullptr;
  EXPECT_THAT(run(noisy_log() + kKeyError + noisy_log(), {{"rows", "1"}}), ElementsAre("opened suspect"));
  EXPECT_THAT(run(noisy_log() + kSqlError + noisy_log(), {{"rows", "1"}}), ElementsAre("updated suspect"));
  EXPECT_THAT(run(noisy_log(), {{"rows", "0"}}), ElementsAre("updated suspect"));
}

}  // namespace
}  // namespace dagward::test
