// However the database fails, the daemon notices, says so, blames no run, and goes on once it is mended.

#include <csignal>

#include "dagward/os/socket.hpp"
#include "e2e/alerting.hpp"
#include "store/connection.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Outage : public Alerting {
 protected:
  [[nodiscard]] int health() const {
    return api::exchange(os::connect_to(home() / "control.sock").value(), {"GET", "/healthz"}, 60s).status;
  }

  void wait_for_health(int status) const {
    wait_until([&] { return health() == status; });
  }

  /// Starts the daemon, and returns once it has begun to wait for its database.
  void start_waiting() {
    daemon = spawn({"serve"});
    wait_until([&] { return dagward({"ping"}).err.contains("waits for it") || daemon->has_exited(); });
    ASSERT_FALSE(daemon->has_exited()) << daemon->err();
  }

  /// An external server, where the daemon has a role of its own, since no permission binds a superuser.
  Postgres& use_ordinary_role() {
    Postgres& server = use_external_database();
    server.sql("CREATE ROLE app LOGIN; GRANT CREATE ON DATABASE postgres TO app");
    box.write("external/data/pg_hba.conf", "local all all trust\n");
    server.sql("SELECT pg_reload_conf()");
    env["DAGWARD_DATABASE"] = server.url() + "&user=app";
    return server;
  }
};

TEST_F(Outage, SlotsThatWereMissedMeanwhileAreBlamedOnIt) {
  Postgres& server = use_external_database();
  put("job", "{schedule: every 1s, tasks: {a: {run: 'true'}}}");
  start();
  server.stop();
  wait_for_health(503);
  const Time three_slots_later = os::now().wall + 3s;
  wait_until([&] { return os::now().wall > three_slots_later; });
  server.start();
  wait_for_health(200);
  wait_until([&] {
    return std::ranges::any_of(json({"incidents", "--all"}), [](const Json& incident) {
      return incident["kind"] == "missed" && incident.dump().contains("the database was unavailable for");
    });
  });
}

struct Fault {
  std::string name;
  Words cause;
  Words remedy;
  std::string words;
};
void PrintTo(const Fault& fault, std::ostream* out) { *out << fault.name; }  // NOLINT(readability-identifier-naming)

std::string trigger_raising(const std::string& condition) {
  return "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not now' USING ERRCODE = '" +
         condition + "'; END $$; CREATE TRIGGER refuse BEFORE UPDATE ON tasks FOR EACH ROW EXECUTE FUNCTION refuse()";
}

class Faults : public Outage, public ::testing::WithParamInterface<Fault> {};

