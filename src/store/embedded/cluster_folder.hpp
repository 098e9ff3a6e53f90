#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/os/spawn.hpp"

namespace dagward::store {

/// A program of the server reaches the folder through the descriptor that it inherits: the path may be too long for a
/// socket, or lead through folders that are closed to its account.
inline const os::Path kInheritedFolder = "/proc/self/fd/3";
inline constexpr std::string_view kSocketName = ".s.PGSQL.5432";

/// The programs of one major version of PostgreSQL.
struct ServerPrograms {
  int major = 0;
  os::Path folder;
  os::Path libraries;  ///< It is empty if they use the machine's.
};

/// The embedded server's folder, and the running of PostgreSQL's programs in it. They run as `account` if there is one,
/// and write to the folder's log. Calls throw `Error` or `std::system_error`.
class ClusterFolder {
 public:
  /// Makes the folder if it is missing.
  ClusterFolder(os::Path path, std::optional<os::Account> account);

  [[nodiscard]] const os::Path& path() const { return path_; }
  /// Returns the URL of a server whose socket is in the folder, or in one below it. If the path is too long for a
  /// socket, the URL works only while this object lives.
  [[nodiscard]] std::string url(const os::Path& below = {}) const;

  /// Whether the program is stopped if the calling thread ends first.
  enum class Life : std::uint8_t { OutlivesCaller, EndsWithCaller };
  /// Starts the program `argv[0]`, which inherits `lock`.
  [[nodiscard]] pid_t start(const ServerPrograms& programs, std::vector<std::string> argv, const os::Fd& lock,
                            Life life) const;
  /// Runs a program to its end, and throws `UnusableDatabase` if it fails. The message begins with `failure`.
  void run(const ServerPrograms& programs, std::vector<std::string> argv, const os::Fd& lock,
           std::string_view failure) const;
  /// Makes an empty cluster under this name, in place of any that is there.
  void create_cluster(const ServerPrograms& programs, const std::string& name, const os::Fd& lock) const;

  /// These make or replace something that belongs to the server's account.
  void make_folder(const os::Path& name) const;
  void write_file(const os::Path& name, std::string_view text) const;
  /// Gives the whole folder to the server's account, in case it is new, has been copied, or is older than the account.
  void hand_over_if_foreign() const;
  void hand_over_tree(const os::Path& top) const;

  [[nodiscard]] std::string last_log_error() const;

 private:
  void hand_over(const os::Path& path) const;

  os::Path path_;
  std::optional<os::Account> account_;
  os::Fd handle_;
};

}  // namespace dagward::store
