#include "daemon/storage/home_database.hpp"

#include <poll.h>

#include <iostream>

#include "daemon/home/disk.hpp"
#include "daemon/host/log.hpp"
#include "dagward/store/connection_limit.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kExternalPatience = 5s;
/// Recovery after a crash takes as long as it takes to replay the log.
constexpr Duration kEmbeddedPatience = 10min;
/// The daemon has at most four connections, and the writer's is one of them.
constexpr std::size_t kMostConnectionsBesideWriter = 3;

}  // namespace

HomeDatabase::HomeDatabase(const Home& home, const Config& config, bool may_replace)
    : home_(home),
      address_{config.database, std::make_shared<os::Wakeup>(),
               std::make_shared<store::ConnectionLimit>(kMostConnectionsBesideWriter)} {
  if (!config.database.empty()) return;
  if (!may_replace && !home.identity().database.empty() && !store::EmbeddedServer::exists_in(home.postgres())) {
    throw store::UnusableDatabase(
        "this home remembers a database, and has no embedded one; give its URL as 'database', or make a new embedded "
        "one with --adopt");
  }
  address_.url = server_.emplace(home.postgres(), store::EmbeddedServer::Listener{log::info, log::warning}).url();
}

HomeDatabase::~HomeDatabase() {
  try {
    if (server_) server_->stop();
  } catch (const std::exception& error) {
    std::cerr << "cannot stop the embedded database: " << error.what() << '\n';
  }
}

void HomeDatabase::revive() {
  release_reserve_if_full(home_);
  try {
    if (server_) server_->ensure_running();
  } catch (const store::Unavailable& error) {
    throw store::Misconfigured(error.what());
  }
}

void HomeDatabase::first_contact(const std::function<void()>& connect) {
  const SteadyTime start = os::now().steady;
  const auto goes_on = [&](Duration patience) { return os::now().steady - start < patience && pause(20ms); };
  while (true) {
    revive();
    try {
      connect();
      return;
    } catch (const store::LockedByOtherDaemon&) {
      if (!goes_on(kLockPatience)) throw;
    } catch (const store::Unavailable& error) {
      if (!goes_on(is_embedded() ? kEmbeddedPatience : kExternalPatience))
        throw store::Unavailable(std::string("cannot reach the database: ") + error.what());
    }
  }
}

bool HomeDatabase::pause(Duration span) const {
  pollfd wait{address_.give_up->fd(), POLLIN, 0};
  return ::poll(&wait, 1, os::poll_timeout(os::now().steady + span)) == 0;
}

}  // namespace dagward::daemon
