#pragma once

#include "kubernetes/client/backoff.hpp"
#include "kubernetes/client/client.hpp"
#include "kubernetes/decisions/deadlines.hpp"
#include "kubernetes/decisions/obstacle.hpp"

namespace dagward::kubernetes {

/// Appends what a command prints, up to a length that is enough for a message.
void keep_start(std::string& kept, std::string_view bytes);

/// Describes the end of a command that was not meant to end, or not in this way.
ApiFailure failure_of(const std::expected<int, ApiFailure>& end, std::string_view errors);

/// Whether failures in a row are worth telling of. The first ones often come from a container that has just ended.
bool is_lasting(const ApiFailure& last, int failures);

/// A short command in a pod, which is run again and again until its caller has no more use for it.
class PodCommand {
 public:
  struct Exit {
    int code = 0;
    std::string output;
    std::string errors;
  };

  /// `input` may be null. `on_change` must not destroy the command.
  PodCommand(Client& client, ExecCommand command, std::shared_ptr<const std::string> input,
             std::function<void()> on_change);

  /// Starts the command, unless it is running or the pause after its last end is not over.
  void keep_running(Deadlines& clock);

  /// How it has last ended, unless the stream broke before that.
  [[nodiscard]] const std::optional<Exit>& exit() const { return exit_; }
  [[nodiscard]] std::optional<Obstacle> obstacle(std::string_view doing) const;

 private:
  void take_end(const std::expected<int, ApiFailure>& end);

  Client& client_;
  ExecCommand command_;
  std::shared_ptr<const std::string> input_;
  std::function<void()> on_change_;
  std::unique_ptr<ExecStream> stream_;
  Exit printed_;
  std::optional<Exit> exit_;
  ApiFailure failure_;
  int failures_ = 0;
  Backoff backoff_{4s, 20s};
  SteadyTime next_try_;
};

}  // namespace dagward::kubernetes
