// What each release has stored, and what it has left running, under this build.

#include <csignal>

#include "dagward/model/records.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "e2e/releases.hpp"
#include "support/receiver.hpp"

namespace dagward::test {
namespace {

// The runs that `leave_work_of_every_kind` makes, in order.
const std::string kLoaded = "1";
const std::string kFailed = "2";
const std::string kSharded = "3";
const std::string kWaiting = "4";
const std::string kRunning = "5";
const std::string kQueued = "6";

class WithRelease : public Served, public ::testing::WithParamInterface<Release> {
 protected:
  WithRelease() {
    // The backups in the repository grow old, and none of their runs may be cleared away.
    configure(
        fmt::format("workers: 4\nretention: 3650d\n"
                    "channels: {{hook: {{type: webhook, url: '{}'}}}}",
                    hook.url()));
    std::filesystem::copy(GetParam().folder() / "dags", box / "dags");
  }

  /// All that the API says of what is stored, by path.
  [[nodiscard]] Json answers() const {
    Json all;
    const auto ask = [&](const std::string& path) { return all[path] = get(path); };
    for (const Json& dag : ask("dags")) {
      for (const char* subject : {"", "/cursors", "/backfills", "/missed"})
        ask("dags/" + dag["id"].get<std::string>() + subject);
    }
    for (const char* dag : {"loads", "crawls", "sharded"}) ask(fmt::format("dags/{}/cursor/history", dag));
    for (const Json& run : ask("runs?limit=1000")) ask("runs/" + run["id"].dump());
    for (const char* path : {"incidents?all=true", "actions", "tokens"}) ask(path);
    return all;
  }

  [[nodiscard]] std::string cursor(const std::string& dag, const std::string& name) const {
    return json({"cursor", "get", dag, name})["value"];
  }

  [[nodiscard]] Json task(const std::string& run, const std::string& id) const {
    return task_of(get("runs/" + run), id);
  }

  /// `before` is what the release answered when it made the backup.
  void expect_restore_keeps_everything(const os::Path& backup, const Json& before) {
    copy_cluster(home() / "postgres");
    const Json restored = json({"db", "restore", backup});
    EXPECT_EQ(restored["runs"], before["runs?limit=1000"].size());
    EXPECT_EQ(restored["revoked_tokens"], before["tokens"].size());
    EXPECT_EQ(restored["paused_before"], Json::array({"sharded"}));
    start();
    const Json after = answers();
    for (const auto& [path, answer] : before.items()) {
      SCOPED_TRACE(path);
      const bool is_run = path.starts_with("runs/");
      if (is_run && answer["ended_at"].is_null()) {
        EXPECT_EQ(after.at(path)["reason"], "lost");
      } else if (is_run || path.contains("/cursor") || path == "actions") {
        EXPECT_THAT(losses(answer, after.at(path)), IsEmpty());
      }
    }
    EXPECT_EQ(after["dags/yearly/backfills"][0]["state"], "cancelled");
    EXPECT_EQ(after["dags/yearly/backfills"][0]["runs"]["success"], 1);
    EXPECT_EQ(status_of("loads")["health"], "failing");
    EXPECT_THAT(dagward({"incidents"}).out, HasSubstr("loads failed"));

    json({"resume", "--all"});
    box.write("warehouse", "");
    EXPECT_EQ(run("loads")["state"], "success");
    EXPECT_EQ(box.read("warehouse"), "gems after 10\n");
    open("crawl");
    EXPECT_EQ(run("crawls")["state"], "success");
    EXPECT_EQ(cursor("crawls", "crawl"), "150");
  }

  Receiver hook;
};

/// These need nothing but the files in the repository.
using RecordedRelease = WithRelease;

TEST_P(RecordedRelease, ItsBackupIsRestoredWhole) {
  const os::Path folder = GetParam().folder();
  expect_restore_keeps_everything(folder / "backup", Json::parse(box.read(folder / "answers.json")));
}

/// These begin with the release's own program.
class Upgrade : public WithRelease {
 protected:
  void SetUp() override {
    program = GetParam().program();
    if (!std::filesystem::exists(program))
      GTEST_SKIP() << "there is no " << program << "; scripts/build-releases makes it from the git history";
  }

  void start_this_build() {
    program = kProgram;
    start();
  }

  void start_crawl() {
    trigger("crawls");
    crawler = reached("crawl");
    wait_until([&] { return cursor("crawls", "crawl") == "50"; });
  }

