#pragma once

#include <map>
#include <optional>

#include "dagward/dagfile/comparison.hpp"
#include "dagward/model/json.hpp"

namespace dagward::cli {

/// All that `dagward check` has found.
struct CheckReport {
  dagfile::FolderVersion checked;
  std::map<std::string, std::string> passed_over;  ///< For each path, the tool that it belongs to, or `.dagwardignore`.
  std::optional<std::vector<dagfile::DagChange>> changes;  ///< It is set with `--against`.

  [[nodiscard]] bool has_passed() const;
};

/// Returns an array with an item for each file: those that were checked, those that retire, and those passed over.
Json check_json(const CheckReport& report);

void print_mistakes(const CheckReport& report);

/// Prints what was passed over, the changes, and a last line with the verdict.
void print_findings(const CheckReport& report);

}  // namespace dagward::cli
