// The worked examples in dags/, as they are, against real servers.

#include <csignal>

#include "dagward/model/text.hpp"
#include "e2e/alerting.hpp"

namespace dagward::test {
namespace {

/// The tests' own statements look only in the schema that is named for their role.
struct UsersDatabase : Postgres {
  explicit UsersDatabase(const os::Path& place) : Postgres(place) { sql("CREATE SCHEMA dagward"); }
};

class Examples : public Alerting {
 protected:
  void serve(const std::string& name) {
    put(name, os::read_file(os::Path(SOURCE_DIR) / "dags" / (name + ".yaml"), kMiB));
    start();
  }

  std::string trigger_with(const std::string& dag, const Variables& params) const {
    Words arguments{"trigger", dag};
    for (const auto& [name, value] : params)
      arguments.insert(arguments.end(), {"--param", fmt::format("{}={}", name, value)});
    return json(arguments)["id"].dump();
  }

  void crash_daemon() {
    kill_daemon(SIGKILL);
    start();
  }

  /// The next call of that program with these words in its arguments stops at the gate `held`.
  void hold(const std::string& name, const std::string& words) const {
    box.write("bin/" + name,
              fmt::format("#!/bin/sh\ncase \"$*\" in *'{}'*) mkdir $BOX/once 2> /dev/null && gate held;; esac\n"
                          "exec /usr/bin/{} \"$@\"\n",
                          words, name));
  }

  void kill_worker_of(pid_t task) const {
    os::signal_process(os::find_process(os::find_process(task)->parent).value(), SIGKILL);
  }

  void wait_for_question(const std::string& run) const {
    wait_until([&] {
      const Json shown = json({"show", run});
      return task_of(shown, "confirm")["state"] == "waiting" || !shown["ended_at"].is_null();
    });
  }
};

class Indexer : public Examples {
 protected:
  static std::string key_of(int id) { return fmt::format("it's \"item\" {}, é&$HOME", id); }

  std::string go() const { return trigger_with("indexer", {{"database", data.url()}, {"feed", feed.url("")}}); }

  UsersDatabase data{box / "data"};
  std::atomic<int> newest = 16;
  Receiver feed{[this](const api::Request& request) {
    std::string asked = request.target.substr(request.target.find('=') + 1);
    std::ranges::replace(asked, '+', ' ');
    if (request.target.starts_with("/item")) return api::Response{.body = "body of " + percent_decoded(asked)};
    api::Response index;
    for (int id = std::stoi(asked) + 1; id <= newest; ++id) index.body += fmt::format("{} {}\n", id, key_of(id));
    return index;
  }};
};

TEST_F(Indexer, EachItemIsFetchedOnceThoughTheDaemonAndAWorkerDie) {
  hold("curl", " 7, ");
  serve("indexer");
  const std::string run = go();
  const pid_t task = reached("held");
  crash_daemon();
  kill_worker_of(task);
  const Json failed = wait(run);
  EXPECT_EQ(failed["reason"], "lost");
  EXPECT_EQ(task_of(failed, "reclaim")["outputs"]["freed"], "1");
  EXPECT_THAT(expect_alert("opened", "failed")["failed_tasks"],
              ElementsAre(data.sql("SELECT 'work[' || crc % 4 || ']' FROM items WHERE key LIKE '% 7, %'")));
  EXPECT_EQ(json({"retry", run, "--wait"})["state"], "success");

  newest = 20;
  EXPECT_EQ(wait(go())["state"], "success");
  EXPECT_EQ(wait(go())["state"], "success");
  EXPECT_EQ(dagward({"cursor", "get", "indexer"}).out, "20\n");
  EXPECT_EQ(data.sql("SELECT count(*) || ' ' || count(DISTINCT crc % 4) FROM items WHERE state = 'done' AND body = "
                     "'body of ' || key"),
            "20 4");
  EXPECT_THAT(feed.accepted(), SizeIs(20 + 3));
}

class CutOver : public Examples {
 protected:
  CutOver() {
    data.sql("CREATE TABLE events (id bigserial PRIMARY KEY, note text)");
    data.sql("CREATE TABLE events_new (LIKE events INCLUDING ALL)");
    data.sql("INSERT INTO events (note) SELECT 'n' || generate_series(1, 500)");
  }

