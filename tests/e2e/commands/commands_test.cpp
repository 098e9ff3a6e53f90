#include <sys/socket.h>
#include <unistd.h>

#include "dagward/api/http.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

using Commands = Site;

TEST_F(Commands, TheExamplesRunAndARestartKeepsTheirRunsLogsAndCursor) {
  const Words examples{"--dags", SOURCE_DIR "/dags"};
  start(examples);
  json({"pause", "--all"});
  const std::string hello = trigger("hello");
  EXPECT_EQ(task_of(wait(hello), "count_words")["outputs"], (Json{{"words", "13"}}));
  EXPECT_THAT(task_of(run("flaky"), "download")["attempts"], SizeIs(3));
  const Json collected = run("collector");
  EXPECT_EQ(collected["state"], "success");

  EXPECT_EQ(stop().status, 0);
  start(examples);
  EXPECT_EQ(json({"show", collected["id"].dump()}), collected);
  EXPECT_EQ(log(hello, "report"), "13 words on 2 lines\n");
  EXPECT_EQ(dagward({"cursor", "get", "collector"}).out,
            task_of(collected, "fetch")["outputs"]["cursor"].get<std::string>() + "\n");
}

TEST_F(Commands, ExitStatusesTellTheKindOfTrouble) {
  const Exited absent = dagward({"status"});
  EXPECT_EQ(absent.status, 3);
  EXPECT_THAT(absent.err, HasSubstr("dagward serve"));
  put_job("exit 3");
  start();
  const std::vector<std::tuple<Words, int, std::string>> cases{
      {{"statsu"}, 2, "'status'"},
      {{"trigger"}, 2, "DAG"},
      {{"runs", "--limt", "1"}, 2, "'--limit'"},
      {{"show", "job"}, 2, "number"},
      {{"pause"}, 2, "--all"},
      {{"runs", "--state", "ok"}, 2, "success"},
      {{"trigger", "jbo"}, 1, "'job'"},
      {{"show", "99"}, 1, "no run 99"},
      {{"cancel", "99"}, 1, "no run 99"},
      {{"wait", "99"}, 1, "no run 99"},
      {{"runs", "x/../y"}, 1, "no DAG"},
      {{"trigger", "job", "--wait"}, 1, ""},
      {{"cancel", "1"}, 1, "already ended"},
      {{"logs", "1", "wrok"}, 1, "'work'"},
      {{"logs", "1", "work", "--attempt", "2"}, 1, "1 attempt"},
      {{"cursor", "get", "job"}, 1, "no cursors"}};
  for (const auto& [words, status, hint] : cases) {
    const Exited result = dagward(words);
    EXPECT_EQ(result.status, status) << words.front() << ": " << result;
    EXPECT_THAT(result.err, HasSubstr(hint));
  }
}

TEST_F(Commands, EachHasAnExampleInItsHelp) {
  std::vector<Words> pending{{}};
  int seen = 0;
  for (; !pending.empty(); ++seen) {
    Words command = pending.back();
    pending.pop_back();
    command.emplace_back("--help");
    const std::string help = dagward(command).out;
    EXPECT_THAT(help, HasSubstr("Example:\n  ")) << command.front();
    const std::size_t list = help.find("Commands:\n");
    for (const auto line : split(list == std::string::npos ? "" : std::string_view(help).substr(list + 10), '\n')) {
      if (line.empty()) break;
      command.back() = split_words(line).front();
      pending.push_back(command);
    }
  }
  EXPECT_GT(seen, 25);
}