  /// When this returns, nothing changes by itself any more. No alert has been delivered.
  void leave_work_of_every_kind() {
    hook.set_judge([](const api::Request&) { return api::Response{.status = 503}; });
    start();
    token = new_token("ci", "operator");
    box.write("warehouse", "");
    ASSERT_EQ(run("loads")["state"], "success");
    std::filesystem::remove(box / "warehouse");
    ASSERT_EQ(dagward({"trigger", "loads", "--param", "table=crates", "--key", "once", "--wait"}).status, 1);

    ASSERT_EQ(run("sharded")["state"], "success");
    json({"cursor", "set", "sharded", "part[1]", "7"});
    json({"pause", "sharded"});
    json({"silence", "sharded", "--for", "1h"});

    trigger("waits");
    wait_until([&] {
      const Json tasks = get("runs/" + kWaiting)["tasks"];
      return std::ranges::all_of(tasks, [](const Json& each) { return each["state"] == "waiting"; });
    });
    start_crawl();
    trigger("crawls");
    backfill = json({"backfill", "yearly", "--from", "2020-01-01", "--to", "2022-01-01"})["id"].dump();
    reached("backfill");
    wait_until([&] { return !hook.statuses().empty(); });
    ASSERT_EQ(task(kWaiting, "retry")["waits_for"], "retry");
    ASSERT_EQ(task(kWaiting, "poll")["waits_for"], "poll");
    ASSERT_EQ(get("runs/" + kQueued)["state"], "queued");
  }

  void upgrade() {
    stop();
    hook.set_judge([](const api::Request&) { return api::Response(); });
    start_this_build();
  }

  void expect_crawl_is_whole(const std::string& run) {
    const Json ended = wait(run);
    EXPECT_EQ(ended["state"], "success") << ended;
    EXPECT_THAT(task_of(ended, "crawl")["attempts"], SizeIs(1));
    EXPECT_EQ(task_of(ended, "crawl")["outputs"], (Json{{"checkpoint", "50"}, {"cursor", "100"}, {"pages", "100"}}));
    EXPECT_EQ(task_of(ended, "crawl")["cursor"]["write"], "written");
    EXPECT_EQ(task_of(ended, "list")["cursor"]["write"], "written");
    EXPECT_EQ(log(run, "crawl"), "before the upgrade\nafter the upgrade\n");
    // The release's workers get no new task, since they would judge it by the rules of their time.
    EXPECT_EQ(log(run, "report"),
              fmt::format("100 pages, reported under {}-worker\n", std::filesystem::canonical(kProgram).string()));
  }

  [[nodiscard]] bool was_told(const std::string& event, const std::string& kind, const std::string& dag) const {
    return std::ranges::any_of(hook.bodies(), [&](const Json& alert) {
      return alert["event"] == event && alert["kind"] == kind && alert["dag"] == dag;
    });
  }

