#pragma once

#include <array>
#include <set>

#include "dagward/engine/engine.hpp"
#include "simulation/dice.hpp"
#include "support/memory_store.hpp"

namespace dagward::test {

/// Checks coverage and the waits for upstreams against its own list of the runs that have succeeded. Every schedule of
/// the simulation is a whole number of minutes, so it can look at each minute in turn.
class CoverageAuditor {
 public:
  explicit CoverageAuditor(const MemoryStore& store) : store_(store) {}

  void before_commit(const Changes& changes);
  void after_commit(const Changes& changes);

 private:
  [[nodiscard]] std::optional<SpanState> state_at(const std::string& dag, Time moment) const;
  [[nodiscard]] bool was_done(const std::string& dag, Time moment) const;
  [[nodiscard]] bool has_run_coming(const std::string& dag, Time moment) const;
  [[nodiscard]] const Dag* definition_of(const std::string& dag) const;
  /// A called run has the `after` of its own version, and follows a rename of its upstreams.
  [[nodiscard]] const Dag* waiting_definition(const RunRecord& run) const;
  [[nodiscard]] std::vector<std::string> upstreams_of(const RunRecord& run) const;
  [[nodiscard]] std::vector<Time> needed(const RunRecord& run, const Dag& upstream) const;
  void check_span(const Span& span) const;
  void check_end(const RunRecord& run, const Changes& changes) const;
  void check_start(const RunRecord& run) const;
  void check_wait(const RunRecord& run) const;

  const MemoryStore& store_;
  std::vector<RunId> started_;
  std::map<RunId, Interval> done_;  ///< What each run that has ever succeeded for a slot has done.
  std::map<std::string, std::set<Time>> accepted_;
};

/// Gives some DAGs `cumulative` or `due`.
void add_date_keys(Dice& dice, Dag& dag);
/// Plays an operator who fills gaps, accepts them, or triggers a slot.
void give_slot_command(Dice& dice, engine::Engine& engine, const std::string& dag, Instant now);

/// Names those of `kDateSituations` that the store has seen.
std::set<std::string> dates_seen(const MemoryStore& store);
inline constexpr std::array kDateSituations{"runs that gave up waiting", "runs with an upstream's interval",
                                            "backfills downstream",      "accepted gaps",
                                            "runs for a typed slot",     "slots that started after a wait",
                                            "called runs that waited",   "backfills that cover nothing"};

}  // namespace dagward::test
