#include "dagward/store/embedded.hpp"

#include "support/postgres.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

TEST(EmbeddedServer, IsRestartedIfItsPidFileAndSocketGoBeforeTheyWereEverRead) {
  const Sandbox box;
  const os::Path folder = box / "postgres";
  copy_cluster(folder);
  store::EmbeddedServer server(folder);
  server.ensure_running();
  const auto is_ready = [&] { return box.read("postgres/data/postmaster.pid").contains("ready"); };
  wait_until(is_ready);
  std::filesystem::remove(folder / "data/postmaster.pid");
  std::filesystem::remove(folder / ".s.PGSQL.5432");
  EXPECT_EQ(server.lost_file(), folder / ".s.PGSQL.5432");
  server.ensure_running();
  wait_until(is_ready);
  EXPECT_EQ(sql(server.url(), "SELECT 1"), "1");
  server.stop();
}

}  // namespace
}  // namespace dagward::test