TEST_P(Faults, AreOutagesThatTheRunOutlives) {
  const Postgres& server = use_ordinary_role();
  put_job("echo start >> $BOX/starts; gate first; echo progress=0.5 >> $DAGWARD_OUTPUT; gate second");
  start();
  trigger();
  reached("first");
  store::Connection administrator({server.url()}, "test", 60s);
  for (const std::string& statement : GetParam().cause) administrator.script(statement);
  open("first");
  wait_until([&] { return daemon->err().contains(GetParam().words); });
  EXPECT_EQ(health(), 503);
  for (const std::string& statement : GetParam().remedy) administrator.script(statement);
  wait_for_health(200);
  open("second");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(
    Outage, Faults,
    ::testing::Values(Fault{"RenamedTable",
                            {"ALTER TABLE attempts RENAME TO away"},
                            {"ALTER TABLE away RENAME TO attempts"},
                            "\"attempts\" does not exist"},
                      Fault{"MissingSchema",
                            {"ALTER SCHEMA dagward RENAME TO away"},
                            {"ALTER SCHEMA away RENAME TO dagward"},
                            "does not exist"},
                      Fault{"RevokedPermission",
                            {"REVOKE UPDATE ON tasks FROM app"},
                            {"GRANT UPDATE ON tasks TO app"},
                            "permission denied"},
                      Fault{"HiddenRows",
                            {"ALTER TABLE tasks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"},
                            {"ALTER TABLE tasks DISABLE ROW LEVEL SECURITY"},
                            "row-level security"},
                      Fault{"ReadOnlyServer",
                            {"ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()"},
                            {"ALTER SYSTEM RESET default_transaction_read_only", "SELECT pg_reload_conf()"},
                            "read-only"},
                      Fault{
                          "Trigger", {trigger_raising("raise_exception")}, {"DROP TRIGGER refuse ON tasks"}, "not now"},
                      Fault{"FullDisk", {trigger_raising("disk_full")}, {"DROP TRIGGER refuse ON tasks"}, "not now"},
                      Fault{"Cancel", {trigger_raising("query_canceled")}, {"DROP TRIGGER refuse ON tasks"}, "not now"},
                      Fault{"ConstraintThatNoRunMeets",
                            {"ALTER TABLE attempts ADD CONSTRAINT never CHECK (false) NOT VALID"},
                            {"ALTER TABLE attempts DROP CONSTRAINT never"},
                            "\"never\""},
                      Fault{"Lock", {"BEGIN; LOCK tasks"}, {"ROLLBACK"}, "waits for a lock"}),
    ::testing::PrintToStringParamName());

TEST_F(Outage, AServerThatHangsIsNoticedAndToldThoughNobodyAsksItAnything) {
  const Postgres& server = use_external_database();
  start();
  expect_no_other_alert();
  server.signal_all(SIGSTOP);
  wait_for_health(503);
  const Json away = expect_alert("opened", "database", "does not answer");
  server.signal_all(SIGCONT);
  EXPECT_EQ(expect_alert("resolved", "database")["id"], away["id"]);
  EXPECT_EQ(health(), 200);
}

TEST_F(Outage, AReadThatFailsMakesTheDaemonCheck) {
  const Postgres& server = use_external_database();
  run_job("false");
  expect_alert("opened", "failed");
  expect_no_other_alert();
  const auto last_check = [&] {
    return server.sql("SELECT query_start FROM pg_stat_activity WHERE application_name = 'dagward writer'");
  };
  // Only the reader is shut out, so every check passes. Those that come unasked are too seldom for ten to be seen.
  server.sql("ALTER TABLE runs RENAME held_at TO away");
  for (int read = 0; read < 10; ++read) {
    const std::string before = last_check();
    EXPECT_THAT(dagward({"retry", "1"}).err, HasSubstr("the database is unavailable"));
    wait_until(
        [&, deadline = os::now().steady + 10s] { return last_check() != before || os::now().steady > deadline; });
    ASSERT_NE(last_check(), before);
  }
}

TEST_F(Outage, ReadsThatWaitForALockLeaveNoConnectionBehind) {
  const Postgres& server = use_external_database();
  start();
  store::Connection holder({server.url()}, "test", 60s);
  holder.script("BEGIN; LOCK runs");
  const auto count = [&](const std::string& name) {
    return std::stoi(
        server.sql(fmt::format("SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '{}'", name)));
  };
  for (int read = 0; read < 2; ++read) {
    const Child runs = spawn({"runs"});
    wait_until([&] {
      EXPECT_LE(count("^dagward (?!test)"), 4);
      return runs.has_exited();
    });
    EXPECT_THAT(runs.wait().err, HasSubstr("lock timeout"));
    wait_until([&] { return count("reader") == 0; });
  }
  holder.script("ROLLBACK");
  EXPECT_THAT(json({"runs"}), IsEmpty());
}

TEST_F(Outage, ACommitThatIsSlowButUnderWayIsNone) {
  const Postgres& server = use_external_database();
  put_job("true");
  start();
  server.sql(
      "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(8); RETURN NEW; END $$; "
      "CREATE TRIGGER slow BEFORE INSERT ON actions FOR EACH ROW WHEN (NEW.verb = 'pause') EXECUTE FUNCTION slow()");
  const Child pause = spawn({"pause", "job"});
  wait_until([&] { return !server.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'").empty(); });
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(pause.wait().status, 0);
  EXPECT_THAT(daemon->err(), Not(HasSubstr("the database is")));
}

TEST_F(Outage, ADaemonThatStartsDuringOneWaitsAlertsAndGoesOn) {
  Postgres& server = use_external_database();
  run_job("false");
  const Json failed = expect_alert("opened", "failed");
  put("long", "tasks: {work: {run: gate g}}");
  const std::string long_run = trigger("long");
  reached("g");
  expect_no_other_alert();
  stop();
  server.stop();

  start_waiting();
  EXPECT_EQ(health(), 503);
  for (const Words& command : {Words{"trigger", "job"}, Words{"runs"}, Words{"token", "list"}}) {
    const Exited refused = dagward(command);
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, AllOf(HasSubstr("the database is unavailable"), HasSubstr("No such file")));
  }
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("it takes no writes"));
  const Json away = expect_alert("opened", "database", "No such file");
  EXPECT_EQ(away["id"], failed["id"].get<int>() + 1);

  server.start();
  EXPECT_EQ(expect_alert("resolved", "database")["id"], away["id"]);
  open("g");
  EXPECT_EQ(wait(long_run)["state"], "success");
  EXPECT_EQ(server.sql("SELECT kind FROM incidents ORDER BY id"), "failed\ndatabase");
  expect_no_other_alert();
}

using OutageOverTcp = Served;

TEST_F(OutageOverTcp, ADaemonThatWaitsCallsNoTokenInvalidAndShowsNoReason) {
  Postgres& server = use_external_database();
  const int chosen = unused_port();
  env["DAGWARD_LISTEN"] = fmt::format("127.0.0.1:{}", chosen);
  start();
  const Headers viewer = bearer(new_token("monitor", "viewer"));
  stop();
  server.stop();
  daemon = spawn({"serve"});
  wait_until([&] { return dagward({"ping"}).err.contains("waits for it"); });
  for (const char* path : {"/healthz", "/metrics", "/api/v1/dags"}) {
    const api::Response response = api::exchange(Wire(chosen).socket(), {"GET", path, "", viewer}, 60s);
    EXPECT_EQ(response.status, 503);
    EXPECT_THAT(response.body, Not(HasSubstr("No such file")));
  }
  server.start();
  wait_until([&] { return daemon->err().contains(" is ready"); });
  EXPECT_EQ(http("GET", "dags", viewer).status, 200);
}

TEST_F(Outage, AnAlertFromAHomeThatKnowsNoIdOverwritesNoIncident) {
  Postgres& server = use_external_database();
  run_job("false");
  expect_alert("opened", "failed");
  expect_no_other_alert();
  stop();
  server.stop();
  fs::remove(home() / "last_incident");
  use_channels("", "min_free_disk: 1000TiB");
  start_waiting();
  EXPECT_EQ(expect_alert("opened", "disk")["id"], 0);
  server.start();
  EXPECT_EQ(expect_alert("resolved", "disk")["id"], 0);
  EXPECT_EQ(expect_alert("opened", "disk")["id"], 2);
  EXPECT_EQ(server.sql("SELECT kind FROM incidents ORDER BY id"), "failed\ndisk");
}

TEST_F(Outage, ADaemonThatWaitsCanBeStoppedAndADrainWaitsForItsTasks) {
  Postgres& server = use_external_database();
  put_job("gate g");
  start();
  trigger();
  const pid_t task = reached("g");
  stop();
  server.stop();
  start_waiting();
  EXPECT_EQ(stop().status, 0);

  start_waiting();
  const Child stopper = spawn({"stop", "--drain"});
  wait_until([&] { return daemon->err().contains("stopping once"); });
  EXPECT_EQ(health(), 503);
  EXPECT_FALSE(is_gone(task));
  open("g");
  EXPECT_EQ(stopper.wait().status, 0);
  EXPECT_TRUE(is_gone(task));
}

TEST_F(Outage, ADaemonThatWaitedExitsIfTheDatabaseTurnsOutToBeUnsuitable) {
  Postgres& server = use_external_database();
  start();
  server.sql("INSERT INTO migrations (version) VALUES (999)");
  stop();
  server.stop();
  start_waiting();
  server.start();
  const Exited result = std::exchange(daemon, std::nullopt)->wait();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("schema 999"));
}