  std::string go() const { return trigger_with("cutover", {{"database", data.url()}}); }
  void expect_unfrozen_and_not_switched() const {
    EXPECT_NO_THROW(data.sql("UPDATE events SET note = 'free' WHERE id = 1"));
    EXPECT_EQ(data.sql("SELECT to_regclass('events_old') IS NULL"), "t");
  }

  UsersDatabase data{box / "data"};
};

TEST_F(CutOver, NoRowIsLostThoughAWorkerAndTheDaemonDieAndRowsKeepComing) {
  hold("psql", "mark=");
  serve("cutover");
  const std::string run = go();
  kill_worker_of(reached("held"));
  wait_for_question(run);
  expect_alert("opened", "approval", "500 rows match, up to id 500.");
  EXPECT_THROW(data.sql("DELETE FROM events"), std::exception);
  data.sql("INSERT INTO events (note) VALUES ('late')");
  crash_daemon();
  EXPECT_EQ(json({"approve", run, "confirm", "--wait"})["state"], "success");
  EXPECT_EQ(data.sql("SELECT count(*) FROM events JOIN events_old USING (id, note)"), "501");
  EXPECT_EQ(data.sql("SELECT count(*) FROM pg_trigger WHERE tgname = 'frozen'"), "0");
}

TEST_F(CutOver, ARowThatDiffersStopsItBeforeAnyoneIsAsked) {
  data.sql("CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note = ''x''; RETURN NEW; END'");
  data.sql("CREATE TRIGGER spoil BEFORE INSERT ON events_new FOR EACH ROW WHEN (NEW.id = 7) EXECUTE FUNCTION spoil()");
  serve("cutover");
  EXPECT_EQ(wait(go())["reason"], "expectation");
  expect_alert("opened", "failed", "rows_differing is '1'");
  expect_unfrozen_and_not_switched();
}

TEST_F(CutOver, ANoOrACancelUnfreezesAndAStaleCopyIsNeverSwitchedTo) {
  serve("cutover");
  wait_for_question(go());
  EXPECT_EQ(json({"cancel", "1", "--wait"})["state"], "cancelled");
  expect_unfrozen_and_not_switched();
  wait_for_question(go());
  EXPECT_EQ(dagward({"reject", "2", "confirm", "--wait", "--json"}).json()["reason"], "rejected");
  expect_unfrozen_and_not_switched();
  json({"retry", "2"});
  EXPECT_EQ(task_of(dagward({"approve", "2", "confirm", "--wait", "--json"}).json(), "switch")["state"], "failed");
  expect_unfrozen_and_not_switched();
}

class RenameField : public Examples {
 protected:
  RenameField() {
    wait_until([&] { return redis({"PING"}) == "PONG"; });
    lua(R"(for i = 1, 1000 do redis.call('SET', 'user:' .. i, '{"id": 12345678901234567890, "a": [], "n": ' .. i .. '}', 'EX', 9000) end
           redis.call('SET', 'other', '{"a": 1}'))");
  }

  [[nodiscard]] std::string redis(Words command) const {
    command.insert(command.begin(), {"/usr/bin/redis-cli", "-s", box / "redis.sock"});
    return std::string(trim(run_program(command).out));
  }
  std::string lua(const std::string& script) const { return redis({"EVAL", script, "0"}); }

  [[nodiscard]] int keys_with(const std::string& field) const {
    return std::stoi(lua(fmt::format(
        R"(local n = 0 for i = 1, 1000 do if redis.call('TTL', 'user:' .. i) > 8000 and
           redis.call('GET', 'user:' .. i) == '{{"id": 12345678901234567890, "{}": [], "n": ' .. i .. '}}' then n = n + 1 end end return n)",
        field)));
  }

