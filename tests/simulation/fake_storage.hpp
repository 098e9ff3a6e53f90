#pragma once

#include <utility>

#include "daemon/driver/storage.hpp"
#include "simulation/auditor.hpp"

namespace dagward::test {

/// A database whose every step is taken by the simulation: it stores a commit, answers it, stalls, or goes away.
class FakeStorage : public daemon::Storage {
 public:
  /// `store` is given each commit that lands.
  FakeStorage(const MemoryStore& rows, std::function<void(const Changes&)> store)
      : rows_(rows), store_(std::move(store)) {}

  void open(Listener listener) override {
    listener_ = std::move(listener);
    is_connected_ = false;
    landed_unanswered_ = false;
    commit_.reset();
  }

  void commit(Changes changes) override {
    require(is_connected_ && !commit_, "the driver makes one commit at a time, and none while the storage is lost");
    commit_ = std::move(changes);
  }

  [[nodiscard]] bool is_connected() const { return is_connected_; }
  [[nodiscard]] bool has_commit() const { return commit_.has_value(); }

  void connect() {
    is_connected_ = true;
    listener_.opened(rows_.snapshot(), std::exchange(landed_unanswered_, false));
  }

  void store_and_answer() {
    store_(*std::exchange(commit_, std::nullopt));
    listener_.committed();
  }

  void store_without_answer() {
    store_(*std::exchange(commit_, std::nullopt));
    landed_unanswered_ = true;
  }

  /// A commit that has not been stored by now never will be.
  void disconnect(const std::string& reason) {
    commit_.reset();
    is_connected_ = false;
    listener_.lost(reason);
  }

  void stall() const { listener_.stalled("it waits for a lock"); }

 private:
  const MemoryStore& rows_;
  std::function<void(const Changes&)> store_;
  Listener listener_;
  std::optional<Changes> commit_;
  bool is_connected_ = false;
  bool landed_unanswered_ = false;
};

}  // namespace dagward::test
