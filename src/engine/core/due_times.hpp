#pragma once

#include <map>
#include <optional>
#include <set>

namespace dagward::engine {

template <class Moment>
std::optional<Moment> earliest(std::initializer_list<std::optional<Moment>> moments) {
  std::optional<Moment> first;
  for (const std::optional<Moment>& each : moments) first = !first || (each && each < first) ? each : first;
  return first;
}

/// A set of timers without a clock. Each key has at most one time at which it is due.
template <class Moment, class Key>
class DueTimes {
 public:
  void set(const Key& key, std::optional<Moment> due) {
    if (const auto old = due_by_key_.extract(key)) by_time_.erase({old.mapped(), key});
    if (!due) return;
    due_by_key_.emplace(key, *due);
    by_time_.emplace(*due, key);
  }

  /// Sets the time, unless the key is due sooner already.
  void bring_forward(const Key& key, Moment due) {
    if (const auto old = due_by_key_.find(key); old == due_by_key_.end() || due < old->second) set(key, due);
  }

  void clear(const Key& key) { set(key, std::nullopt); }

  [[nodiscard]] std::optional<Moment> next() const {
    return by_time_.empty() ? std::nullopt : std::optional(by_time_.begin()->first);
  }

  /// Removes and gives the key that has been due longest, if any is due.
  std::optional<Key> take_due(Moment now) {
    if (by_time_.empty() || by_time_.begin()->first > now) return std::nullopt;
    Key key = by_time_.begin()->second;
    clear(key);
    return key;
  }

 private:
  std::set<std::pair<Moment, Key>> by_time_;
  std::map<Key, Moment> due_by_key_;
};

}  // namespace dagward::engine
