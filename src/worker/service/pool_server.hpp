#pragma once

#include "worker/protocol/channel.hpp"
#include "worker/service/messages.hpp"

namespace dagward::worker {

/// Runs a pool of workers for the daemon at the other end of the channel, until the daemon hangs up. Running tasks then
/// go on. `first` names the pool's folder. Throws `std::system_error`.
void serve_pool(Channel channel, ServiceOrder first);

}  // namespace dagward::worker
