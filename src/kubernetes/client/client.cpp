#include "kubernetes/client/client.hpp"

#include "dagward/model/json.hpp"
#include "kubernetes/client/call.hpp"

namespace dagward::kubernetes {
namespace {

constexpr const char* kJsonType = "application/json";

const char* content_type_of(PatchType type) {
  switch (type) {
    case PatchType::Json: return "application/json-patch+json";
    case PatchType::Merge: return "application/merge-patch+json";
    case PatchType::StrategicMerge: return "application/strategic-merge-patch+json";
  }
  std::unreachable();
}

}  // namespace

Client::Client(LoopThread& loop, AccessSource source, ClusterAccess access, ClientLimits limits)
    : context_(std::make_unique<CallContext>(loop, std::move(source), std::move(access), limits)) {}

Client::~Client() = default;

Handle Client::get(std::string path, OnAnswer on_answer) {
  return request({.path = std::move(path)}, std::move(on_answer));
}

Handle Client::create(std::string path, const Json& object, OnAnswer on_answer) {
  return request({"POST", std::move(path), kJsonType, json_text(object)}, std::move(on_answer));
}

Handle Client::patch(std::string path, PatchType type, const Json& patch, OnAnswer on_answer) {
  return request({"PATCH", std::move(path), content_type_of(type), json_text(patch)}, std::move(on_answer));
}

Handle Client::remove(std::string path, const Json& options, OnAnswer on_answer) {
  return request({"DELETE", std::move(path), kJsonType, options.empty() ? "" : json_text(options)},
                 std::move(on_answer));
}

Handle Client::watch_pods(std::string_view name_space, std::string_view selector, WatchCallbacks callbacks) {
  return start_pod_watch(*context_, name_space, selector, std::move(callbacks));
}

std::unique_ptr<ExecStream> Client::exec(const ExecCommand& command, ExecCallbacks callbacks) {
  return start_exec(*context_, command, std::move(callbacks));
}

Handle Client::request(HttpRequest message, OnAnswer on_answer) {
  return start_request(*context_, context_->requests, std::move(message), std::move(on_answer));
}

}  // namespace dagward::kubernetes
