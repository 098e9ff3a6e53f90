#pragma once

#include <memory>
#include <string>

#include "dagward/model/json.hpp"
#include "kubernetes/access/cluster_access.hpp"
#include "kubernetes/client/client_limits.hpp"
#include "kubernetes/client/exec_stream.hpp"
#include "kubernetes/client/json_request.hpp"
#include "kubernetes/client/pod_watch.hpp"
#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

enum class PatchType : std::uint8_t { Json, Merge, StrategicMerge };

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
  Handle create(std::string path, const Json& object, OnAnswer on_answer);
  Handle patch(std::string path, PatchType type, const Json& patch, OnAnswer on_answer);
  /// `options` is a `DeleteOptions` object, which may be empty.
  Handle remove(std::string path, const Json& options, OnAnswer on_answer);

  /// Follows the namespace's pods that match a label selector, such as `app=x`, until the handle is dropped.
  Handle watch_pods(std::string_view name_space, std::string_view selector, WatchCallbacks callbacks);

  [[nodiscard]] std::unique_ptr<ExecStream> exec(const ExecCommand& command, ExecCallbacks callbacks);

 private:
  Handle request(HttpRequest message, OnAnswer on_answer);

  std::unique_ptr<CallContext> context_;
};

}  // namespace dagward::kubernetes
