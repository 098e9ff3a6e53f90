#pragma once

#include <fmt/core.h>

#include "dagward/dagfile/dagfile.hpp"
#include "dagward/engine/engine.hpp"

namespace dagward::test {

/// Takes the text of each file by its DAG's name.
inline Catalog catalog_of(const Variables& files) {
  Catalog catalog{.folder = "/dags"};
  for (const auto& [name, yaml] : files) {
    const std::string path = fmt::format("/dags/{}.yaml", name);
    const dagfile::Checked file = dagfile::check_text(path, yaml, "UTC");
    if (!file.dag) throw std::runtime_error(dagfile::render(file.diagnostics));
    catalog.files.push_back({path, file.id, file.dag});
  }
  return catalog;
}

}  // namespace dagward::test