TEST_F(Outage, ARefusalEndsTheFirstStartButIsWaitedOutOnceTheHomeHasUsedTheDatabase) {
  const Postgres& server = use_ordinary_role();
  server.sql("ALTER ROLE app RENAME TO away");
  EXPECT_THAT(dagward({"serve"}).err, HasSubstr("role \"app\" does not exist"));
  server.sql("ALTER ROLE away RENAME TO app");
  start();
  stop();
  server.sql("ALTER ROLE app RENAME TO away");
  start_waiting();
  server.sql("ALTER ROLE away RENAME TO app");
  wait_for_health(200);
}

TEST_F(Outage, SocketsAndLockFilesThatAreRemovedAreMadeAgain) {
  put_job("echo start >> $BOX/starts; gate g");
  start();
  trigger();
  reached("g");
  const std::string socket = "postgres/.s.PGSQL.5432";
  const std::string pid_file = "postgres/data/postmaster.pid";
  for (const Words& files : {Words{"control.sock"}, Words{socket}, Words{socket + ".lock"}, Words{pid_file},
                             Words{"control.sock", pid_file, socket}}) {
    for (const std::string& file : files) fs::remove(home() / file);
    wait_until([&] { return std::ranges::all_of(files, [&](const auto& file) { return fs::exists(home() / file); }); });
    wait_until([&] { return dagward({"runs"}).status == 0 && health() == 200; });
  }
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  stop();
  wait_until([] { return descendants().empty(); });
}

