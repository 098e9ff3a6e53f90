#pragma once

#include "state.hpp"

namespace dagward::engine {

/// What the folder says about one id.
struct Claim {
  std::string path;  ///< Of the file that has the id; empty if it cannot be told which does.
  DagPtr dag;        ///< Null if that file cannot be used.
  std::string error;
};

/// Settles which file has which id. A file keeps its id while it is invalid, and against a copy of itself.
std::map<std::string, Claim> settle_claims(const Catalog& catalog, const std::map<std::string, DagState>& known);

}  // namespace dagward::engine
