#pragma once

#include "dagward/worker/pod_session.hpp"
#include "kubernetes/client/backoff.hpp"
#include "kubernetes/client/client.hpp"
#include "kubernetes/decisions/end_steps.hpp"
#include "kubernetes/decisions/obstacle.hpp"

namespace dagward::kubernetes {

/// Carries the conversation with the worker in one pod, over one stream after another.
class WorkerLink {
 public:
  /// `on_news` is also called, with no news, whenever the facts may have changed. It must not destroy the link.
  WorkerLink(Client& client, ExecCommand command, worker::PodSession session,
             std::function<void(const worker::PodNews&)> on_news);

  /// Opens a stream if there is none, and the pause after the last one is over.
  void keep_open(Deadlines& clock);
  /// Ends the pause, since what broke the streams has been mended.
  void hurry();

  void send_job(worker::PodJob job);
  void stop();
  /// Lets the worker exit.
  void dismiss();
  /// Closes the stream, with no news of that.
  void hang_up() { stream_.reset(); }

  [[nodiscard]] WorkerFacts facts() const;
  /// Why the streams fail, once that no longer looks like chance.
  [[nodiscard]] std::optional<Obstacle> obstacle() const;
  [[nodiscard]] const worker::PodSession& session() const { return session_; }

 private:
  void receive(std::string_view bytes);
  void close(ApiFailure failure, bool is_untaken);
  void flush();

  Client& client_;
  ExecCommand command_;
  worker::PodSession session_;
  std::function<void(const worker::PodNews&)> on_news_;
  std::unique_ptr<ExecStream> stream_;
  std::string errors_;
  bool is_stopping_ = false;
  bool is_dismissed_ = false;

  SteadyTime heard_at_;
  SteadyTime unheard_since_;
  SteadyTime opened_at_;
  SteadyTime next_try_;
  Backoff backoff_;
  int failures_ = 0;
  ApiFailure failure_;
  bool is_untaken_ = false;
};

}  // namespace dagward::kubernetes
