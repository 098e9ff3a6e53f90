#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "dagward/store/database.hpp"

namespace dagward::store {

/// A connection that several threads use, one at a time. It connects at the first use, and again after a failure.
class SharedConnection {
 public:
  SharedConnection(Address address, const char* role);
  ~SharedConnection();

  /// Waits until the connection is free, and returns what `query` returns for it. Throws `Error`.
  template <class Query>
  auto use(Query query) {
    std::optional<std::invoke_result_t<Query, Connection&>> result;
    take_turn([&](Connection& connection) { result.emplace(query(connection)); });
    return std::move(*result);
  }

 private:
  void take_turn(const std::function<void(Connection&)>& work);

  Address address_;
  const char* role_;
  std::timed_mutex mutex_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace dagward::store
