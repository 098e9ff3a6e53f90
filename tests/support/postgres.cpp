#include "support/postgres.hpp"

#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include <list>

#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "store/connection.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"
#include "worker/process/tree.hpp"

namespace dagward::test {
namespace {

constexpr const char* kSocketName = ".s.PGSQL.5432";

void wait_until_ready(store::EmbeddedServer& server) {
  wait_until([&] {
    try {
      server.ensure_running();
      return sql(server.url(), "SELECT 1") == "1";
    } catch (const store::Unavailable&) {
      return false;
    }
  });
}

}  // namespace

void copy_cluster(const os::Path& folder) {
  const os::Path original = os::Path(BINARY_DIR) / "test-cluster";
  {
    const os::Fd lock = os::open_file(original.native() + ".lock", O_RDONLY | O_CREAT);
    ::flock(lock.get(), LOCK_EX);
    if (!std::filesystem::exists(original / "ready")) {
      store::EmbeddedServer server(original);
      wait_until_ready(server);
      server.stop();
      os::replace_file(original / "ready", "");
    }
  }
  std::filesystem::create_directories(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  if (const Exited copy = run_program({"cp", "-r", original / "data", folder}); copy.status != 0)
    throw std::runtime_error(copy.err);
  // This spares each test the copy of the server's programs.
  std::filesystem::create_directory_symlink(original / "programs", folder / "programs");
}

std::string sql(const std::string& url, const std::string& statement) {
  store::Connection connection({url}, "test", 60s);
  if (!statement.starts_with("SELECT")) {
    connection.script(statement);
    return "";
  }
  return fmt::to_string(fmt::join(connection.query(statement).column(0), "\n"));
}

std::vector<os::Process> server_processes(const os::Path& folder) {
  const std::string pid_file = os::try_read_file(folder / "data/postmaster.pid", 100).value_or("");
  const auto pid = parse_integer(split(pid_file, '\n').front());
  return worker::with_descendants(descendants(), [&](const os::Process& each) { return each.pid == pid; });
}

Postgres::Postgres(const os::Path& folder) : folder_(folder), server_(folder) {
  copy_cluster(folder);
  start();
}

void Postgres::start() { wait_until_ready(server_); }

void Postgres::signal_all(int signal) const {
  for (const os::Process& process : server_processes(folder_)) os::signal_process(process, signal);
}

struct Wiretap::Line {
  os::Fd client;
  os::Fd server;
  bool loses_answer = false;
};

Wiretap::Wiretap(const os::Path& folder, const Postgres& server)
    : url_("postgresql:///postgres?user=dagward&host=" + folder.string()),
      server_socket_(server.folder() / kSocketName),
      listener_(os::listen_at(folder / kSocketName, 0600)),
      thread_([this] { relay(); }) {}

void Wiretap::cut_at(std::string text, Loss loss) {
  const std::scoped_lock lock(mutex_);
  text_ = std::move(text);
  loss_ = loss;
  armed_ = true;
}

bool Wiretap::pass_on(Line& line, bool from_client) {
  std::string bytes(16 * kKiB, '\0');
  const ssize_t got = ::recv((from_client ? line.client : line.server).get(), bytes.data(), bytes.size(), 0);
  if (got <= 0 || (!from_client && line.loses_answer)) return false;
  bytes.resize(static_cast<std::size_t>(got));
  if (const std::scoped_lock lock(mutex_); from_client && armed_ && bytes.contains(text_)) {
    armed_ = false;
    if (loss_ == Loss::Request) return false;
    line.loses_answer = true;
  }
  return ::send((from_client ? line.server : line.client).get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == got;
}

void Wiretap::relay() {
  std::list<Line> lines;
  while (true) {
    std::vector<pollfd> waits{{stopping_.fd(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (const Line& line : lines)
      waits.insert(waits.end(), {{line.client.get(), POLLIN, 0}, {line.server.get(), POLLIN, 0}});
    ::poll(waits.data(), waits.size(), -1);
    if (waits[0].revents != 0) return;
    std::size_t next = 2;
    for (auto line = lines.begin(); line != lines.end(); next += 2) {
      const bool goes_on =
          (waits[next].revents == 0 || pass_on(*line, true)) && (waits[next + 1].revents == 0 || pass_on(*line, false));
      line = goes_on ? std::next(line) : lines.erase(line);
    }
    if (waits[1].revents == 0) continue;
    os::Fd client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (auto server = os::connect_to(server_socket_)) {
      ::fcntl(server->get(), F_SETFL, 0);
      lines.push_back({std::move(client), std::move(*server)});
    }
  }
}

}  // namespace dagward::test
