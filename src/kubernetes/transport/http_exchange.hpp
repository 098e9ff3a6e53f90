#pragma once

#include "kubernetes/transport/connection_pool.hpp"
#include "kubernetes/transport/http_message.hpp"

namespace dagward::kubernetes {

struct HttpExchange {
  std::shared_ptr<const Destination> destination;
  std::string token;
  HttpRequest request;
  Duration connect_patience{};
  /// For the whole answer, or for each piece of one that is streamed.
  Duration answer_patience{};
  /// If it is set, an answer with the status 200 is streamed to it. The first piece may be empty.
  std::move_only_function<void(std::string_view)> on_piece;
  std::move_only_function<void(HttpResult)> on_end;
};

/// Sends one request, on a connection from the pool or on a new one. Only a GET is ever sent twice.
Handle start_exchange(LoopThread& loop, ConnectionPool& pool, HttpExchange exchange);

}  // namespace dagward::kubernetes
