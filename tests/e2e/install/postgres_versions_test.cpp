// Another major version of PostgreSQL comes, and the one that made the embedded database goes.

#include <csignal>

#include "dagward/model/text.hpp"
#include "store/connection.hpp"
#include "support/mounts.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

const os::Path kNewer = SOURCE_DIR "/build-postgres/18";

/// A home with a run, a cursor and an operator's own table, made by the machine's PostgreSQL.
class PostgresVersions : public Site {
 protected:
  void SetUp() override {
    const os::Spawn probe{.argv = {"test", "-x", kNewer / "bin/postgres"}, .account = store::EmbeddedServer::account()};
    if (Child(probe).wait().status != 0 || parse_integer(old_major) >= 18)
      GTEST_SKIP() << "this takes PostgreSQL 18 in build-postgres/, which scripts/test gets with micromamba";
    env["DAGWARD_POSTGRES_FOLDER"] = box / "versions";
    fs::create_directory(box / "versions");
    fs::create_directory_symlink(installed, box / "versions" / old_major);
    run_job("echo cursor=$DAGWARD_RUN >> $DAGWARD_OUTPUT", "cursor: {}");
    sql(database_url(), "CREATE TABLE public.notes AS SELECT generate_series(1, 1000) AS number");
    sql(database_url(), "ALTER SYSTEM SET work_mem = '7MB'");
  }

  void install_newer() const { fs::create_directory_symlink(kNewer, box / "versions/18"); }
  [[nodiscard]] std::string major() const { return std::string(trim(box.read("home/postgres/data/PG_VERSION"))); }

  /// Installs the newer version with one of its programs wrapped in a script, which has the real one as `$real`.
  void install_newer_with(const std::string& name, const std::string& script) const {
    fs::remove_all(box / "versions/18");
    fs::create_directories(box / "versions/18/bin");
    for (const char* each : {"initdb", "postgres", "pg_dumpall", "psql"}) {
      box.write(os::Path("versions/18/bin") / each,
                fmt::format("#!/bin/sh\nreal={}\n{}\n", (kNewer / "bin" / each).string(),
                            each == name ? script : R"(exec $real "$@")"));
    }
  }

  void expect_whole(const std::string& version) {
    EXPECT_EQ(major(), version);
    EXPECT_EQ(json({"show", "1"})["state"], "success");
    EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "1\n");
    EXPECT_EQ(sql(database_url(), "SELECT sum(number) || current_setting('work_mem') FROM public.notes"), "5005007MB");
    for (const char* leftover : {"data.new", "data.replaced", "upgrade"})
      EXPECT_FALSE(box.has(os::Path("home/postgres") / leftover));
  }

  const os::Path installed = store::EmbeddedServer::programs_to_use(box / "none").parent_path();
  const std::string old_major = installed.filename();
};

TEST_F(PostgresVersions, TheDatabaseMovesAtTheNextStartAndARunningTaskGoesOn) {
  put("slow", "tasks: {a: {run: gate g}}");
  const std::string slow = trigger("slow");
  reached("g");
  install_newer();
  stop();
  start();
  expect_whole("18");
  open("g");
  EXPECT_EQ(wait(slow)["state"], "success");
  EXPECT_THAT(daemon->err(), HasSubstr("to 18, with the same rows in every table"));
  EXPECT_EQ(run()["id"], 3);
}

TEST_F(PostgresVersions, ItMovesAfterACrashOnceTheOldProgramsAreGone) {
  if (!keep_mounts_private()) GTEST_SKIP() << "this takes the right to mount";
  const auto server = server_processes(home() / "postgres");
  kill_daemon(SIGKILL);
  os::signal_process(server.front(), SIGQUIT);
  wait_until([&] { return is_gone(server.front().pid); });
  for (const char* folder : {"/usr/lib/postgresql", "/usr/share/postgresql"})
    ASSERT_EQ(::mount("none", folder, "tmpfs", 0, nullptr), 0);
  install_newer();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("versions/18/bin"));
  const Exited backed_up = dagward({"db", "backup", "backup"});
  EXPECT_EQ(backed_up.status, 0) << backed_up;
  start();
  expect_whole("18");
  for (const char* folder : {"/usr/lib/postgresql", "/usr/share/postgresql"}) ::umount2(folder, MNT_DETACH);
}

TEST_F(PostgresVersions, ARunningDaemonMovesItWhenTheOldProgramsGo) {
  install_newer();
  fs::remove(box / "versions" / old_major);
  wait_until([&] { return daemon->err().contains("the database is back"); });
  expect_whole("18");
}

TEST_F(PostgresVersions, AKillAtEachStepLosesNothing) {
  stop();
  fs::permissions(box.root(), fs::perms::all);
  for (const char* step : {"pg_dumpall", "initdb", "postgres", "psql"}) {
    install_newer_with(step, fmt::format(R"(touch {}/{}.reached; exec $real "$@")", box.root().string(), step));
    daemon = spawn({"serve"});
    wait_until([&] { return box.has(std::string(step) + ".reached"); });
    kill_daemon(SIGKILL);
    // A kill may also come too late to stop the move, which the remaining steps then do not reach.
    if (major() != old_major) break;
  }
  fs::remove_all(box / "versions/18");
  install_newer();
  start();
  expect_whole("18");
}

TEST_F(PostgresVersions, AKillBetweenOrAfterTheRenamesLosesNothing) {
  stop();
  install_newer();
  fs::rename(home() / "postgres/data", home() / "postgres/data.replaced");
  box.write("home/postgres/data.new/PG_VERSION", "18\n");
  start();
  expect_whole("18");
  stop();
  box.write("home/postgres/data.replaced/PG_VERSION", old_major);
  start();
  expect_whole("18");
}

TEST_F(PostgresVersions, AMoveThatFailsOrLosesARowLeavesTheOldDatabaseInUse) {
  for (const auto& [script, words] :
       {std::pair{"echo 'error: No space left on device' >&2; exit 1", "No space left"},
        std::pair{R"(exec $real "$@" -c 'DELETE FROM public.notes WHERE number = 7')", "not have the same rows"}}) {
    stop();
    install_newer_with("psql", script);
    start();
    expect_whole(old_major);
    EXPECT_THAT(dagward({"doctor"}).out, AllOf(HasSubstr("could not be moved"), HasSubstr(words)));
  }
}

TEST_F(PostgresVersions, WithNeitherTheOldProgramsNorTheirCopyDoctorSaysWhatToDo) {
  fs::remove(home() / "postgres/programs");
  install_newer();
  fs::remove(box / "versions" / old_major);
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("no copy of its server is kept"));
  json({"db", "backup", "backup"});
  stop();
  EXPECT_THAT(dagward({"serve"}).err, HasSubstr("DAGWARD_POSTGRES_FOLDER"));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("which is not installed"));
  EXPECT_EQ(major(), old_major);
}

TEST_F(PostgresVersions, ARolesTransactionTimeoutEndsNoBackup) {
  stop();
  install_newer();
  start();
  const std::string url = database_url();
  store::Connection holder({url}, "test", 60s);
  holder.script("ALTER ROLE dagward SET transaction_timeout = '500ms'");
  holder.script("BEGIN; LOCK TABLE tokens");
  const Child backup = spawn({"db", "backup", "backup"});
  wait_until([&] {
    return backup.has_exited() || sql(url,
                                      "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'dagward backup' "
                                      "AND now() - xact_start > '1s'") == "1";
  });
  holder.script("COMMIT");
  EXPECT_EQ(backup.wait().status, 0) << backup.err();
}

}  // namespace
}  // namespace dagward::test
