#include "store/embedded/major_upgrade.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "store/connection.hpp"

namespace dagward::store {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCluster = "data";
constexpr const char* kNewCluster = "data.new";
constexpr const char* kOldCluster = "data.replaced";
/// It holds the dump, and the socket of each server in turn, where no other client looks for one.
const os::Path kWorkFolder = "upgrade";
constexpr Duration kUpgradePatience = 1h;

constexpr const char* kEveryTable = R"(
  SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
  WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND schemaname NOT LIKE 'pg\_temp%')";

/// A server that only the upgrade can reach. It ends with this object, or with this process.
class PrivateServer {
 public:
  PrivateServer(const ClusterFolder& folder, const ServerPrograms& programs, const os::Path& cluster,
                const os::Fd& lock)
      : folder_(folder) {
    fs::remove(folder.path() / cluster / "postmaster.pid");
    const os::Path work = kInheritedFolder / kWorkFolder;
    pid_ = folder.start(programs,
                        {"postgres", "-D", kInheritedFolder / cluster, "-k", work, "-p", "5432", "-c",
                         "listen_addresses=", "-c", "hba_file=" + (work / "hba.conf").string()},
                        lock, ClusterFolder::Life::EndsWithCaller);
  }

  ~PrivateServer() {
    if (pid_ != 0) std::ignore = stop();
  }
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;

  /// Waits until the server takes connections, which after a crash is once it has replayed its log.
  std::unique_ptr<Connection> connect() {
    for (const SteadyTime deadline = os::now().steady + kUpgradePatience; true; std::this_thread::sleep_for(10ms)) {
      try {
        return std::make_unique<Connection>(Address{folder_.url(kWorkFolder)}, "upgrade", kUpgradePatience);
      } catch (const Unavailable&) {
        if (os::now().steady >= deadline) throw;
        if (::waitpid(pid_, nullptr, WNOHANG) == 0) continue;
        pid_ = 0;
        throw UnusableDatabase("its server has exited: " + folder_.last_log_error());
      }
    }
  }

  /// Returns whether the server has written all that it had to the disk.
  [[nodiscard]] bool stop() {
    ::kill(pid_, SIGINT);
    return os::reap(std::exchange(pid_, 0)) == 0;
  }

 private:
  const ClusterFolder& folder_;
  pid_t pid_ = 0;
};

/// For each table, the number of its rows and a checksum of them that does not depend on their order.
using TableSums = std::map<std::string, std::pair<std::int64_t, std::uint64_t>>;

TableSums sum_up_tables(Connection& connection) {
  TableSums sums;
  for (const std::string& table : connection.query(kEveryTable).column(0)) {
    auto& sum = sums[table];
    connection.copy_out(fmt::format("COPY (TABLE {}) TO STDOUT", table), [&](std::string_view row) {
      ++sum.first;
      sum.second += checksum(row);
    });
  }
  return sums;
}

/// A new cluster has Dagward's role already, and no error may be passed over while the dump is loaded.
void leave_out_own_role(const os::Path& dump) {
  const os::Fd file = os::open_file(dump, O_RDWR | O_NOFOLLOW);
  const std::size_t place = os::read_at(file, 0, 16 * kMiB).find("\nCREATE ROLE dagward;\n");
  if (place != std::string::npos) os::write_at(file, static_cast<Bytes>(place) + 1, "--");
}

std::vector<std::string> client_command(const char* program, std::initializer_list<std::string> options) {
  const os::Path work = kInheritedFolder / kWorkFolder;
  std::vector<std::string> argv{program,  "--host",         work, "--port=5432", "--username=dagward",
                                "--file", work / "dump.sql"};
  argv.insert(argv.end(), options);
  return argv;
}

}  // namespace

// This uses a dump, because pg_upgrade needs more of the old programs, and paths that the server's account can reach.
void upgrade_cluster(const ClusterFolder& folder, const ServerPrograms& from, const ServerPrograms& to,
                     const os::Fd& lock) {
  const os::Path cluster = folder.path() / kCluster;
  if (os::is_link_or_mount(cluster))
    throw UnusableDatabase(
        fmt::format("{} is a link or a mount point; make its parent that instead", cluster.string()));
  folder.make_folder(kWorkFolder);
  folder.write_file(kWorkFolder / "hba.conf", "local all dagward trust\n");

  PrivateServer old_server(folder, from, kCluster, lock);
  const TableSums expected = sum_up_tables(*old_server.connect());
  folder.run(to, client_command("pg_dumpall", {"--no-sync"}), lock, "cannot read the old database");
  std::ignore = old_server.stop();
  leave_out_own_role(folder.path() / kWorkFolder / "dump.sql");

  folder.create_cluster(to, kNewCluster, lock);
  for (const char* name : {"postgresql.conf", "postgresql.auto.conf"})
    folder.write_file(os::Path(kNewCluster) / name, os::try_read_file(cluster / name, kMiB).value_or(""));
  PrivateServer new_server(folder, to, kNewCluster, lock);
  new_server.connect();
  folder.run(to, client_command("psql", {"-X", "--quiet", "--output=/dev/null", "--set=ON_ERROR_STOP=1", "postgres"}),
             lock, "cannot fill the new database");
  new_server.connect()->script("ANALYZE");
  if (sum_up_tables(*new_server.connect()) != expected)
    throw UnusableDatabase("the new database does not have the same rows as the old");
  if (!new_server.stop()) throw UnusableDatabase("the new server did not stop cleanly: " + folder.last_log_error());

  os::publish(cluster, folder.path() / kOldCluster);
  os::publish(folder.path() / kNewCluster, cluster);
}

void settle_upgrade(const os::Path& folder) {
  if (const os::Path cluster = cluster_in(folder); cluster != folder / kCluster)
    os::publish(cluster, folder / kCluster);
  for (const os::Path& name : {os::Path(kNewCluster), os::Path(kOldCluster), kWorkFolder})
    os::remove_tree(folder / name);
}

os::Path cluster_in(const os::Path& folder) {
  const bool is_set_aside = !fs::exists(folder / kCluster) && fs::exists(folder / kOldCluster);
  return folder / (is_set_aside ? kOldCluster : kCluster);
}

}  // namespace dagward::store