TEST_F(Commands, ShowGivesThePublicJson) {
  const Json task = run_job("echo rows=0 >> $DAGWARD_OUTPUT; echo \"KeyError: 'gems'\"; exit 1");
  const Json run = json({"show", "1"});
  EXPECT_EQ(std::tuple(run["id"], run["dag"], run["state"], run["trigger"]), std::tuple(1, "job", "failed", "manual"));
  for (const char* field : {"interval_start", "interval_end", "started_at", "ended_at"}) {
    EXPECT_THAT(run[field].get<std::string>(), ::testing::MatchesRegex(R"([0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z)"));
  }
  EXPECT_EQ(std::tuple(task["reason"], task["cause"], task["outputs"]["rows"]),
            std::tuple("exit", "KeyError: 'gems'", "0"));
  const Json& attempt = task["attempts"][0];
  EXPECT_EQ(std::tuple(attempt["number"], attempt["state"], attempt["exit_code"]), std::tuple(1, "failed", 1));
  EXPECT_GT(attempt["peak_memory_bytes"], 0);
  EXPECT_TRUE(attempt["cpu_seconds"].is_number());
  EXPECT_FALSE(json({"runs"})[0].contains("tasks"));
}

TEST_F(Commands, ShowTellsAPersonTheCauseAndWhatToTypeNext) {
  run_job("printf '\\033[31mno such table\\033[0m\\n'; exit 4");
  EXPECT_THAT(dagward({"show", "1"}).out,
              AllOf(HasSubstr("work failed (exit 4): no such table\n"), HasSubstr("dagward logs 1 work"),
                    HasSubstr("dagward retry 1"), Not(HasSubstr("\x1b"))));
}

TEST_F(Commands, StatusGivesEachDagsHealthInAlignedColumns) {
  put("수집기", "tasks: {a: {run: 'true'}}");
  put("failing", "tasks: {a: {run: 'false'}}");
  put("unused", "schedule: '@yearly'\ntasks: {a: {run: 'true'}}");
  put("wrong", "tasks: {a: {rn: x}}");
  start();
  run("수집기");
  run("failing");
  EXPECT_EQ(status_of("수집기")["last_run"]["state"], "success");
  EXPECT_FALSE(status_of("unused")["next_run"].is_null());
  EXPECT_THAT(dagward({"status"}).out,
              AllOf(HasSubstr("\nfailing  failing  #2"), HasSubstr("\nunused   new  "), HasSubstr("\nwrong    broken "),
                    HasSubstr("\n수집기   ok       #1"), HasSubstr("wrong.yaml:1:13: ")));
}

TEST_F(Commands, RunsAreListedNewestFirstAndFiltered) {
  put("other", "tasks: {a: {run: 'true'}}");
  run_job("false");
  run("other");
  run();
  const auto ids = [&](const Words& words) {
    std::vector<int> found;
    for (const Json& each : json(words)) found.push_back(each["id"]);
    return found;
  };
  EXPECT_THAT(ids({"runs"}), ElementsAre(3, 2, 1));
  EXPECT_THAT(ids({"runs", "job", "--limit", "1"}), ElementsAre(3));
  EXPECT_THAT(ids({"runs", "--state", "success"}), ElementsAre(2));
}

TEST_F(Commands, LogsFollowThroughRetriesUntilTheTaskHasEnded) {
  put("job",
      "tasks: {first: {run: gate first}, work: {needs: first, retries: 1, retry_delay: 0s,\n"
      "  run: 'echo try $DAGWARD_ATTEMPT; gate second; [ $DAGWARD_ATTEMPT = 2 ]'}}");
  start();
  trigger();
  Child follower = spawn({"logs", "1", "work", "--follow"});
  open("first");
  wait_until([&] { return follower.out() == "try 1\n"; });
  open("second");
  EXPECT_EQ(follower.wait().out, "try 1\ntry 2\n");
  EXPECT_EQ(log(), "try 2\n");
  EXPECT_EQ(dagward({"logs", "1", "work", "--attempt", "1"}).out, "try 1\n");
  EXPECT_EQ(dagward({"logs", "1"}).out, "==> first <==\n==> work, attempt 2 <==\ntry 2\n");
}

