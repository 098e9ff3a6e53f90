#include "store/embedded/cluster_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "dagward/os/process.hpp"
#include "dagward/store/database.hpp"

namespace dagward::store {
namespace {

constexpr std::size_t kLongestSocketPath = 107;
constexpr Bytes kLargestLog = 10 * kMiB;

}  // namespace

ClusterFolder::ClusterFolder(os::Path path, std::optional<os::Account> account)
    : path_(std::move(path)), account_(std::move(account)) {
  os::make_folder(path_, 0700);
  handle_ = os::open_file(path_, O_PATH | O_DIRECTORY);
}

std::string ClusterFolder::url(const os::Path& below) const {
  const bool fits =
      (path_ / below / kSocketName).native().size() <= kLongestSocketPath && !path_.native().contains(',');
  const os::Path host =
      os::absolute((fits ? path_ : os::proc_path(::getpid(), fmt::format("fd/{}", handle_.get()))) / below);
  return fmt::format("postgresql:///postgres?host={}&port=5432&user=dagward", percent_encoded(host.native(), "/"));
}

pid_t ClusterFolder::start(const ServerPrograms& programs, std::vector<std::string> argv, const os::Fd& lock,
                           Life life) const {
  const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  const os::Fd log = os::open_file(path_ / "server.log", O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (os::size_of(log) > kLargestLog) os::checked(::ftruncate(log.get(), 0), "cannot shorten PostgreSQL's log");
  argv.front() = programs.folder / argv.front();
  Variables env{{"PATH", "/usr/bin:/bin"}, {"LC_ALL", "C"}, {"TZ", "UTC"}};
  if (!programs.libraries.empty())
    env["LD_LIBRARY_PATH"] = kInheritedFolder / programs.libraries.lexically_relative(path_);
  return os::spawn({.argv = std::move(argv),
                    .env = std::move(env),
                    .descriptors = {nothing.get(), log.get(), log.get(), lock.get()},
                    .account = account_,
                    .signal_at_parent_exit = life == Life::EndsWithCaller ? SIGINT : 0});
}

void ClusterFolder::run(const ServerPrograms& programs, std::vector<std::string> argv, const os::Fd& lock,
                        std::string_view failure) const {
  if (os::reap(start(programs, std::move(argv), lock, Life::EndsWithCaller)) != 0)
    throw UnusableDatabase(fmt::format("{}: {}", failure, last_log_error()));
}

void ClusterFolder::create_cluster(const ServerPrograms& programs, const std::string& name, const os::Fd& lock) const {
  make_folder(name);
  run(programs,
      {"initdb", "--pgdata", kInheritedFolder / name, "--username=dagward", "--auth=reject", "--encoding=UTF8",
       "--locale=C", "--no-instructions"},
      lock, "cannot create the embedded database");
}

void ClusterFolder::make_folder(const os::Path& name) const {
  os::remove_tree(path_ / name);
  os::make_folder(path_ / name, 0700);
  hand_over(path_ / name);
}

void ClusterFolder::write_file(const os::Path& name, std::string_view text) const {
  if (os::try_read_file(path_ / name, kMiB) == text) return;
  os::replace_file(path_ / name, text);
  hand_over(path_ / name);
}

void ClusterFolder::hand_over(const os::Path& path) const {
  if (account_ && ::lchown(path.c_str(), account_->uid, account_->gid) < 0)
    os::throw_errno("cannot hand over " + path.string());
}

void ClusterFolder::hand_over_tree(const os::Path& top) const {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(top)) hand_over(entry.path());
  hand_over(top / ".");
}

void ClusterFolder::hand_over_if_foreign() const {
  struct stat status{};
  if (account_ && (::fstat(handle_.get(), &status) < 0 || status.st_uid != account_->uid)) hand_over_tree(path_);
}

std::string ClusterFolder::last_log_error() const {
  const os::Fd log = os::open_file(path_ / "server.log", O_RDONLY);
  const std::string end = os::read_at(log, std::max<Bytes>(os::size_of(log) - (2 * kKiB), 0), 2 * kKiB);
  const auto lines = split(trim(end), '\n');
  std::string_view words = lines.back();
  for (const std::string_view line : lines) {
    if (std::ranges::any_of(names("FATAL:", "PANIC:", "ERROR:", "error:"),
                            [&](auto mark) { return line.contains(mark); }))
      words = line;
  }
  return fmt::format("{} (see {})", one_line(words), (path_ / "server.log").string());
}

}  // namespace dagward::store
