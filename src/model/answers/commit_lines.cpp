#include "dagward/model/answers/commit_lines.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward {

std::vector<std::string> commit_lines(const IncidentDetails& trouble) {
  std::vector<std::string> lines;
  lines.reserve(trouble.commits.size() + 1);
  for (const Commit& commit : trouble.commits)
    lines.push_back(
        fmt::format("{} {} ({})", short_id(commit.id), one_line(commit.subject, 120), one_line(commit.author, 60)));
  if (const auto more = trouble.commit_count - std::ssize(trouble.commits); more > 0)
    lines.push_back(fmt::format("and {} more", more));
  return lines;
}

}  // namespace dagward