  std::string go(const std::string& from, const std::string& to, const std::string& pause) const {
    return trigger_with("rename_field", {{"redis", "unix://" + (box / "redis.sock").string()},
                                         {"match", "user:*"},
                                         {"old", from},
                                         {"new", to},
                                         {"pause", pause}});
  }

  Child server{{.argv = {"/usr/bin/redis-server", "--port", "0", "--save", "", "--unixsocket", box / "redis.sock"},
                .workdir = box.root()}};
};

TEST_F(RenameField, KilledOnTheWayItResumesMissesNoKeyAndCanRunAgain) {
  serve("rename_field");
  // Each attempt does one batch and then pauses for good, so only resuming gets through the keys.
  const std::string run = go("a", "b", "1000");
  std::string place;
  for (int kill = 0; kill < 3; ++kill) {
    wait_until([&] { return json({"cursor", "get", "rename_field"})["value"] != place; });
    place = json({"cursor", "get", "rename_field"})["value"];
    if (kill == 1) crash_daemon();
    for (const os::Process& each : descendants()) {
      if (each.name == "python3") kill == 0 ? kill_worker_of(each.pid) : os::signal_process(each, SIGKILL);
    }
  }
  wait_until([&] { return json({"cursor", "get", "rename_field"})["value"] != place; });
  json({"cancel", run, "--wait"});
  EXPECT_THAT(keys_with("b"), AllOf(testing::Gt(350), testing::Lt(500)));

  const std::string rest = go("a", "b", "0");
  EXPECT_LT(std::stoi(wait(rest)["tasks"][0]["outputs"]["progress"].get<std::string>()), 650);
  EXPECT_EQ(keys_with("b"), 1000);
  EXPECT_EQ(redis({"GET", "other"}), R"({"a": 1})");
  EXPECT_EQ(wait(go("a", "b", "0"))["tasks"][0]["outputs"]["progress"], "1000");
  EXPECT_EQ(wait(go("b", "c", "0"))["state"], "success");
  EXPECT_EQ(keys_with("c"), 1000);
}

TEST_F(Examples, EachCollectorOfTheFamilyIsShortAndLoadsItsOwnExport) {
  env["HOME"] = box / "user";
  std::filesystem::copy(SOURCE_DIR "/dags/_shop", box / "dags");
  start();
  json({"pause", "--all"});
  for (const std::string name : {"orders", "refunds", "visits"}) {
    EXPECT_LT(box.lines("dags/" + name + ".yaml").size(), 10);
    box.write("user/shop/exports/" + name + "-2026-02-01.csv", "a row of " + name + "\n");
    EXPECT_EQ(json({"trigger", name, "--slot", "2026-02-02", "--wait"})["state"], "success");
    EXPECT_EQ(box.read("user/shop/" + name + "/2026-02-01.csv"), "a row of " + name + "\n");
  }
  box.write("user/shop/exports/visits-2026-02-02.csv", "");
  EXPECT_EQ(dagward({"trigger", "visits", "--slot", "2026-02-03", "--wait", "--json"}).json()["reason"], "expectation");
}

TEST_F(Examples, OneOfNinetySixBuildsFailsTheOthersFinishAndTheAlertNamesIt) {
  hold("sha256sum", "");
  serve("images");
  const std::string run = trigger_with("images", {{"broken", "image-07,arm64"}});
  const pid_t task = reached("held");
  crash_daemon();
  kill_worker_of(task);
  const Json ended = wait(run);
  EXPECT_EQ(std::ranges::count_if(ended["tasks"],
                                  [](const Json& each) { return each.contains("task") && each["state"] == "success"; }),
            95);
  EXPECT_THAT(task_of(ended, "build[image-07,arm64]")["attempts"], SizeIs(4));
  const Json alert = expect_alert("opened", "failed", "image-07 has no base image for arm64");
  EXPECT_THAT(alert["failed_tasks"], ElementsAre("build[image-07,arm64]"));
  EXPECT_THAT(alert["summary"].get<std::string>(), HasSubstr("build[image-07,arm64]"));
  expect_no_other_alert();
  EXPECT_EQ(wait(trigger("images"))["state"], "success");
}

}  // namespace
}  // namespace dagward::test
