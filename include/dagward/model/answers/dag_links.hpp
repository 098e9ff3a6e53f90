#pragma once

// How `after` and calls link the DAGs, and which DAGs hold up others along those links.

#include "dagward/model/answers/views.hpp"

namespace dagward {

/// The lists name only DAGs that are in the graph.
struct LinkedDag {
  std::string id;
  std::string name;
  Health health = Health::New;
  bool is_paused = false;
  bool is_late = false;  ///< Whether it has a `late` incident.
  std::int64_t gaps = 0;
  std::vector<std::string> after;
  std::vector<std::string> calls;
  /// Those of `after` and `calls` through which a `HoldUp` reaches it.
  std::vector<std::string> held_by;
};

/// A DAG that others wait for, and that is not itself waiting for a DAG in trouble.
struct HoldUp {
  std::string dag;
  std::vector<std::string> held;  ///< The DAGs that wait for it, directly or through others, the nearest first.
  std::int64_t late = 0;          ///< How many of those are late.
};

struct DagLinks {
  std::vector<LinkedDag> dags;   ///< A DAG without links is left out.
  std::vector<HoldUp> hold_ups;  ///< The one with the most late DAGs comes first, and then the one that holds most.
};

}  // namespace dagward
