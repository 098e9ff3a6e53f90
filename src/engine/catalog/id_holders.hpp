#pragma once

#include <map>

#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {

/// The file that has a DAG id.
struct IdHolder {
  std::string path;  ///< It is empty if several files have the id and none has a better claim than the others.
  DagPtr dag;        ///< It is null if the file cannot be used.
  std::string error;
};

/// Decides which file has which id. A file keeps its id while it is invalid, and also when a copy of it appears.
std::map<std::string, IdHolder> find_id_holders(const Catalog& catalog, const std::map<std::string, DagEntry>& known);

}  // namespace dagward::engine
