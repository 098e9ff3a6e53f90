#include "kubernetes/client/json_request.hpp"

#include <fmt/core.h>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "kubernetes/client/call.hpp"

namespace dagward::kubernetes {
namespace {

class JsonRequest {
 public:
  JsonRequest(CallContext& context, Turns& turns, HttpRequest request, OnAnswer on_answer)
      : context_(context), request_(std::move(request)), on_answer_(std::move(on_answer)) {
    call_.emplace(
        context, turns, request_.method == "GET" ? Call::Repeat::IfAsked : Call::Repeat::IfRefused,
        [this](const Identity& identity) { send(identity); },
        [this](ApiFailure failure) { end(std::unexpected(std::move(failure))); });
  }

 private:
  void send(const Identity& identity) {
    exchange_ = start_exchange(context_.loop, context_.pool,
                               {.destination = identity.destination,
                                .token = identity.credentials.token,
                                .request = request_,
                                .connect_patience = context_.limits.connect,
                                .answer_patience = context_.limits.answer,
                                .on_end = [this](const HttpResult& result) { take(result); }});
  }

  void take(const HttpResult& result) {
    if (!result || result->status / 100 != 2) return call_->note_failure(result);
    call_->note_success();
    Json object = Json::parse(result->body, nullptr, false);
    if (!object.is_object()) {
      return end(std::unexpected(ApiFailure{.kind = ApiFailure::Kind::Uncertain,
                                            .status = result->status,
                                            .message = "the API server's answer is not an object in JSON"}));
    }
    drop_managed_fields(object);
    end(std::move(object));
  }

  /// The caller may keep the handle for long, so nothing is held from here on.
  void end(ApiAnswer answer) {
    call_.reset();
    exchange_ = {};
    std::string().swap(request_.body);
    std::exchange(on_answer_, nullptr)(std::move(answer));
  }

  CallContext& context_;
  HttpRequest request_;
  OnAnswer on_answer_;
  std::optional<Call> call_;
  Handle exchange_;
};

}  // namespace

std::string pods_path(std::string_view name_space, std::string_view name) {
  return fmt::format("/api/v1/namespaces/{}/pods{}{}", percent_encoded(name_space), name.empty() ? "" : "/",
                     percent_encoded(name));
}

void drop_managed_fields(Json& object) {
  if (const auto metadata = object.find("metadata"); metadata != object.end() && metadata->is_object())
    metadata->erase("managedFields");
}

Handle start_request(CallContext& context, Turns& turns, HttpRequest request, OnAnswer on_answer) {
  return Handle::owning(std::make_unique<JsonRequest>(context, turns, std::move(request), std::move(on_answer)));
}

}  // namespace dagward::kubernetes