TEST_F(Commands, CtrlCEndsOnlyTheWaitAndSaysSo) {
  put("job", "tasks: {ask: {approval: Go}}");
  start();
  const Child waiting = spawn({"trigger", "job", "--wait"});
  wait_until([&] { return waiting.err().contains("dagward approve"); });
  waiting.signal(SIGINT);
  EXPECT_THAT(waiting.wait().err, HasSubstr("Run 1 goes on. To stop it: dagward cancel 1"));
  EXPECT_EQ(json({"show", "1"})["state"], "running");
}

TEST_F(Commands, CancelEndsTheTaskAndRetryFindsTheRunsFolder) {
  put("job",
      "tasks: {save: {run: 'echo kept > $DAGWARD_RUN_DIR/f'}, work: {needs: save, run: 'gate g; cat "
      "$DAGWARD_RUN_DIR/f'}}");
  start();
  trigger();
  const pid_t task = reached("g");
  EXPECT_EQ(json({"cancel", "1", "--wait"})["state"], "cancelled");
  EXPECT_TRUE(is_gone(task));
  open("g");
  const Json run = json({"retry", "1", "--wait"});
  EXPECT_THAT(task_of(run, "save")["attempts"], SizeIs(1));
  EXPECT_EQ(log(), "kept\n");
  EXPECT_EQ(run["actions"].back()["actor"], os::account_name(::geteuid()));
}

TEST_F(Commands, CursorsAreSetReadAndResetWithTheirHistory) {
  put_job("echo \"cursor=$DAGWARD_CURSOR!\" >> $DAGWARD_OUTPUT", "cursor: {initial: start}");
  start();
  const std::string value = "a b'\"$HOME`id`&=+%20/수집";
  json({"cursor", "set", "job", "work", value});
  run();
  EXPECT_EQ(dagward({"cursor", "get", "job", "work"}).out, value + "!\n");
  json({"cursor", "reset", "job", "work"});
  EXPECT_EQ(json({"cursor", "list", "job"})[0]["value"], "start");
  const Json history = json({"cursor", "history", "job"});
  ASSERT_THAT(history, SizeIs(3));
  EXPECT_EQ(std::tuple(history[0]["source"], history[1]["run"], history[2]["value"]), std::tuple("reset", 1, value));
}

TEST_F(Commands, AScheduleFiresUntilItIsPausedAndAgainOnceItIsResumed) {
  put("job", "schedule: every 1s\ntasks: {work: {run: 'echo $DAGWARD_INTERVAL_END >> $BOX/slots'}}");
  start();
  wait_until([&] { return box.lines("slots").size() >= 2; });
  json({"pause", "job"});
  stop();
  start();
  EXPECT_EQ(status_of("job")["paused"], true);
  EXPECT_TRUE(status_of("job")["next_run"].is_null());
  const std::size_t before = json({"runs"}).size();
  json({"resume", "--all"});
  wait_until([&] { return box.lines("slots").size() > before; });
  const auto slots = box.lines("slots");
  EXPECT_EQ(std::ranges::adjacent_find(slots, std::greater_equal()), slots.end());
}

TEST_F(Commands, ARewindLetsSlotsRunAgainAfterTheClockWasAhead) {
  const Postgres& server = use_external_database();
  for (const char* dag : {"first", "second"})
    put(dag, "schedule: every 1s\nstart_paused: true\ntasks: {work: {run: 'true'}}");
  start();
  stop();
  server.sql("UPDATE dagward.dags SET slot_mark = now() + interval '1 year', paused = false");
  start();
  wait_until([&] { return dagward({"incidents"}).out.contains("2 DAGs are ahead"); });
  json({"pause", "second"});

  EXPECT_EQ(dagward({"rewind"}).out, "rewound first, second\n");
  wait_until([&] { return !json({"runs", "first"}).empty() && !dagward({"incidents"}).out.contains("ahead"); });
  EXPECT_EQ(status_of("second")["paused"], true);
  EXPECT_THAT(json({"rewind"})["dags"], IsEmpty());
}

