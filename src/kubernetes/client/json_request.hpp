#pragma once

#include "dagward/model/json.hpp"
#include "kubernetes/transport/handle.hpp"
#include "kubernetes/transport/http_message.hpp"

namespace dagward::kubernetes {

struct CallContext;
class Turns;

/// The object that the server answered with, less its `managedFields`.
using ApiAnswer = std::expected<Json, ApiFailure>;
using OnAnswer = std::move_only_function<void(ApiAnswer)>;

/// Returns the path of a namespace's pods, or of the one with this name.
std::string pods_path(std::string_view name_space, std::string_view name = "");

/// Removes the part of an object that is often its largest, and that only the server needs.
void drop_managed_fields(Json& object);

Handle start_request(CallContext& context, Turns& turns, HttpRequest request, OnAnswer on_answer);

}  // namespace dagward::kubernetes