  std::string token;
  std::string backfill;
  pid_t crawler = 0;
};

TEST_P(Upgrade, ItsHomeOpensWholeAndEachPieceOfWorkGoesOnToItsEnd) {
  ASSERT_NO_FATAL_FAILURE(leave_work_of_every_kind());
  const Json before = answers();
  ASSERT_THAT(hook.bodies(), IsEmpty());
  upgrade();
  EXPECT_THAT(losses(before, answers()), IsEmpty());
  EXPECT_EQ(log(kLoaded, "fetch"), "gems after 0\n");
  EXPECT_EQ(log(kFailed, "load"), "error: the warehouse is away\n");
  wait_until([&] { return was_told("opened", "failed", "loads") && was_told("opened", "approval", "waits"); });
  EXPECT_EQ(json({"trigger", "loads", "--key", "once"})["id"].dump(), kFailed);

  box.write("warehouse", "");
  EXPECT_EQ(http("POST", "runs/" + kFailed + "/retry", bearer(token)).status, 200);
  EXPECT_EQ(wait(kFailed)["state"], "success");
  EXPECT_THAT(task(kFailed, "fetch")["attempts"], SizeIs(1));
  EXPECT_EQ(box.read("warehouse"), "crates after 10\n");
  EXPECT_EQ(cursor("loads", "fetch"), "20");
  wait_until([&] { return was_told("resolved", "failed", "loads"); });

  open("crawl");
  expect_crawl_is_whole(kRunning);
  EXPECT_EQ(wait(kQueued)["state"], "success");
  EXPECT_THAT(box.lines("crawls"), ElementsAre(kRunning, kQueued));
  EXPECT_EQ(cursor("crawls", "list"), "2");
  EXPECT_EQ(cursor("crawls", "crawl"), "200");

  // The next tries are half an hour away, so they are moved into the past, where a new daemon finds them.
  sql(database_url(), "UPDATE dagward.tasks SET retry_at = '{}' WHERE state = 'waiting' AND retry_at IS NOT NULL");
  box.write("ready", "");
  stop();
  start();
  json({"approve", kWaiting, "ask"});
  EXPECT_EQ(wait(kWaiting)["state"], "success");
  EXPECT_THAT(task(kWaiting, "retry")["attempts"], SizeIs(2));
  EXPECT_EQ(log(kWaiting, "ask"), "approved\n");

  open("backfill");
  EXPECT_EQ(json({"wait", "--backfill", backfill})["runs"]["success"], 3);
  EXPECT_THAT(box.lines("years"), ElementsAre("2020", "2021", "2022"));

  EXPECT_EQ(json({"retry", kSharded, "--from", "part", "--wait"})["state"], "success");
  EXPECT_EQ(cursor("sharded", "part[1]"), "8");
  wait_until([&] { return json({"incidents"}).empty(); });
}

TEST_P(Upgrade, ItsBackupIsRestoredWholeInANewHome) {
  ASSERT_NO_FATAL_FAILURE(leave_work_of_every_kind());
  const Json before = answers();
  json({"db", "backup", "backup"});
  if (os::environment("RECORD_RELEASE") == GetParam().name) {
    box.write(GetParam().folder() / "backup", box.read("backup"));
    box.write(GetParam().folder() / "answers.json", before.dump(1) + "\n");
  }
  stop({"--cancel"});
  std::filesystem::rename(home(), box / "old-home");
  box.write("home/config.yaml", box.read("old-home/config.yaml"));
  program = kProgram;
  expect_restore_keeps_everything(box / "backup", before);
}

TEST_P(Upgrade, ARunningTaskFinishesAfterACrashOnAnExternalDatabase) {
  use_external_database();
  start();
  start_crawl();
  kill_daemon(SIGKILL);
  start_this_build();
  EXPECT_EQ(log("1", "crawl"), "before the upgrade\n");
  open("crawl");
  expect_crawl_is_whole("1");
}

TEST_P(Upgrade, ATaskThatEndsBetweenTheTwoDaemonsKeepsItsResult) {
  start();
  start_crawl();
  stop();
  open("crawl");
  wait_until([&] { return is_gone(crawler); });
  start_this_build();
  expect_crawl_is_whole("1");
}

TEST_P(Upgrade, ARunningTaskCanBeCancelled) {
  start();
  start_crawl();
  upgrade();
  EXPECT_EQ(json({"cancel", "1", "--wait"})["state"], "cancelled");
  EXPECT_TRUE(is_gone(crawler));
  EXPECT_EQ(cursor("crawls", "list"), "0");
  EXPECT_EQ(cursor("crawls", "crawl"), "50");
}

TEST_P(Upgrade, TheFirstRunAfterItReadsFromWhereTheLastSuccessEnded) {
  const auto put_reader = [&](const std::string& dag, const std::string& keys) {
    put(dag, keys + R"(
tasks:
  work:
    run: test ! -e "$BOX/away" && echo "$DAGWARD_SINCE $DAGWARD_INTERVAL_END" >> "$BOX/$DAGWARD_DAG.spans")");
  };
  const auto runs_of = [&](const std::string& dag, const std::string& state) {
    return json({"runs", dag, "--state", state});
  };
  put_reader("ticks", "schedule: every 1s");
  put_reader("manual", "");
  put_reader("follows", "after: manual");
  put_reader("unused", "");
  const Time first_seen = std::chrono::floor<std::chrono::seconds>(os::now().wall);
  start();
  run("manual");
  wait_until([&] { return !runs_of("follows", "success").empty() && !runs_of("ticks", "success").empty(); });
  box.write("away", "");
  const Time away_at = os::now().wall;
  wait_until([&] { return runs_of("ticks", "failed").size() >= 2; });
  ASSERT_EQ(run("manual")["state"], "failed");
  ASSERT_EQ(run("unused")["state"], "failed");
  stop({"--drain"});

  const Words dags{"ticks", "manual", "follows"};
  std::map<std::string, std::size_t> earlier;
  for (const std::string& dag : dags) earlier[dag] = box.lines(dag + ".spans").size();
  std::filesystem::remove(box / "away");
  start_this_build();
  run("manual");
  run("unused");
  const auto span_of = [&](const std::string& dag, std::size_t line) {
    wait_until([&] { return box.lines(dag + ".spans").size() > line; });
    const std::string text = box.lines(dag + ".spans")[line];
    return Interval{at(split_words(text).front()), at(split_words(text).back())};
  };
  for (const std::string& dag : dags) {
    const Interval span = span_of(dag, earlier[dag]);
    EXPECT_EQ(span.start, span_of(dag, earlier[dag] - 1).end) << dag;
    EXPECT_GT(span.end, away_at) << dag;
  }
  // A DAG that has never succeeded reads from when the release first saw it.
  EXPECT_GE(span_of("unused", 0).start, first_seen);
  EXPECT_LE(span_of("unused", 0).start, away_at);
}

TEST_P(Upgrade, GapsComeFromTheStoredRunsAndNoneFromThoseThatRetentionRemoved) {
  put("days", "schedule: '0 0 * 1 *'\ntasks: {work: {run: 'test ! -e $BOX/${DAGWARD_INTERVAL_END:8:2}'}}");
  put("reader", "schedule: '@yearly'\ntasks: {work: {run: 'test ! -e $BOX/away', cursor: {}}}");
  for (const char* name : {"02", "05", "06", "08", "away"}) box.write(name, "");
  start();
  json({"pause", "--all"});
  dagward({"backfill", "days", "--from", "2020-01-01", "--to", "2020-01-09", "--wait"});
  dagward({"backfill", "reader", "--from", "2020-01-01", "--to", "2020-01-01", "--ignore-cursors", "--wait"});
  for (const char* name : {"08", "away"}) std::filesystem::remove(box / name);
  json({"backfill", "days", "--from", "2020-01-08", "--to", "2020-01-08", "--wait"});
  run("reader");
  sql(database_url(), "DELETE FROM runs WHERE dag = 'days' AND interval_end < '2020-01-04'");
  sql(database_url(), "INSERT INTO missed_slots VALUES (0, 'days', '2020-01-09Z', '2020-01-12Z', 4, 'late')");
  upgrade();
  Words gaps;
  for (const Json& gap : json({"gaps"}))
    gaps.push_back(
        fmt::format("{} {} {}", gap["from"].get<std::string>().substr(0, 10), gap["slots"].dump(), gap["why"].dump()));
  EXPECT_THAT(gaps, ElementsAre("2020-01-05 2 \"failed\"", "2020-01-10 3 \"missed\""));
  EXPECT_EQ(json({"backfill", "days", "--missing", "--from", "2020-01-04", "--to", "2020-01-09", "--dry-run"})["total"],
            2);
}

TEST_P(Upgrade, ABrowserStaysSignedInUnlessItsCookieAloneWasEnough) {
  start();
  token = new_token("phone", "viewer");
  const api::Response signed_in = http("POST", "session", {}, {{"token", token}});
  const std::string key = Json::parse(signed_in.body).value("key", "");
  const Headers browser{{"cookie", std::string(split(signed_in.headers.at("set-cookie"), ';').front())},
                        {"dagward-session-key", key}};
  ASSERT_EQ(http("GET", "dags", browser).status, 200);
  upgrade();
  EXPECT_EQ(http("GET", "dags", browser).status, key.empty() ? 401 : 200);
  EXPECT_EQ(http("GET", "dags", sign_in({{"token", token}})).status, 200);
}

TEST_P(Upgrade, TheReleaseCanGoBackToTheBackupThatTheUpgradeMade) {
  start();
  const Json before = run("sharded");
  upgrade();
  run("sharded");
  stop();
  std::vector<os::Path> backups;
  if (box.has("home/backups")) backups.assign(std::filesystem::directory_iterator(home() / "backups"), {});
  program = GetParam().program();
  // Only a change of schema makes a backup. Without one, the release must be able to open the database as it is.
  if (!backups.empty()) json({"db", "restore", backups.front()});
  start();
  EXPECT_EQ(json({"show", "1"}), before);
  EXPECT_EQ(cursor("sharded", "part[0]"), backups.empty() ? "2" : "1");
}

INSTANTIATE_TEST_SUITE_P(Releases, RecordedRelease, ::testing::ValuesIn(all_releases()));
INSTANTIATE_TEST_SUITE_P(Releases, Upgrade, ::testing::ValuesIn(all_releases()));

}  // namespace
}  // namespace dagward::test