TEST_F(Commands, CheckAndNextNeedNoDaemon) {
  put("good", "schedule: 0 3 * * *\ntimezone: Asia/Seoul\ntasks: {a: {run: x}}");
  EXPECT_EQ(dagward({"check"}).status, 0);
  EXPECT_EQ(json({"next", "dags/good.yaml", "--after", "2026-01-01", "--count", "1"}),
            Json::array({"2026-01-01T03:00:00.000000+09:00"}));
  put("twin", "id: good\ntasks: {a: {run: x}}");
  put("bad", "timezone: Asia/Seol\ntasks: {a: {run: x}}");
  const Exited result = dagward({"check", "dags"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("dags/bad.yaml:1:11: "),
                                HasSubstr("^\ndags/twin.yaml:1:1: the id 'good' is in dags/good.yaml")));
  EXPECT_EQ(dagward({"check", "absent.yaml", "--json"}).json()[0]["valid"], false);
}

TEST_F(Commands, AFlagBeatsAVariableWhichBeatsTheFile) {
  configure("workers: 3");
  const auto workers_with = [&](Words flags) {
    start(std::move(flags));
    const int count = json({"ping"})["workers"];
    stop();
    return count;
  };
  EXPECT_EQ(workers_with({}), 3);
  env["DAGWARD_WORKERS"] = "5";
  EXPECT_EQ(workers_with({}), 5);
  EXPECT_EQ(workers_with({"--workers", "7"}), 7);
}

TEST_F(Commands, DoctorGivesARemedyForEachFinding) {
  put_job("true", "secrets: ABSENT");
  put("wrong", "tasks: []");
  configure("min_free_disk: 1000TiB");
  for (const bool has_daemon : {false, true}) {
    if (has_daemon) start();
    const Exited result = dagward({"doctor", "--json"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.out, AllOf(HasSubstr("ABSENT is missing"), HasSubstr("wrong.yaml:1:"),
                                  HasSubstr("below min_free_disk"), HasSubstr("nobody will be told")));
    for (const Json& finding : result.json())
      EXPECT_EQ(finding["level"] == "ok", finding["remedy"].is_null()) << finding;
  }
  configure("");
  put_job("true");
  put("wrong", "tasks: {a: {run: x}}");
  EXPECT_EQ(dagward({"doctor"}).status, 0);
}

TEST_F(Commands, TheApiRefusesBadRequestsAndASilentClientHoldsUpNobody) {
  put_job("true");
  start();
  const auto connect = [&] { return os::connect_to(home() / "control.sock").value(); };
  const os::Fd silent = connect();
  ASSERT_EQ(::send(silent.get(), "GET /api", 8, 0), 8);
  const auto status = [&](const api::Request& request) { return api::exchange(connect(), request, 60s).status; };
  EXPECT_EQ(status({"POST", "/api/v1/dags/job/runs", "{\"parms\": 1}"}), 400);
  EXPECT_EQ(status({"POST", "/api/v1/dags/job/runs", std::string(500'000, '[')}), 400);
  EXPECT_EQ(status({"POST", "/api/v1/dags/job/runs", std::string(kMiB + 1, ' ')}), 413);
  EXPECT_EQ(status({"GET", "/api/v1/dags/%00/runs"}), 400);
  EXPECT_EQ(status({"DELETE", "/api/v1/dags"}), 405);
  EXPECT_EQ(status({"GET", "/api/v1/runs/1"}), 404);
  EXPECT_EQ(status({"POST", "/api/v1/dags/job/runs"}), 201);
}

TEST_F(Commands, AnotherUserIsToldThatPermissionIsMissing) {
  SKIP_UNLESS_ROOT();
  start();
  std::filesystem::copy(kProgram, program = box / "bin/dagward");
  account = os::find_account("nobody");
  const Exited result = dagward({"status"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("permission"));
}

}  // namespace
}  // namespace dagward::test
