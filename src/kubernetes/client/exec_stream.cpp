#include "kubernetes/client/exec_stream.hpp"

#include <fmt/core.h>

#include <list>

#include "dagward/model/text.hpp"
#include "kubernetes/client/call.hpp"
#include "kubernetes/client/json_request.hpp"
#include "kubernetes/json/json_fields.hpp"
#include "kubernetes/transport/web_socket.hpp"

namespace dagward::kubernetes {
namespace {

/// In version 5, the API server answers pings itself, and reports the status 0 if the node hangs up. In this version,
/// pings go all the way to the node.
constexpr std::string_view kExecProtocol = "v4.channel.k8s.io";
constexpr std::size_t kLargestInputMessage = 32 * kKiB;
constexpr std::size_t kLongestExecStatus = 64 * kKiB;

/// The first byte of each message.
enum class ExecChannel : std::uint8_t { Input = 0, Output = 1, ErrorOutput = 2, Status = 3 };

std::string exec_path(const ExecCommand& command) {
  std::string path = fmt::format("{}/exec?container={}&stdin=true&stdout=true&stderr=true",
                                 pods_path(command.name_space, command.pod), percent_encoded(command.container));
  for (const std::string& word : command.argv) path += "&command=" + percent_encoded(word);
  return path;
}

ApiFailure broken_exec(std::string message) {
  return {.kind = ApiFailure::Kind::Uncertain, .message = std::move(message)};
}

std::expected<int, ApiFailure> exit_status_in(const std::string& text) {
  const Json status = Json::parse(text, nullptr, false);
  if (text_at(status, {"status"}) == "Success") return 0;
  for (const Json& cause : field_at(status, {"details", "causes"})) {
    const auto code = parse_integer(text_at(cause, {"message"}));
    if (text_at(cause, {"reason"}) == "ExitCode" && code && *code != 0 && std::in_range<int>(*code))
      return static_cast<int>(*code);
  }
  const ApiFailure failure = failure_in(status, 0);
  return std::unexpected(failure.message.empty() ? broken_exec("the command's status cannot be read") : failure);
}

class RunningExec : public ExecStream {
 public:
  RunningExec(CallContext& context, const ExecCommand& command, ExecCallbacks callbacks)
      : context_(context), callbacks_(std::make_shared<ExecCallbacks>(std::move(callbacks))) {
    call_ = std::make_unique<Call>(
        context, context.handshakes, Call::Repeat::IfRefused,
        [this, path = exec_path(command)](const Identity& identity) { connect(identity, path); },
        [this](ApiFailure failure) { end(std::unexpected(std::move(failure))); });
  }

  void write(std::shared_ptr<const std::string> bytes) override {
    if (bytes->empty() || has_ended_) return;
    input_.push_back(std::move(bytes));
    send_more();
  }

 private:
  void connect(const Identity& identity, const std::string& path) {
    const ClientLimits& limits = context_.limits;
    socket_.emplace(context_.loop,
                    WebSocketPlan{.destination = identity.destination,
                                  .token = identity.credentials.token,
                                  .path = path,
                                  .protocol = std::string(kExecProtocol),
                                  .connect_patience = limits.connect,
                                  .answer_patience = limits.answer,
                                  .longest_silence = limits.silence,
                                  .on_open = [this](const std::string& protocol) { open(protocol); },
                                  .on_piece = [this](std::string_view piece, bool is_last) { take(piece, is_last); },
                                  .on_sent = [this] { note_sent(); },
                                  .on_end = [this](const HttpResult& result) { take_end(result); }});
  }

  void open(const std::string& protocol) {
    call_->note_success();
    call_.reset();
    if (protocol != kExecProtocol)
      return end(std::unexpected(broken_exec("the API server chose the unknown protocol " + in_quotes(protocol))));
    can_send_ = true;
    send_more();
    tell(&ExecCallbacks::on_open);
  }

  void send_more() {
    if (!can_send_ || input_.empty()) return;
    std::string message(1, static_cast<char>(ExecChannel::Input));
    while (!input_.empty() && message.size() < kLargestInputMessage) {
      const auto piece =
          std::string_view(*input_.front()).substr(taken_of_first_, kLargestInputMessage - message.size());
      message += piece;
      taken_of_first_ += piece.size();
      if (taken_of_first_ < input_.front()->size()) continue;
      input_.pop_front();
      taken_of_first_ = 0;
    }
    can_send_ = false;
    socket_->send(std::move(message));
  }

  void note_sent() {
    can_send_ = true;
    send_more();
  }

  void take(std::string_view piece, bool is_last) {
    if (!channel_ && !piece.empty()) {
      channel_ = static_cast<ExecChannel>(piece.front());
      piece.remove_prefix(1);
    }
    const std::optional<ExecChannel> channel = channel_;
    if (is_last) channel_.reset();
    if (channel == ExecChannel::Status) {
      status_ += piece;
      if ((is_last && !status_.empty()) || status_.size() > kLongestExecStatus) end(exit_status_in(status_));
    } else if (channel == ExecChannel::Output && !piece.empty()) {
      tell(&ExecCallbacks::on_output, piece);
    } else if (channel == ExecChannel::ErrorOutput && !piece.empty()) {
      tell(&ExecCallbacks::on_error_output, piece);
    }
  }

  void take_end(const HttpResult& result) {
    if (call_) return call_->note_failure(result);
    end(std::unexpected(result.error()));
  }

  void end(std::expected<int, ApiFailure> status) {
    call_.reset();
    socket_.reset();
    can_send_ = false;
    has_ended_ = true;
    input_.clear();
    tell(&ExecCallbacks::on_end, std::move(status));
  }

  /// The callback may destroy this, so nothing may follow a call.
  template <class Callback, class... Arguments>
  void tell(Callback ExecCallbacks::* which, Arguments... arguments) {
    const std::shared_ptr<ExecCallbacks> kept = callbacks_;
    if (Callback& callback = (*kept).*which) callback(std::move(arguments)...);
  }

  CallContext& context_;
  std::shared_ptr<ExecCallbacks> callbacks_;
  std::unique_ptr<Call> call_;  ///< It is set until the stream is open.
  std::optional<WebSocket> socket_;

  std::list<std::shared_ptr<const std::string>> input_;
  std::size_t taken_of_first_ = 0;
  bool can_send_ = false;
  bool has_ended_ = false;

  std::optional<ExecChannel> channel_;  ///< That of the message that is being read.
  std::string status_;
};

}  // namespace

std::unique_ptr<ExecStream> start_exec(CallContext& context, const ExecCommand& command, ExecCallbacks callbacks) {
  return std::make_unique<RunningExec>(context, command, std::move(callbacks));
}

}  // namespace dagward::kubernetes
