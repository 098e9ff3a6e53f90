#pragma once

#include <nlohmann/json_fwd.hpp>

#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kubernetes/access/cluster_access.hpp"
#include "kubernetes/transport/api_failure.hpp"
#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

/// The object that the server answered with, less its `managedFields`.
using ApiAnswer = std::expected<nlohmann::json, ApiFailure>;
using OnAnswer = std::move_only_function<void(ApiAnswer)>;

enum class PatchType : std::uint8_t { Json, Merge, StrategicMerge };

/// Returns the path of a namespace's pods, or of the one with this name.
std::string pods_path(std::string_view name_space, std::string_view name = "");

/// What a watch tells its user. Each must be set.
struct WatchCallbacks {
  /// A pod is there, and is new or may have changed.
  std::move_only_function<void(const nlohmann::json& pod)> on_pod;
  /// A pod that `on_pod` has named is gone, or has lost the label. If the watch saw it go, `on_pod` has just been given
  /// its last state.
  std::move_only_function<void(const std::string& name, const std::string& uid)> on_gone;
  /// Every pod has been told of, and changes now come as they happen. A pod made a moment ago may be yet to come.
  std::move_only_function<void()> on_in_step;
  /// Changes may be missed until the next `on_in_step`. It is called for each try that fails, and the watch goes on
  /// trying.
  std::move_only_function<void(const ApiFailure&)> on_out_of_step;
};

/// A command to run in a container. The pod is found by its name alone, whatever its uid.
struct ExecCommand {
  std::string name_space;
  std::string pod;
  std::string container;
  std::vector<std::string> argv;
  /// Whether `ExecStream::end_input` will be called. That takes version 5 of the protocol, in which the API server
  /// answers pings itself. Otherwise version 4 is used, whose pings go all the way to the node.
  bool ends_input = false;
};

/// What a command's stream tells its user. Only `on_end` must be set.
struct ExecCallbacks {
  std::move_only_function<void()> on_open;
  /// The next bytes of the standard output and of the standard error, in pieces of any size.
  std::move_only_function<void(std::string_view)> on_output;
  std::move_only_function<void(std::string_view)> on_error_output;
  /// All that was written has been handed to the network.
  std::move_only_function<void()> on_drained;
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
  /// The number of bytes that are queued. A writer with much to send waits for `on_drained`.
  [[nodiscard]] virtual std::size_t unsent() const = 0;
  /// Ends the standard input after what is queued. A server before Kubernetes 1.30 cannot, and the input stays open.
  virtual void end_input() = 0;

  /// While the output is paused nothing is read, so the command blocks once the buffers on the way are full.
  virtual void pause_output() = 0;
  virtual void resume_output() = 0;
};

struct ClientLimits {
  std::size_t requests = 8;     ///< In flight at once, which is also the most connections that are kept for them.
  std::size_t handshakes = 16;  ///< Streams of `exec` that are being opened at once.
  Duration queue = 60s;         ///< For a call's turn, and for the pauses that a busy server asks for.
  Duration connect = 10s;       ///< For the name, the connection, the proxy and TLS together.
  Duration answer = 40s;        ///< From sending a request to the end of its answer. Admission may take 30 s.
  Duration idle_connection = 30s;
  Duration stream_silence = 40s;  ///< A stream of `exec` is pinged after half of this, and given up after all of it.
  Duration watch = 60s;  ///< The server is asked to end each watch after this, so one that outlasts it is dead.
  Duration plugin = 60s;
  Duration credentials = 60s;  ///< How long credentials from files are used before those are read again.
};

/// The client of one API server. It may be made on any thread, and is then used on the loop. No callback is called from
/// inside a call to the client. Its handles and streams are dropped before it is.
///
/// A call that is refused with 429 is made again after the pause that the server asks for, and one that is refused with
/// 401 is made again if there are new credentials. Any other failure is given to the caller at once. A request whose
/// handle is dropped may still be carried out.
class Client {
 public:
  /// `access` is what `read_access` gave for `source`. The source is read again from time to time, for its credentials.
  /// Throws `std::system_error` if no thread is available.
  Client(LoopThread& loop, AccessSource source, ClusterAccess access, ClientLimits limits = {});
  ~Client();

  /// A path starts with `/api` or the like, and may have a query.
  Handle get(std::string path, OnAnswer on_answer);
  Handle create(std::string path, const nlohmann::json& object, OnAnswer on_answer);
  Handle patch(std::string path, PatchType type, const nlohmann::json& patch, OnAnswer on_answer);
  /// `options` is a `DeleteOptions` object, which may be empty.
  Handle remove(std::string path, const nlohmann::json& options, OnAnswer on_answer);

  /// Follows the namespace's pods that match a label selector, such as `app=x`, until the handle is dropped.
  Handle watch_pods(std::string_view name_space, std::string_view selector, WatchCallbacks callbacks);

  [[nodiscard]] std::unique_ptr<ExecStream> exec(const ExecCommand& command, ExecCallbacks callbacks);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dagward::kubernetes
