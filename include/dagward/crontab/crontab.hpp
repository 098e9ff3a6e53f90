#pragma once

// A crontab as DAG files. Where crons differ, Debian's is followed; CRON_TZ, which it lacks, is as in cronie.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dagward/model/dag.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/units.hpp"

namespace dagward::crontab {

inline constexpr Bytes kLargestCrontab = kMiB;

/// What cron knows of a crontab, and its text does not say.
struct CrontabOrigin {
  std::optional<bool> has_user_column;  ///< If unknown, the entries have to show it.
  std::string user;                     ///< For entries without that column.
  std::string timezone;
  Variables environment;  ///< What PAM gives each of cron's commands.
};

struct CronEntry {
  std::size_t line = 0;
  std::string description;
  std::string schedule;
  std::string timezone;
  std::string user;
  std::string command;
  std::optional<std::string> input;  ///< Its standard input, less the final newline.
  Variables env;                     ///< All that it gets but the account's `HOME`.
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

/// The error is for a file that cannot be read at all. A wrong line only gives a remark.
Result<Crontab> read_crontab(std::string_view bytes, const CrontabOrigin& origin);

/// The variables of a file such as `/etc/environment`.
Variables read_environment_file(std::string_view text);

/// What the folder that is imported into holds.
class ImportTarget {
 public:
  void add(const std::string& id, std::string_view text);
  /// The DAG that an earlier import made of the entry with this mark.
  [[nodiscard]] std::optional<std::string> find(const std::string& mark) const;
  /// `wanted`, or else `wanted-2`, `wanted-3` and so on.
  std::string take_id(const std::string& wanted);

 private:
  std::set<std::string> ids_;  ///< In lower case, as a checkout on some systems cannot tell the cases apart.
  std::map<std::string, int> tries_;
  std::map<std::string, std::string> id_by_mark_;
};

struct ImportedDag {
  const CronEntry* entry = nullptr;
  std::string id;
  std::optional<std::string> text;  ///< Nothing if the target has it from an earlier import.
};

/// A valid DAG file for each entry. It adds to the remarks, and leaves them in the order of their lines.
std::vector<ImportedDag> dags_of(Crontab& crontab, ImportTarget target);

}  // namespace dagward::crontab
