#pragma once

#include <map>

#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {

/// The file that has a DAG id.
struct IdHolder {
  std::string path;  ///< It is empty if several files have the id and none of them has a better right to it.
  DagPtr dag;        ///< It is null if the file cannot be used.
  std::string error;
};

/// Settles which file has which id. A file keeps its id while it is invalid, and when a copy of it appears.
std::map<std::string, IdHolder> find_id_holders(const Catalog& catalog, const std::map<std::string, DagEntry>& known);

}  // namespace dagward::engine
