#include "dagward/worker/task_account.hpp"

#include <fmt/core.h>
#include <poll.h>

#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "worker/protocol/cbor.hpp"
#include "worker/protocol/channel.hpp"
#include "worker/service/account_functions.hpp"
#include "worker/service/messages.hpp"

namespace dagward::worker {
namespace {

constexpr int kMillisecondsBetweenLooks = 50;
constexpr Duration kUsualPatience = 100s;

template <auto kFunction>
std::string_view function_name() {
  std::string_view name;
  const auto take_if_same = [&](const auto& row) {
    if constexpr (std::is_same_v<decltype(row.second), decltype(kFunction)>) {
      if (row.second == kFunction) name = row.first;
    }
  };
  std::apply([&](const auto&... rows) { (take_if_same(rows), ...); }, kAccountFunctions);
  return name;
}

[[noreturn]] void throw_unavailable(std::string_view reason) {
  throw std::runtime_error(fmt::format("the task service is unavailable ({})", reason));
}

}  // namespace

TaskAccount::TaskAccount(std::optional<TaskService> service, std::function<bool()> goes_on)
    : service_(std::move(service)), goes_on_(std::move(goes_on)) {}

TaskAccount::~TaskAccount() = default;

template <auto kFunction, class... Argument>
auto TaskAccount::call(const Argument&... arguments) {
  if (!service_) return kFunction(arguments...);
  std::string encoded;
  (CborWriter(encoded).write(arguments), ...);
  const std::string result = ask_service(function_name<kFunction>(), std::move(encoded));
  return CborReader(result).next<decltype(kFunction(arguments...))>();
}

// The connection is kept only after an answer, so that a late one cannot be taken for the next call's.
std::string TaskAccount::ask_service(std::string_view function, std::string arguments) {
  std::unique_ptr<Channel> channel = std::move(channel_);
  if (!channel) {
    const os::Path& path = service_.value().socket;
    auto socket = os::connect_to(path);
    if (!socket) throw_unavailable(fmt::format("{}: {}", path.string(), os::error_text(socket.error())));
    channel = std::make_unique<Channel>(std::move(*socket));
  }
  channel->queue(encode(
      ServiceOrder{.version = kServiceVersion, .function = std::string(function), .arguments = std::move(arguments)}));
  const SteadyTime deadline = os::now().steady + kUsualPatience;
  while (goes_on_ ? goes_on_() : os::now().steady < deadline) {
    channel->flush();
    pollfd wait{channel->fd(), static_cast<short>(channel->has_unsent() ? POLLIN | POLLOUT : POLLIN), 0};
    ::poll(&wait, 1, kMillisecondsBetweenLooks);
    const bool is_connected = channel->receive();
    if (auto news = channel->next(take_service_news)) {
      if (!news->error.empty()) throw std::runtime_error("the task service has failed: " + one_line(news->error));
      channel_ = std::move(channel);
      return std::move(news->result);
    }
    if (!is_connected) throw_unavailable("it has ended");
  }
  throw_unavailable("it does not answer");
}

std::vector<std::string> TaskAccount::list(const os::Path& folder) { return call<&list_folder>(folder.native()); }

std::vector<std::string> TaskAccount::list_unchanged_since(const os::Path& folder, Time cutoff) {
  return call<&list_old_entries>(folder.native(), cutoff);
}

FolderContent TaskAccount::look_into(const os::Path& folder) { return call<&look_into_folder>(folder.native()); }

os::TreeSize TaskAccount::measure(const os::Path& tree, SteadyTime deadline) {
  return call<&measure_tree_until>(tree.native(), deadline);
}

bool TaskAccount::rename(const os::Path& from, const os::Path& to) {
  return call<&rename_entry>(from.native(), to.native());
}

std::string TaskAccount::remove(const os::Path& tree) { return call<&remove_entry>(tree.native()); }

bool TaskAccount::may_use(const os::Path& path, int rights) { return call<&may_use_entry>(path.native(), rights); }

os::Capacity TaskAccount::capacity() { return call<&own_capacity>(); }

bool TaskAccount::has_living_tasks(const os::Path& workers) {
  return call<&worker::has_living_tasks>(workers.native());
}

std::vector<pid_t> TaskAccount::unresponsive_workers(const os::Path& workers) {
  return call<&find_unresponsive_workers>(workers.native());
}

std::string TaskAccount::try_container(const ContainerCli& client, const std::vector<std::string>& images) {
  return call<&worker::try_container>(client, images);
}

}  // namespace dagward::worker
