#pragma once

#include <boost/asio/io_context.hpp>

#include <thread>

#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

struct LoopThread::Context {
  asio::io_context io{1};
  std::thread thread;
};

}  // namespace dagward::kubernetes