TEST_F(Outage, AServerWithFsyncOffIsAnIncident) {
  const Postgres& server = use_external_database();
  server.sql("ALTER SYSTEM SET fsync = off");
  server.sql("SELECT pg_reload_conf()");
  start();
  expect_alert("opened", "database", "fsync");
  server.sql("ALTER SYSTEM RESET fsync");
  server.sql("SELECT pg_reload_conf()");
  expect_alert("resolved", "database", "fsync");
}

TEST_F(Outage, CommitsThatAServerHasLostAreToldAndNoAttemptOrIdIsUsedTwice) {
  Postgres& server = use_external_database();
  const auto while_stopped = [&](const Words& command) {
    server.stop();
    EXPECT_EQ(run_program(command).status, 0);
    server.start();
    wait_until([&] { return dagward({"status"}).status == 0 && health() == 200; });
  };
  put_job("echo $DAGWARD_RUN >> $BOX/starts; gate g");
  start();
  trigger();
  reached("g");
  while_stopped({"cp", "-a", server.folder() / "data", box / "replica"});
  open("g");
  EXPECT_EQ(run()["state"], "success");
  while_stopped({"sh", "-c", R"(rm -r "$0" && mv "$1" "$0")", server.folder() / "data", box / "replica"});

  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_EQ(run()["id"], 3);
  EXPECT_THAT(box.lines("starts"), ElementsAre("1", "2", "3"));
  const auto was_told = [&](const char* event) {
    return std::ranges::any_of(hook.bodies(), [&](const Json& alert) {
      return alert["event"] == event && alert["cause"].dump().contains("came back without");
    });
  };
  wait_until([&] { return was_told("opened"); });
  json({"reload"});
  wait_until([&] { return was_told("resolved"); });
}

}  // namespace
}  // namespace dagward::test
