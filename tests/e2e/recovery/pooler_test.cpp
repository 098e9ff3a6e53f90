// A real PgBouncer lies between the daemon and its database.

#include <list>

#include "dagward/store/writer.hpp"
#include "store/connection.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class Pooler : public Site {
 protected:
  void start_pooler(const std::string& settings) {
    const Postgres& server = use_external_database();
    box.write("external/data/pg_hba.conf", "local all all trust\n");
    server.sql("SELECT pg_reload_conf()");
    os::make_folder(box / "pooler", 0777);
    box.write("pooler/users", "\"dagward\" \"\"\n");
    const os::Path file =
        box.write("pooler/settings",
                  fmt::format("[databases]\npostgres = host={0}/external\n[pgbouncer]\nlisten_port = 5432\n"
                              "unix_socket_dir = {0}/pooler\nauth_type = trust\nauth_file = {0}/pooler/users\n{1}\n",
                              box.root().string(), settings));
    // It refuses to run as root, and must be able to reach the server's socket.
    std::filesystem::copy(SOURCE_DIR "/build-pgbouncer/usr/sbin/pgbouncer", box / "bin");
    pooler.emplace(os::Spawn{.argv = {box / "bin/pgbouncer", file}, .account = store::EmbeddedServer::account()});
    wait_until([&] { return pooler->err().contains("process up") || pooler->has_exited(); });
    ASSERT_FALSE(pooler->has_exited()) << pooler->err();
    env["DAGWARD_DATABASE"] = url;
  }

  const std::string url = "postgresql:///postgres?user=dagward&host=" + (box / "pooler").string();
  std::optional<Child> pooler;
};

TEST_F(Pooler, InSessionModeTheDaemonWorks) {
  start_pooler("pool_mode = session");
  EXPECT_EQ(run_job("true")["state"], "success");
  json({"db", "backup", "backup"});
  stop();
  EXPECT_EQ(run_job("true")["state"], "success");
}

TEST_F(Pooler, ABackendThatHasGoneToAnotherClientIsNotEnded) {
  start_pooler("pool_mode = session");
  const store::Writer::Claim claim{.identity = {.home = "home"}, .stalled = [](const std::string&) {}};
  store::Writer writer;
  writer.open({url}, claim);
  const std::string backend = external->sql("SELECT min(pid) FROM pg_locks WHERE locktype = 'advisory'");
  writer.close();
  // The pooler hands out its idle backends one by one, once it has reset them.
  std::list<store::Connection> others;
  wait_until([&] { return external->sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0"; });
  wait_until([&] {
    return others.emplace_back(store::Address{url}, "other", 60s).query("SELECT pg_backend_pid()").text(0, 0) ==
           backend;
  });
  writer.open({url}, claim);
  EXPECT_EQ(others.back().query("SELECT pg_backend_pid()").text(0, 0), backend);
}

TEST_F(Pooler, TransactionModeIsRefusedByName) {
  start_pooler("pool_mode = transaction");
  const Exited refused = dagward({"serve"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("PgBouncer"), HasSubstr("pool_mode = session")));
  EXPECT_EQ(external->sql("SELECT to_regnamespace('dagward') IS NULL"), "t");
}

}  // namespace
}  // namespace dagward::test
