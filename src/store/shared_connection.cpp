#include "dagward/store/shared_connection.hpp"

#include "store/connection.hpp"

namespace dagward::store {

SharedConnection::SharedConnection(Address address, const char* role) : address_(std::move(address)), role_(role) {}
SharedConnection::~SharedConnection() = default;

void SharedConnection::take_turn(const std::function<void(Connection&)>& work) {
  constexpr Duration kPatience = 10s;
  // A writer that is stuck must not keep people from seeing what is stored.
  constexpr Duration kLagPatience = 1s;
  if (address_.tables_lag->try_lock_until(std::chrono::system_clock::now() + kLagPatience))
    address_.tables_lag->unlock();
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + kPatience);
  if (!lock) throw Unavailable("it is slow to answer");
  if (connection_ && !connection_->is_alive()) connection_.reset();
  if (!connection_) connection_ = std::make_unique<Connection>(address_, role_, kPatience);
  try {
    work(*connection_);
  } catch (const std::exception&) {
    // The connection may be in the middle of a transaction.
    connection_.reset();
    throw;
  }
}

}  // namespace dagward::store
