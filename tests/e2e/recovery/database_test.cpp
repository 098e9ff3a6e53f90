#include <unistd.h>

#include <csignal>

#include "store/schema.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Database : public Site {
 protected:
  void wait_until_up(bool up) const {
    wait_until([&] { return json({"ping"})["database_up"] == up; });
  }

  /// What `serve` says as it refuses to start.
  [[nodiscard]] std::string refusal(Words arguments = {}) const {
    arguments.insert(arguments.begin(), "serve");
    Child second = spawn(std::move(arguments));
    wait_until([&] { return second.has_exited(); });
    const Exited result = second.wait();
    EXPECT_EQ(result.status, 1);
    return result.err;
  }
};

TEST_F(Database, IsCreatedOnTheFirstStartEvenInADeepAndClosedFolder) {
  const os::Path deep = box / "closed" / std::string(120, 'd') / "my home";
  fs::create_directories(deep / "postgres");
  fs::permissions(box / "closed", fs::perms::owner_all);
  fs::permissions(deep / "postgres", fs::perms::owner_all);
  env.insert_or_assign("DAGWARD_HOME", deep);
  env.emplace("DAGWARD_MIN_FREE_DISK", "1MiB");
  EXPECT_EQ(run_job("true")["state"], "success");
  EXPECT_EQ(sql(database_url(), "SELECT current_setting('listen_addresses') || current_setting('fsync')"), "on");
  stop();
  wait_until([] { return descendants().empty(); });
}

TEST_F(Database, IsCreatedForAnOrdinaryUser) {
  SKIP_UNLESS_ROOT();
  for (const char* name : {"dagward", "dagward-worker"}) fs::copy(os::Path(BINARY_DIR) / name, box / "bin");
  program = box / "bin/dagward";
  account = os::find_account("nobody");
  ASSERT_EQ(::chown(home().c_str(), account->uid, account->gid), 0);
  run_job("id -un");
  EXPECT_EQ(log(), "nobody\n");
  EXPECT_THAT(run_job("true", "user: root")["cause"].get<std::string>(), HasSubstr("runs as root"));
}

TEST_F(Database, AnEmbeddedServerThatDiesIsRestartedUnaskedAndTheTaskGoesOn) {
  put_job("gate g");
  start();
  trigger();
  reached("g");
  os::signal_process(server_processes(home() / "postgres").at(0), SIGKILL);
  wait_until([&] { return daemon->err().contains("the database is back"); });
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(Database, AnEmbeddedServerThatSurvivedIsAdoptedAndStoppedInTheEnd) {
  start();
  const pid_t server = server_processes(home() / "postgres").at(0).pid;
  kill_daemon(SIGKILL);
  start();
  EXPECT_EQ(server_processes(home() / "postgres").at(0).pid, server);
  stop();
  EXPECT_TRUE(is_gone(server));
}

TEST_F(Database, AResultThatComesDuringAnOutageIsWrittenOnceAndFreesItsWorker) {
  Postgres& server = use_external_database();
  put("job", "tasks: {a: {run: 'echo a >> $BOX/starts; gate g'}, b: {run: 'echo b >> $BOX/starts'}}");
  start({"--workers", "1"});
  trigger();
  const pid_t task = reached("g");
  server.stop();
  wait_until_up(false);
  open("g");
  wait_until([&] { return is_gone(task); });
  const Exited refused = dagward({"trigger", "job"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("database is unavailable"), HasSubstr("nothing was changed")));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("1 valid DAG"));
  EXPECT_THAT(box.lines("starts"), ElementsAre("a"));
  server.start();
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_THAT(box.lines("starts"), ElementsAre("a", "b"));
  EXPECT_THAT(json({"runs"}), SizeIs(1));
}

TEST_F(Database, WhileItHangsTheDaemonAnswersAndStartsNothing) {
  const Postgres& server = use_external_database();
  put_job("echo start >> $BOX/starts");
  start();
  server.signal_all(SIGSTOP);
  EXPECT_THAT(dagward({"trigger", "job"}).err, HasSubstr("may or may not take effect"));
  EXPECT_THAT(dagward({"trigger", "job"}).err, HasSubstr("nothing was changed"));
  EXPECT_EQ(json({"ping"})["database_up"], false);
  EXPECT_FALSE(box.has("starts"));
  server.signal_all(SIGCONT);
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_THAT(json({"runs"}), SizeIs(1));
}

