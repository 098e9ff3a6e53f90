#include "worker/attempt/last_line.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::worker {

void report_last_line(const Job& job, const AttemptLog& log, const TaskEnd& end, OutputLines& outputs) {
  // It is less than the end of the log that is kept, so a line that was cut there counts as too long.
  constexpr Bytes kLongestLine = 120 * kKiB;
  std::string_view line = log.tail();
  if (line.ends_with('\n')) line.remove_suffix(1);
  line.remove_prefix(line.rfind('\n') + 1);
  // Whatever reads another output fails by itself if that is missing.
  const auto refuse = [&](std::string_view why) {
    if (job.last_line != "cursor") return;
    outputs.refuse(fmt::format("its last line, which is the output {}, {}", in_quotes(job.last_line), why));
  };
  // A worker that has taken a container over knows only what was printed since.
  if (end.has_lost_output || (job.take_over && log.tail().find('\n') + 1 >= log.tail().size()))
    return refuse("may be missing from its log");
  if (std::ssize(line) > kLongestLine) return refuse("is over the limit of " + format_size(kLongestLine));
  if (!job.secrets.empty() && line.contains("***")) return refuse("holds a secret");
  outputs.take_line(job.last_line + "=" + storable(line.substr(0, line.find_last_not_of(" \t\r") + 1)));
}

}  // namespace dagward::worker
