#pragma once

#include <functional>

#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// What is wrong with one DAG's watched folder. It becomes an incident once it has lasted, so that a folder that is
/// being replaced or mounted again wakes nobody.
class WatchTrouble {
 public:
  WatchTrouble(std::string dag, std::string folder, Duration grace)
      : dag_(std::move(dag)), folder_(std::move(folder)), grace_(grace) {}

  /// Each of the texts is empty if there is no such problem.
  void note_scan(const std::string& folder_problem, const std::string& file_problem, SteadyTime now);
  /// Is told that a scan has made no progress for as long as the grace.
  void note_hang(SteadyTime now);

  [[nodiscard]] bool has_news() const { return due_ != told_; }
  void tell(engine::Engine& engine, Instant now);

  /// Resolves the incidents of the DAGs for which `is_watched` is false.
  static void resolve_others(engine::Engine& engine, const std::function<bool(const std::string&)>& is_watched,
                             Instant now);

 private:
  std::string dag_;
  std::string folder_;
  Duration grace_;
  std::optional<SteadyTime> since_;
  /// What the engine is to know, and what it has been told. Details with no cause say that all is well.
  std::optional<IncidentDetails> due_;
  std::optional<IncidentDetails> told_;
};

}  // namespace dagward::daemon
