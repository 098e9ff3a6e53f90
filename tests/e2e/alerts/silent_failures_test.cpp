// Each way in which a job has been seen to stay green without doing its work must reach a receiver as one alert.

#include <csignal>

#include "dagward/model/text.hpp"
#include "e2e/alerting.hpp"

namespace dagward::test {
namespace {

struct Death {
  const char* name;
  const char* reason;
  const char* script;
  const char* keys;
  const char* cause;
};

std::ostream& operator<<(std::ostream& out, const Death& death) { return out << death.name; }

class Deaths : public Alerting, public ::testing::WithParamInterface<Death> {};

TEST_P(Deaths, ReachTheReceiverAsOneAlertThatNamesTheCause) {
  const Death& death = GetParam();
  run_job(death.script, death.keys);
  const Json alert = expect_alert("opened", "failed", death.cause);
  EXPECT_EQ(alert["reason"], death.reason);
  EXPECT_EQ(std::tuple(alert["id"], alert["severity"], alert["dag"], alert["run"], alert["failed_tasks"]),
            std::tuple(1, "critical", "job", 1, Json::array({"work"})));
  EXPECT_EQ(status_of("job")["health"], "failing");
  expect_no_other_alert();
}

// clang-format off
const auto kDeaths = std::to_array<Death>({
    {"AHang", "timeout", "sleep 999", "timeout: 300ms", "timeout of 300ms"},
    {"AParserThatGivesNoRows", "expectation", "echo rows=0 >> $DAGWARD_OUTPUT", "expect: {rows: {min: 1}}", "rows is 0"},
    {"ErrorsLoggedAsWarnings", "log_match", "echo 'WARNING insert failed: no column x'; sleep 999", "fail_if_log_matches: insert failed", "no column x"},
    {"AMatchInTheLastBytes", "log_match", "printf 'insert failed'", "fail_if_log_matches: [other, failed$]", "insert failed"},
    {"WarningsAndAnEmptyTable", "expectation", "echo 'WARNING insert failed: no column x'; echo done", "expect: {rows: {min: 1}}", "no column x"},
    {"A401ForEver", "stalled", "while :; do echo progress=0 >> $DAGWARD_OUTPUT; echo 'HTTP 401'; sleep 0.05; done", "stall_timeout: 1s", "HTTP 401"},
    {"AFatalExitCode", "exit", "echo 'every token is invalid'; exit 77", "retries: 9, fatal_exit_codes: 77", "every token is invalid"},
    {"AWrappedException", "exit", "/usr/bin/python3 -c $'try: {}[\"gems\"]\\nexcept Exception as e: raise OSError(\"task failed\") from e'", "", "KeyError: 'gems'"},
    {"AMissingCommand", "exit", "no-such-tool", "", "exit 127: a command was not found"},
    {"AFileThatCannotBeExecuted", "exit", "/etc/passwd", "", "exit 126: a command could not be executed"},
    {"AKilledCommand", "exit", "echo working; sh -c 'kill -9 $$'; true", "", "runs out of memory"},
    {"AClosedPipe", "exit", "yes | head -n 1", "", "pipe whose reader had gone"},
    {"AKill", "signal", "kill -9 $$", "", "SIGKILL"},
    {"TooMuchMemory", "memory", "{ head -c 60M /dev/zero; sleep 999; } | tail -n 1", "memory: 30MiB", "30MiB"},
    {"AMalformedOutput", "bad_output", "echo oops >> $DAGWARD_OUTPUT", "", "'oops'"},
    {"AMissingSecret", "start_error", "true", "secrets: TOKEN", "TOKEN is missing"},
    {"AKilledWorker", "lost", "kill -9 $PPID; sleep 999", "", "its worker died"},
});
// clang-format on
INSTANTIATE_TEST_SUITE_P(All, Deaths, ::testing::ValuesIn(kDeaths), ::testing::PrintToStringParamName());

using SilentFailures = Alerting;

TEST_F(SilentFailures, ARunTimeout) {
  put("job", "timeout: 300ms\ntasks: {work: {run: sleep 999}}");
  start();
  run();
  EXPECT_EQ(expect_alert("opened", "failed", "300ms")["reason"], "run_timeout");
  expect_no_other_alert();
}

TEST_F(SilentFailures, ProgressKeepsAStallTimeoutAway) {
  EXPECT_EQ(run_job("for i in $(seq 80); do echo checkpoint=$i >> $DAGWARD_OUTPUT; sleep 0.05; done",
                    "stall_timeout: 3s")["state"],
            "success");
}

TEST_F(SilentFailures, AStatisticThatStandsStill) {
  run_job("echo total=$(cat $BOX/total || echo 1662387) >> $DAGWARD_OUTPUT", "expect: {total: {changes_within: 2s}}");
  expect_alert("opened", "frozen", "1662387");
  EXPECT_EQ(status_of("job")["health"], "frozen");
  expect_no_other_alert();
  box.write("total", "2943744");
  run();
  expect_alert("resolved", "frozen");
}

TEST_F(SilentFailures, ADagThatNobodyTriggers) {
  put("job", "freshness: 1s\ntasks: {work: {run: 'true'}}");
  start();
  expect_alert("opened", "stale", "no schedule");
  EXPECT_EQ(status_of("job")["health"], "stale");
  EXPECT_THAT(dagward({"why", "job"}).out, HasSubstr("dagward trigger job"));
  expect_no_other_alert();
}

TEST_F(SilentFailures, AnAttemptThatIsSlow) {
  put_job("gate g", "slow_after: 200ms");
  start();
  trigger();
  EXPECT_EQ(expect_alert("opened", "slow", "slow_after is 200ms")["severity"], "warning");
  open("g");
  expect_alert("resolved", "slow");
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(SilentFailures, TheSameDeathOnEveryRunAndTheCommandInItsAlert) {
  run_job("[ -e $BOX/mended ] || { echo \"$(date -Ins) ERROR no token for request $RANDOM\"; exit 1; }");
  expect_alert("opened", "failed", "no token");
  run();
  stop();
  start();
  run();
  expect_no_other_alert();
  EXPECT_EQ(json({"incidents"})[0]["count"], 3);
  EXPECT_THAT(dagward({"why", "2"}).out, AllOf(HasSubstr("no token"), HasSubstr("dagward retry 2")));

  use_channels("", "remind_every: 1s");
  json({"reload"});
  const Json reminder = expect_alert("reminder", "failed");
  json({"ack", reminder["id"].dump()});
  box.write("mended", "");
  EXPECT_EQ(run_program({"sh", "-c", reminder["commands"][1]}, {{"PATH", env.at("PATH")}}).status, 0);
  Json last = next_alert();
  while (last["event"] == "reminder") last = next_alert();
  EXPECT_EQ(last["event"], "resolved");
  EXPECT_THAT(last["failed_runs"], SizeIs(2));
  EXPECT_THAT(json({"incidents"}), IsEmpty());
  EXPECT_EQ(json({"incidents", "--all"})[0]["state"], "resolved");
}

TEST_F(SilentFailures, ADropIsRememberedThroughARestartAndAcceptedByAMark) {
  box.write("rows", "1000");
  run_job("echo rows=$(cat $BOX/rows) >> $DAGWARD_OUTPUT", "expect: {rows: {max_drop: 50%}}");
  stop();
  start();
  box.write("rows", "10");
  run();
  expect_alert("opened", "failed", "99% below its usual 1000");
  EXPECT_EQ(json({"mark", "2", "work", "success", "--wait"})["state"], "success");
  expect_alert("resolved", "failed");
  EXPECT_EQ(run()["state"], "success");
}

TEST_F(SilentFailures, ASilenceHoldsAnAlertUntilItIsEnded) {
  put_job("false");
  start();
  json({"silence", "job", "--for", "1h"});
  run();
  expect_no_other_alert();
  json({"silence", "job", "--for", "0s"});
  expect_alert("opened", "failed");
}

TEST_F(SilentFailures, ASilenceSaysWhenItCutsALongerOneShort) {
  put_job("false");
  start();
  const auto silence = [&](const char* span) { return dagward({"silence", "job", "--for", span}).out; };
  for (const char* span : {"1d", "7d"})
    EXPECT_THAT(silence(span), AllOf(HasSubstr("is silenced until"), Not(HasSubstr("cuts short"))));
  EXPECT_THAT(silence("2h"), HasSubstr("cuts short a silence that was to last until"));
}

TEST_F(SilentFailures, ABrokenFileAndABrokenConfiguration) {
  start();
  put("job", "tasks: {work: {rn: x}}");
  expect_alert("opened", "broken", "job.yaml:1:16");
  configure("workers: many");
  EXPECT_EQ(dagward({"reload"}).status, 1);
  EXPECT_EQ(expect_alert("opened", "broken", "config.yaml:2:10")["dag"], nullptr);
  use_channels("");
  json({"reload"});
  expect_alert("resolved", "broken");
}

TEST_F(SilentFailures, ADiskThatIsNearlyFull) {
  use_channels("", "min_free_disk: 1000TiB");
  start();
  expect_alert("opened", "disk", "min_free_disk");
  use_channels("");
  json({"reload"});
  expect_alert("resolved", "disk");
}

TEST_F(SilentFailures, WithPostgresStoppedTheDatabaseAndDiskAlertsStillArrive) {
  Postgres& server = use_external_database();
  start();
  server.stop();
  wait_until([&] { return json({"ping"})["database_up"] == false; });
  use_channels("", "min_free_disk: 1000TiB");
  daemon->signal(SIGHUP);
  const Json disk = expect_alert("opened", "disk");
  const Json away = expect_alert("opened", "database", "failed");
  server.start();
  EXPECT_EQ(expect_alert("resolved", "database")["id"], away["id"]);
  expect_no_other_alert();
  EXPECT_EQ(json({"incidents"})[0]["id"], disk["id"]);
}

TEST_F(SilentFailures, TheNextDaemonTellsTheEndOfAnOutage) {
  Postgres& server = use_external_database();
  start();
  server.stop();
  const Json away = expect_alert("opened", "database");
  kill_daemon(SIGKILL);
  server.start();
  start();
  const Json back = expect_alert("resolved", "database");
  EXPECT_EQ(std::pair(back["id"], back["opened_at"]), std::pair(away["id"], away["opened_at"]));
  expect_no_other_alert();
  EXPECT_FALSE(box.has("home/outage"));
}

TEST_F(SilentFailures, ASecretIsInNoAlert) {
  env["TOKEN"] = "hunter2-token";
  run_job("echo \"using $TOKEN\"; echo \"ERROR bad $TOKEN\"", "secrets: TOKEN, fail_if_log_matches: ERROR");
  EXPECT_THAT(expect_alert("opened", "failed", "bad ***").dump(),
              AllOf(HasSubstr("using ***"), Not(HasSubstr("hunter2"))));
}

TEST_F(SilentFailures, ASecretThatColourCodesCutUpIsNotPutTogetherInAnAlert) {
  env["TOKEN"] = "hunter2-token";
  run_job("echo \"ERROR bad $TOKEN\" | grep --color=always ter2; false", "secrets: TOKEN");
  EXPECT_THAT(expect_alert("opened", "failed", "bad ***").dump(), Not(HasSubstr("hunter2")));
}

TEST_F(SilentFailures, SwallowedErrorsAndAnEmptyLoadAreHeardWithNoKey) {
  env["TOKEN"] = "hunter2-token";
  put_job("echo 'ERROR no price in row' $RANDOM; echo rows=5 >> $DAGWARD_OUTPUT; source $BOX/tonight || true",
          "secrets: TOKEN");
  const auto run_with = [&](const std::string& commands) {
    box.write("tonight", commands);
    EXPECT_EQ(run()["state"], "success");
  };
  start();
  for (int night = 0; night < 3; ++night) run_with("");

  const std::string swallowed =
      "/usr/bin/python3 -c 'import os; {}[os.environ[\"TOKEN\"]]' 2>&1 | grep --color=always -e ter2 -e ''";
  run_with(swallowed);
  const Json alert = expect_alert("opened", "suspect", "KeyError: '***'");
  EXPECT_EQ(std::tuple(alert["severity"], alert["run"]), std::tuple("warning", 4));
  EXPECT_THAT(alert["text"].get<std::string>(), AllOf(HasSubstr("Traceback"), HasSubstr("dagward ack 1")));
  EXPECT_THAT(alert.dump() + sql(database_url(), "SELECT habits FROM baselines"), Not(HasSubstr("hunter")));
  EXPECT_EQ(status_of("job")["health"], "suspect");
  EXPECT_THAT(dagward({"why", "4"}).out, HasSubstr("KeyError"));

  stop();
  start();
  run_with(swallowed);
  EXPECT_EQ(json({"ack", "1"})["state"], "resolved");
  expect_alert("resolved", "suspect");
  run_with(swallowed);
  EXPECT_EQ(status_of("job")["health"], "ok");

  run_with(fmt::format("psql {} -c 'SELECT sku FROM pg_class'", shell_word(database_url())));
  expect_alert("opened", "suspect", "does not exist");
  run_with("echo rows=0 >> $DAGWARD_OUTPUT");
  expect_alert("updated", "suspect", "the output rows is 0");
  run_with("");
  expect_alert("resolved", "suspect");
  expect_no_other_alert();
}

TEST_F(SilentFailures, AnErrorIsHeardInThePartOfALogThatIsNotKept) {
  use_channels("", "max_log_size: 1MiB");
  for (int night = 0; night < 3; ++night) run_job("true");
  run_job("seq 1000000; echo 'ERROR feed is empty'; seq 1000000");
  EXPECT_THAT(log("4"), Not(HasSubstr("feed is empty")));
  expect_alert("opened", "suspect", "feed is empty");
}

}  // namespace
}  // namespace dagward::test
