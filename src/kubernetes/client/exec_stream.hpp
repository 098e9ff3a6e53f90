#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <vector>

#include "kubernetes/transport/api_failure.hpp"

namespace dagward::kubernetes {

struct CallContext;

/// A command to run in a container. The pod is found by its name alone, whatever its uid.
struct ExecCommand {
  std::string name_space;
  std::string pod;
  std::string container;
  std::vector<std::string> argv;
};

/// What a command's stream tells its user. Only `on_end` must be set.
struct ExecCallbacks {
  std::move_only_function<void()> on_open;
  /// The next bytes of the standard output and of the standard error, in pieces of any size.
  std::move_only_function<void(std::string_view)> on_output;
  std::move_only_function<void(std::string_view)> on_error_output;
  /// It is called once, and last, with the command's exit status. After an `Uncertain` failure the command may have
  /// started, and may still be running.
  std::move_only_function<void(std::expected<int, ApiFailure>)> on_end;
};

/// The streams of a command. Dropping it closes the connection, with no further callback. The command is not killed,
/// but its input ends.
class ExecStream {
 public:
  virtual ~ExecStream() = default;

  /// Queues bytes for the standard input, also before `on_open`. Many streams can share one large text.
  virtual void write(std::shared_ptr<const std::string> bytes) = 0;
  void write(std::string bytes) { write(std::make_shared<const std::string>(std::move(bytes))); }
};

std::unique_ptr<ExecStream> start_exec(CallContext& context, const ExecCommand& command, ExecCallbacks callbacks);

}  // namespace dagward::kubernetes