TEST_F(Database, ACommitThatIsLostIsRefusedAndOneWhoseAnswerIsLostStands) {
  Wiretap wire(box.root(), use_external_database());
  put_job("echo start >> $BOX/starts");
  start({"--database", wire.url()});
  wire.cut_at("manual", Wiretap::Loss::Request);
  EXPECT_THAT(dagward({"trigger", "job"}).err, HasSubstr("nothing was changed"));
  EXPECT_THAT(json({"runs"}), IsEmpty());

  wire.cut_at("manual", Wiretap::Loss::Answer);
  EXPECT_EQ(run()["state"], "success");
  EXPECT_TRUE(wire.has_cut());
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  stop();
}

TEST_F(Database, ABatchThatIsRefusedFailsOnlyTheRunAtFault) {
  const Postgres& server = use_external_database();
  put("bad", "tasks: {a: {run: 'gate first; echo poison=1 >> $DAGWARD_OUTPUT'}, beside: {run: 'gate beside; true'}}");
  put_job("gate g");
  start();
  server.sql("ALTER TABLE tasks ADD CONSTRAINT no_poison CHECK (NOT outputs ? 'poison')");
  const std::string good = trigger();
  const std::string bad = trigger("bad");
  const pid_t beside = reached("beside");
  open("first");
  const Json failed = wait(bad);
  EXPECT_EQ(failed["state"], "failed");
  EXPECT_THAT(failed["cause"].get<std::string>(), HasSubstr("no_poison"));
  wait_until([&] { return is_gone(beside); });
  open("g");
  EXPECT_EQ(wait(good)["state"], "success");
  EXPECT_EQ(run()["state"], "success");
}

TEST_F(Database, ASecondDaemonIsRefusedWithWhoHoldsTheHomeOrTheDatabase) {
  use_external_database();
  start();
  const std::string holder = fmt::format("pid {}", daemon->pid());
  EXPECT_THAT(refusal(), HasSubstr(holder));
  EXPECT_THAT(refusal({"--home", "second", "--adopt"}), AllOf(HasSubstr(holder), HasSubstr(home().string())));
  EXPECT_EQ(run_job("true")["state"], "success");
}

TEST_F(Database, AHomeAndItsDatabaseRefuseOthersWithoutAdopt) {
  const Postgres& server = use_external_database();
  run_job("true");
  stop();
  server.sql("CREATE DATABASE other");
  std::string other = server.url();
  other.replace(other.find("/postgres?"), 10, "/other?");
  EXPECT_THAT(refusal({"--database", other}), HasSubstr("--adopt"));
  EXPECT_THAT(refusal({"--database", "embedded"}), HasSubstr("--adopt"));
  EXPECT_THAT(refusal({"--home", "second"}), HasSubstr("--adopt"));
  EXPECT_EQ(sql(other, "SELECT count(*) FROM pg_namespace WHERE nspname = 'dagward'"), "0");

  start({"--database", other, "--adopt"});
  EXPECT_EQ(run_job("echo new")["state"], "success");
  EXPECT_EQ(log(), "new\n");
}

TEST_F(Database, AnAttemptOfAnotherHomeIsLostAndNeverSentAgain) {
  use_external_database();
  put_job("echo start >> $BOX/starts; gate g");
  start();
  trigger();
  reached("g");
  stop();
  env["DAGWARD_HOME"] = box / "second";
  start({"--adopt"});
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
}

TEST_F(Database, ANewerSchemaOrAnotherMajorVersionIsRefusedWithTheRemedy) {
  start();
  sql(database_url(), "INSERT INTO migrations (version) VALUES (999)");
  stop();
  EXPECT_THAT(refusal(), AllOf(HasSubstr("schema 999"), HasSubstr("db restore")));
  box.write("home/postgres/data/PG_VERSION", "11\n");
  EXPECT_THAT(refusal(), HasSubstr("install postgresql-11"));
}

TEST_F(Database, AnOlderSchemaIsBackedUpAndUpgradedAndThatBackupRestores) {
  {
    Postgres server(home() / "postgres");
    server.sql(store::migration_script(1) + R"(
      INSERT INTO versions VALUES (1, '{"id": "job", "tasks": [{"id": "work", "script": "true", "cursor": {"name": "work"}}]}');
      INSERT INTO dags VALUES ('job', 1, '', '', false, NULL, now(), NULL, '');
      INSERT INTO cursors VALUES ('job', 'work', 'kept', 2, now());
      UPDATE daemon SET last_serial = 2)");
    server.stop();
  }
  run_job("echo $DAGWARD_CURSOR; echo cursor=later >> $DAGWARD_OUTPUT", "cursor: {}");
  EXPECT_EQ(log(), "kept\n");
  stop();
  json({"db", "restore", fs::directory_iterator(home() / "backups")->path()});
  start();
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "kept\n");
}

