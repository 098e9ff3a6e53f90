#pragma once

#include "dagward/alert/delivery_result.hpp"

namespace dagward::alert {

/// Follows the lines of one SMTP session, since libcurl does not say which recipient or which step was refused.
class SmtpReplies {
 public:
  void note_command(std::string_view command);
  /// Takes one line from the server, and returns whether it ends a reply.
  bool note_reply(std::string_view line);

  /// Whether the server has asked for the message, and has not answered it yet.
  [[nodiscard]] bool awaits_verdict() const { return awaited_ == Subject::Message; }

  /// Returns the result for the recipient that was named in this place. `failure` is libcurl's error, if it has one.
  [[nodiscard]] DeliveryResult result_for(std::size_t recipient, const std::string& failure) const;

 private:
  enum class Subject : std::uint8_t { Session, Recipient, Message };

  Subject awaited_ = Subject::Session;
  std::string to_session_;  ///< The last refusal of any other step, such as signing in.
  std::vector<std::string> to_recipients_;
  std::string to_message_;
};

}  // namespace dagward::alert
