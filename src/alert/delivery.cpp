#include "dagward/alert/delivery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "alert/transfer.hpp"
#include "dagward/alert/formats.hpp"
#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::alert {
namespace {

using enum DeliveryResult::Kind;

constexpr std::size_t kMostInAnEmail = 200;

/// Whether sending the same message again could never work. A webhook's 404 may be a deploy in progress.
bool is_final(ChannelType type, long status) {
  if (type == ChannelType::Slack) return status == 400 || status == 403 || status == 404 || status == 410;
  return status == 400 || status == 413 || status == 422;
}

DeliveryResult result_of(const Channel& channel, const Reply& reply) {
  if (!reply.failure.empty()) return {TryAgain, reply.failure};
  if (reply.status / 100 == 2) return {};
  const std::string_view words = trim(reply.body).starts_with('<') ? "" : trim(reply.body);
  return {is_final(channel.type, reply.status) ? Refused : TryAgain,
          fmt::format("it answered {}{}{}", reply.status, words.empty() ? "" : ": ", words), reply.retry_after};
}

DeliveryResult result_of(std::string error) { return {error.empty() ? Delivered : TryAgain, std::move(error)}; }

DeliveryResult send(const Channel& channel, const Origin& origin, std::span<const Alert> alerts,
                    const std::atomic<bool>& give_up) {
  switch (channel.type) {
    case ChannelType::Slack: return result_of(channel, post_json(channel, slack_body(alerts, origin), give_up));
    case ChannelType::PagerDuty:
      return result_of(channel,
                       post_json(channel, pagerduty_body(alerts.front(), origin, channel.routing_key), give_up));
    case ChannelType::Email: return result_of(send_mail(channel, email_message(alerts, origin, channel), give_up));
    case ChannelType::Command:
      return result_of(run_command(channel, webhook_body(alerts.front(), origin) + "\n", give_up));
    case ChannelType::Webhook: break;
  }
  return result_of(channel, post_json(channel, webhook_body(alerts.front(), origin), give_up));
}

/// Returns what to mask in an error, since a server may repeat any part of what it was sent.
std::vector<std::string> secrets_of(const Channel& channel) {
  constexpr std::size_t kShortestToken = 8;
  std::vector<std::string> secrets = channel.secrets;
  secrets.insert(secrets.end(), {channel.url, channel.routing_key, channel.password});
  std::string parts = channel.url;
  for (const std::string& header : channel.headers) parts += " " + header.substr(header.find(':'));
  std::ranges::replace_if(parts, [](char each) { return std::string_view("/?&=:@").contains(each); }, ' ');
  for (const std::string_view part : split_words(parts)) {
    if (part.size() >= kShortestToken) secrets.emplace_back(part);
  }
  return secrets;
}

}  // namespace

std::size_t how_many_fit(const Channel& channel, const Origin& origin, std::span<const Alert> alerts) {
  if (channel.type == ChannelType::Slack) return slack_capacity(alerts, origin);
  return std::min(alerts.size(), channel.type == ChannelType::Email ? kMostInAnEmail : 1);
}

DeliveryResult deliver(const Channel& channel, const Origin& origin, std::span<const Alert> alerts,
                       const std::atomic<bool>& give_up) {
  DeliveryResult result = send(channel, origin, alerts, give_up);
  result.error = one_line(logscan::Masker(secrets_of(channel)).masked(result.error), 300);
  return result;
}

std::string test_channel(const Channel& channel, const Origin& origin, const std::string& actor) {
  const std::atomic<bool> never = false;
  const Time now = os::now().wall;
  Alert alert{.kind = IncidentKind::Test,
              .at = now,
              .opened_at = now,
              .count = 1,
              .trouble = {.summary = fmt::format("This is a test of the channel {}", channel.name),
                          .cause = fmt::format("nothing is wrong; {} ran 'dagward alert test'", actor)}};
  DeliveryResult result = deliver(channel, origin, {&alert, 1}, never);
  // In PagerDuty, the test would stay open until somebody closed it.
  alert.event = AlertEvent::Resolved;
  if (result.kind == Delivered && channel.type == ChannelType::PagerDuty)
    result = deliver(channel, origin, {&alert, 1}, never);
  return result.error;
}

}  // namespace dagward::alert
