#pragma once

#include <set>

#include "daemon/watching/waiting_files.hpp"
#include "simulation/dice.hpp"
#include "support/memory_store.hpp"

namespace dagward::test {

/// One folder whose files come, change and go, and which is sometimes not mounted. Every DAG with `watch` follows it
/// with the daemon's own ledger. This also audits the promise that each version of each file gets exactly one run.
class WatchedFiles {
 public:
  WatchedFiles(Dice& dice, const MemoryStore& store) : dice_(dice), store_(store) {}

  /// Changes the folder or looks into it, and returns whether the engine has something to hear.
  bool step(SteadyTime now);

  // These are what the daemon does in the driver's hooks.
  void forget_engine() { watches_.clear(); }
  void follow(engine::Engine& engine, Instant now);
  void hand_over(engine::Engine& engine, Instant now);

  void before_commit(const Changes& changes);
  /// Once faults have stopped and all decisions are stored.
  void at_rest(SteadyTime now);

 private:
  struct Watch {
    daemon::FileLedger ledger;
    daemon::WaitingFiles waiting;
  };

  bool look(SteadyTime now);

  Dice& dice_;
  const MemoryStore& store_;
  std::map<std::string, daemon::FileVersion> folder_;
  bool is_mounted_ = true;
  std::int64_t writes_ = 0;
  std::map<std::string, Watch> watches_;
  /// For each DAG, the paths and versions that have a stored run.
  std::map<std::string, std::set<std::pair<std::string, std::string>>> ran_;
};

}  // namespace dagward::test
