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

  void commit(Changes changes, Haste haste) override {
    require(is_connected_ && !commit_, "the driver makes one commit at a time, and none while the storage is lost");
    commit_ = std::move(changes);
    has_haste_ = haste != Haste::None;
    is_stored_ = false;
  }

  [[nodiscard]] bool is_connected() const { return is_connected_; }
  [[nodiscard]] bool has_commit() const { return commit_.has_value(); }

  void connect() {
    is_connected_ = true;
    listener_.opened(rows_.snapshot(), std::exchange(landed_unanswered_, false));
  }

  [[nodiscard]] bool may_answer_early() const { return commit_ && has_haste_ && !is_stored_; }

  /// The commit stays in flight, but can no longer be lost.
  void store_and_answer_early() {
    store_once();
    listener_.durable();
  }

  void store_and_answer() {
    store_once();
    commit_.reset();
    landed_unanswered_ = false;
    listener_.committed();
  }

  void store_without_answer() {
    store_once();
    commit_.reset();
  }

  /// A commit that has not been stored by now never will be.
  void disconnect(const std::string& reason) {
    commit_.reset();
    is_connected_ = false;
    listener_.lost(reason);
  }

  void stall() const { listener_.stalled("it waits for a lock"); }

 private:
  void store_once() {
    if (!std::exchange(is_stored_, true)) store_(commit_.value());
    landed_unanswered_ = true;
  }

  const MemoryStore& rows_;
  std::function<void(const Changes&)> store_;
  Listener listener_;
  std::optional<Changes> commit_;
  bool has_haste_ = false;
  bool is_stored_ = false;
  bool is_connected_ = false;
  bool landed_unanswered_ = false;
};

}  // namespace dagward::test