TEST_F(Database, NoMessageShowsItsPassword) {
  for (const char* url : {"postgresql://u:hunter2%zz@127.0.0.1/d", "postgresql://u:p@hunter2@127.0.0.1/d",
                          "postgresql://127.0.0.1:hunter2/x@127.0.0.1/d"}) {
    EXPECT_THAT(refusal({"--database", url}), AllOf(HasSubstr("database"), Not(HasSubstr("hunter2"))));
  }
  daemon = spawn({"serve", "--database", "postgresql://u:hunter2@/d?host=" + box.root().string()});
  wait_until([&] { return dagward({"ping"}).err.contains("database is unavailable"); });
  EXPECT_THAT(daemon->err() + dagward({"ping"}).err, Not(HasSubstr("hunter2")));
}

class Backups : public Database {
 protected:
  void SetUp() override {
    put_job(
        "echo run $DAGWARD_RUN; echo \"cursor=$DAGWARD_CURSOR\\\\.\t가\" >> $DAGWARD_OUTPUT; [ ! -e $BOX/hold ] || "
        "gate g",
        "cursor: {}");
  }
};

TEST_F(Backups, ARestoreGoesBackPausesAndMixesUpNoLogs) {
  start();
  const Json first = run();
  box.write("hold", "");
  trigger();
  reached("g");
  json({"db", "backup", "backup"});
  EXPECT_THAT(dagward({"db", "restore", "backup"}).err, HasSubstr("in use"));
  stop();
  EXPECT_THAT(dagward({"db", "restore", "backup"}).err, HasSubstr("still running"));
  start();
  open("g");
  run();
  stop();

  EXPECT_THAT(dagward({"db", "restore", "backup"}).out, HasSubstr("Cursors went back"));
  start();
  EXPECT_EQ(json({"show", "1"}), first);
  EXPECT_EQ(json({"show", "2"})["tasks"][0]["reason"], "lost");
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "\\.\t가\n");
  EXPECT_EQ(status_of("job")["paused"], true);
  EXPECT_EQ(run()["id"], 4);
}

TEST_F(Backups, MoveEverythingToANewHomeWithNoDaemonRunning) {
  start();
  const Json first = run();
  json({"pause", "job"});
  stop();
  EXPECT_EQ(dagward({"db", "backup", box.write("notes", "precious")}).status, 1);
  EXPECT_EQ(box.read("notes"), "precious");
  json({"db", "backup", "backup"});
  json({"db", "backup", "backup"});
  EXPECT_EQ(fs::status(box / "backup").permissions() & (fs::perms::group_all | fs::perms::others_all), fs::perms::none);
  env["DAGWARD_HOME"] = box / "second";
  EXPECT_EQ(json({"db", "restore", "backup"})["paused_before"], Json::array({"job"}));
  start();
  EXPECT_EQ(json({"show", "1"}), first);
  EXPECT_THAT(log(), HasSubstr("left out"));
  EXPECT_EQ(run()["tasks"][0]["cursor"]["read"], "\\.\t가");
}

TEST_F(Backups, OneThatIsDamagedChangesNothing) {
  use_external_database();
  start();
  run();
  json({"db", "backup", "backup"});
  run();
  stop();
  const std::string whole = box.read("backup");
  std::string altered = whole;
  altered[altered.find("가")] = 'x';
  std::string plausible = whole;
  plausible.replace(plausible.find("manual"), 6, "manuel");
  for (const std::string& bytes : {whole.substr(0, whole.size() / 2), whole.substr(0, whole.rfind("end ")), altered,
                                   plausible, std::string("SELECT 1;\n")}) {
    const Exited result = dagward({"db", "restore", box.write("damaged", bytes)});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("nothing was changed"));
  }
  EXPECT_EQ(external->sql("SELECT count(*) FROM runs"), "2");

  const std::string before = json({"db", "restore", "backup"})["safety_copy"];
  EXPECT_EQ(json({"db", "restore", before})["runs"], 2);
}

}  // namespace
}  // namespace dagward::test
