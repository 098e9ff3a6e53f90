#pragma once

#include <future>
#include <list>

#include "kubernetes/client/client.hpp"
#include "support/sandbox.hpp"

namespace dagward::kubernetes {

inline std::ostream& operator<<(std::ostream& out, const ApiFailure& failure) {
  return out << "kind " << static_cast<int>(failure.kind) << ", status " << failure.status << ": " << failure.message;
}

}  // namespace dagward::kubernetes

namespace dagward::test {

/// A Kubernetes client on its loop, for a test that runs on another thread and waits for what it is told.
class ApiCaller {
 public:
  /// What a command's stream has told so far.
  struct Command {
    std::unique_ptr<kubernetes::ExecStream> stream;
    bool is_open = false;
    std::string output;
    std::string error_output;
    std::optional<std::expected<int, kubernetes::ApiFailure>> end;
  };

  explicit ApiCaller(const kubernetes::AccessSource& source, const kubernetes::ClientLimits& limits = {})
      : client(loop, source, kubernetes::read_access(source).value(), limits) {}
  ~ApiCaller() { loop.stop(); }

  /// Runs the function on the loop, and returns its result.
  auto on_loop(auto function) {
    std::packaged_task task(std::move(function));
    auto result = task.get_future();
    loop.post(std::move(task));
    return result.get();
  }

  /// Waits for a condition that is looked at on the loop.
  void await(const auto& condition, std::source_location where = std::source_location::current()) {
    wait_until([&] { return on_loop([&] { return static_cast<bool>(condition()); }); }, where);
  }

  /// `start` is given a callback, and makes a request with it.
  std::future<kubernetes::ApiAnswer> begin(const auto& start) {
    std::promise<kubernetes::ApiAnswer> promise;
    auto answer = promise.get_future();
    on_loop([&] {
      handles.push_back(start([promise = std::move(promise)](kubernetes::ApiAnswer given) mutable {
        promise.set_value(std::move(given));
      }));
    });
    return answer;
  }

  std::future<kubernetes::ApiAnswer> begin_get(const std::string& path) {
    return begin([&](auto on_answer) { return client.get(path, std::move(on_answer)); });
  }
  kubernetes::ApiAnswer get(const std::string& path = "/version") { return begin_get(path).get(); }
  kubernetes::ApiAnswer create(const std::string& path = "/things", const Json& object = {{"a", 1}}) {
    return begin([&](auto on_answer) { return client.create(path, object, std::move(on_answer)); }).get();
  }
  kubernetes::ApiAnswer patch(const std::string& path, kubernetes::PatchType type, const Json& change) {
    return begin([&](auto on_answer) { return client.patch(path, type, change, std::move(on_answer)); }).get();
  }
  kubernetes::ApiAnswer remove(const std::string& path, const Json& options) {
    return begin([&](auto on_answer) { return client.remove(path, options, std::move(on_answer)); }).get();
  }

  /// Watches the pods with the label `app=x`, and notes what it is told in `news`.
  void watch(const std::string& name_space) {
    const auto on_pod = [this](const Json& pod) {
      news_.push_back(fmt::format("pod {}", pod.at("metadata").at("name").get<std::string>()));
    };
    on_loop([&] {
      handles.push_back(client.watch_pods(
          name_space, "app=x",
          {.on_pod = on_pod,
           .on_gone = [this](const auto& name,
                             const auto& uid) { news_.push_back(fmt::format("gone {} {}", name, uid)); },
           .on_in_step = [this] { news_.emplace_back("in step"); },
           .on_out_of_step = [this](const auto& failure) { news_.push_back("out of step: " + failure.message); }}));
    });
  }

  /// Waits for a piece of news that starts so, and takes the news up to that one.
  std::vector<std::string> news_until(const std::string& start,
                                      std::source_location where = std::source_location::current()) {
    const auto find = [&] {
      return std::ranges::find_if(news_, [&](const auto& each) { return each.starts_with(start); });
    };
    await([&] { return find() != news_.end(); }, where);
    return on_loop([&] {
      std::vector<std::string> taken(news_.begin(), find() + 1);
      news_.erase(news_.begin(), find() + 1);
      return taken;
    });
  }

  /// The result may be read on the loop, or once it has ended.
  Command& exec(const kubernetes::ExecCommand& wanted) {
    return *on_loop([&] {
      Command& command = commands_.emplace_back();
      command.stream =
          client.exec(wanted, {.on_open = [&command] { command.is_open = true; },
                               .on_output = [&command](auto bytes) { command.output += bytes; },
                               .on_error_output = [&command](auto bytes) { command.error_output += bytes; },
                               .on_end = [&command](auto end) { command.end = std::move(end); }});
      return &command;
    });
  }

  std::expected<int, kubernetes::ApiFailure> end_of(const Command& command,
                                                    std::source_location where = std::source_location::current()) {
    await([&] { return command.end.has_value(); }, where);
    return *command.end;
  }

  kubernetes::LoopThread loop;
  kubernetes::Client client;
  std::vector<kubernetes::Handle> handles;

 private:
  std::vector<std::string> news_;
  std::list<Command> commands_;
};

}  // namespace dagward::test
