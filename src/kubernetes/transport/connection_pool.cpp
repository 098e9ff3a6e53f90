#include "kubernetes/transport/connection_pool.hpp"

namespace dagward::kubernetes {

std::unique_ptr<TlsSocket> ConnectionPool::take(const std::shared_ptr<const Destination>& destination) {
  while (!idle_.empty()) {
    Idle last = std::move(idle_.back());
    idle_.pop_back();
    if (last.destination == destination && last.socket->is_quiet()) return std::move(last.socket);
  }
  return nullptr;
}

void ConnectionPool::keep(std::shared_ptr<const Destination> destination, std::unique_ptr<TlsSocket> socket) {
  const auto kept = idle_.insert(idle_.end(), {std::move(destination), std::move(socket)});
  kept->expiry = loop_.after(longest_idle_, [this, kept] { idle_.erase(kept); });
}

}  // namespace dagward::kubernetes
