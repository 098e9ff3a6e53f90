#include "dagward/worker/protocol.hpp"

#include <cstring>

#include "dagward/model/text.hpp"
#include "worker/protocol/cbor.hpp"

// clang-format off
namespace dagward {

static constexpr void each_field(AttemptKey*, auto visit) {
  using T = AttemptKey;
  visit("run", &T::run); visit("task", &T::task); visit("number", &T::number);
}

static constexpr void each_field(Report*, auto visit) {
  using T = Report;
  visit("key", &T::key); visit("checkpoint", &T::checkpoint); visit("progress", &T::progress);
  visit("number", &T::number);
}

static constexpr void each_field(Outcome*, auto visit) {
  using T = Outcome;
  visit("key", &T::key); visit("stopped", &T::stopped); visit("reason", &T::reason); visit("cause", &T::cause);
  visit("exit_code", &T::exit_code); visit("signal", &T::signal); visit("started_at", &T::started_at);
  visit("ended_at", &T::ended_at); visit("peak_memory", &T::peak_memory); visit("cpu_time", &T::cpu_time);
  visit("log_size", &T::log_size); visit("outputs", &T::outputs); visit("excerpt", &T::excerpt);
  visit("said_no_error", &T::cause_is_last_line); visit("image_digest", &T::image_digest);
  visit("run_dir_is_empty", &T::run_dir_is_empty); visit("removed_files", &T::removed_files);
}

namespace os {

static constexpr void each_field(Account*, auto visit) {
  using T = Account;
  visit("name", &T::name); visit("uid", &T::uid); visit("gid", &T::gid); visit("groups", &T::groups);
  visit("home", &T::home);
}

}  // namespace os

namespace worker {

static constexpr void each_field(ContainerCli*, auto visit) {
  visit("command", &ContainerCli::command); visit("env", &ContainerCli::env); visit("options", &ContainerCli::options);
}

static constexpr void each_field(ContainerHandle*, auto visit) {
  using T = ContainerHandle;
  visit("client", &T::client); visit("name", &T::name); visit("image", &T::image); visit("folders", &T::folders);
  visit("client_folder", &T::client_folder);
}

static constexpr void each_field(ContainerJob*, auto visit) {
  using T = ContainerJob;
  visit("handle", &T::handle); visit("volumes", &T::volumes); visit("options", &T::options);
  visit("workdir", &T::workdir); visit("user", &T::user); visit("pull_env", &T::pull_env);
}

static constexpr void each_field(Job*, auto visit) {
  using T = Job;
  visit("key", &T::key); visit("run_folder", &T::run_folder); visit("script", &T::script); visit("argv", &T::argv);
  visit("env", &T::env); visit("secrets", &T::secrets); visit("workdir", &T::workdir); visit("account", &T::account);
  visit("open_files", &T::open_files); visit("timeout", &T::timeout); visit("kill_grace", &T::kill_grace);
  visit("run_deadline", &T::run_deadline); visit("memory", &T::memory); visit("has_cursor", &T::has_cursor);
  visit("cursor_order", &T::cursor_order); visit("cursor", &T::cursor); visit("log", &T::log);
  visit("max_log_size", &T::max_log_size); visit("run_dir", &T::run_dir); visit("scratch", &T::scratch);
  visit("stall_timeout", &T::stall_timeout); visit("fail_if_log_matches", &T::fail_if_log_matches);
  visit("is_judged_later", &T::has_expectations); visit("container", &T::container);
  visit("ends_with_daemon", &T::ends_with_daemon); visit("kills_leftovers", &T::kills_leftovers);
  visit("if_no_run_dir", &T::if_no_run_dir); visit("is_cleanup", &T::is_cleanup);
  visit("skip_exit_codes", &T::skip_exit_codes);
}

static constexpr void each_field(Order*, auto visit) {
  visit("stop", &Order::stop); visit("forget", &Order::forget); visit("run", &Order::run);
}

static constexpr void each_field(Status*, auto visit) {
  using T = Status;
  visit("version", &T::version); visit("attempt", &T::attempt); visit("run_folder", &T::run_folder);
  visit("report", &T::report); visit("outcome", &T::outcome); visit("warning", &T::warning); visit("boot", &T::boot);
  visit("scratch", &T::scratch); visit("log_pipe", &T::log_pipe); visit("leader", &T::leader);
  visit("leader_start_time", &T::leader_start_time); visit("container", &T::container);
  visit("image_digest", &T::image_digest);
}
// clang-format on

namespace {

struct Header {
  std::uint64_t length;
  std::uint64_t checksum;
};

std::string frame(const auto& message) {
  std::string bytes(sizeof(Header), '\0');
  bytes.reserve(kKiB);
  CborWriter(bytes).write(message);
  const std::string_view body = std::string_view(bytes).substr(sizeof(Header));
  const Header header{body.size(), checksum(body)};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

template <class Message>
std::optional<Message> take(std::string_view& bytes) {
  Header header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::string_view body = bytes.substr(sizeof header, header.length);
  if (body.size() != header.length || checksum(body) != header.checksum) return std::nullopt;
  try {
    auto message = CborReader(body).next<Message>();
    bytes.remove_prefix(sizeof header + body.size());
    return message;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string encode(const Order& order) { return frame(order); }
std::string encode(const Status& status) { return frame(status); }

std::optional<Order> take_order(std::string_view& bytes) { return take<Order>(bytes); }
std::optional<Status> take_status(std::string_view& bytes) { return take<Status>(bytes); }

std::optional<Status> parse_record(std::string_view bytes) {
  auto first = take_status(bytes);
  auto latest = first ? take_status(bytes) : std::nullopt;
  return latest && latest->attempt == first->attempt && latest->run_folder == first->run_folder ? latest : first;
}

}  // namespace worker
}  // namespace dagward
