#pragma once

// Converts a crontab into DAG files. Where crons differ, Debian's is followed. CRON_TZ, which Debian's lacks, works as
// in cronie.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dagward/model/definition/dag.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/units.hpp"

namespace dagward::crontab {

inline constexpr Bytes kLargestCrontab = kMiB;

/// What cron knows about a crontab beyond its text.
struct CrontabOrigin {
  std::optional<bool> has_user_column;  ///< If it is unset, it is inferred from the entries.
  std::string user;                     ///< The user of the entries, if there is no user column.
  std::string timezone;
  Variables environment;  ///< The variables that PAM gives each of cron's commands.
};

struct CronEntry {
  std::size_t line = 0;
  std::string description;
  std::string schedule;
  std::string timezone;
  std::string user;
  std::string command;
  std::optional<std::string> input;  ///< The command's standard input, without the final newline.
  Variables env;                     ///< Every variable that the command gets, except the account's `HOME`.
};

enum class RemarkKind : std::uint8_t { Note, LeftOut, Mistake };
constexpr auto names_of(RemarkKind) { return names("note", "left_out", "mistake"); }

struct Remark {
  std::size_t line = 0;
  RemarkKind kind = RemarkKind::Note;
  std::string message;
};

struct Crontab {
  bool has_user_column = false;
  std::vector<CronEntry> entries;
  std::vector<Remark> remarks;
};

/// Parses a crontab. It fails only if the file cannot be read at all. A wrong line just gives a remark.
Result<Crontab> read_crontab(std::string_view bytes, const CrontabOrigin& origin);

/// The variables of a file such as `/etc/environment`.
Variables read_environment_file(std::string_view text);

/// The DAGs in the folder that an import writes to, so that it neither reuses an id nor imports an entry twice.
class ImportTarget {
 public:
  void add(const std::string& id, std::string_view text);
  /// Returns the id of the DAG that an earlier import made of the entry with this mark, which is its `x-crontab` key.
  [[nodiscard]] std::optional<std::string> find(const std::string& mark) const;
  /// Reserves and returns the first free id among `wanted`, `wanted-2`, `wanted-3` and so on.
  std::string take_id(const std::string& wanted);

 private:
  std::set<std::string> ids_;  ///< They are in lower case, since some file systems cannot tell the cases apart.
  std::map<std::string, int> tries_;
  std::map<std::string, std::string> id_by_mark_;
};

struct ImportedDag {
  const CronEntry* entry = nullptr;
  std::string id;
  std::optional<std::string> text;  ///< The DAG file, or nothing if an earlier import has written it already.
};

/// Makes a valid DAG file for each entry that allows one. It adds to the crontab's remarks, and sorts them by line.
std::vector<ImportedDag> dags_of(Crontab& crontab, ImportTarget target);

}  // namespace dagward::crontab
