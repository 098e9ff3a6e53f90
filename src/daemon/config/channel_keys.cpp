#include "daemon/config/channel_keys.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::daemon {
namespace {

using alert::Channel;
using alert::ChannelType;
using dagfile::Key;
using dagfile::Value;

constexpr std::size_t kMostChannels = 100;

void read_url(const Value& value, Channel& channel) {
  if (!value.nonempty_text(channel.url)) return;
  if (const auto problem = alert::url_problem(channel.url, channel.type == ChannelType::Email))
    value.report_must(*problem);
}

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' '; });
}

void read_address(const Value& value, std::string& address) {
  const bool is_one = value.nonempty_text(address) && std::ranges::count(address, '@') == 1 && is_one_line(address) &&
                      address.contains('<') == address.ends_with('>');
  if (!is_one && !trim(address).empty())
    value.report_must("be an address like ops@example.com, or for 'to' a list of them");
}

void read_recipients(const Value& list, Channel& channel) {
  for (const Value& item : list.items()) read_address(item, channel.to.emplace_back());
  if (channel.to.empty()) list.report_must("have an address");
}

void read_headers(const Value& map, Channel& channel) {
  for (const dagfile::Entry& entry : map.entries("Authorization: Bearer ${TOKEN}")) {
    std::string name;
    std::string text;
    if (!map.key_of(entry).id(name) || !map.value_of(entry).nonempty_text(text)) continue;
    if (!is_one_line(text)) map.value_of(entry).report_must("be one line");
    channel.headers.push_back(fmt::format("{}: {}", name, text));
  }
}

void read_command(const Value& value, Channel& channel) {
  if (value.node().kind == dagfile::Node::Kind::List) {
    value.each(channel.argv, &Value::text);
    if (channel.argv.empty()) value.report_must("start with the program to run");
  } else if (std::string script; value.nonempty_text(script)) {
    channel.argv = {"/bin/bash", "-e", "-o", "pipefail", "-c", "--", script};
  }
}

/// An empty list would make the channel take every DAG, which is the opposite of what it says.
void read_names(const Value& list, std::vector<std::string>& names) {
  list.each(names, &Value::nonempty_text);
  if (list.items().empty()) list.report_must("have a name; leave the key out to take every DAG");
}

void read_report(const Value& value, Channel& channel) {
  if (!value.nonempty_text(channel.report)) return;
  if (const auto slots = schedule::Schedule::parse({&channel.report, 1}, {}); !slots) value.report(slots.error());
}

struct TypedKey {
  Key<Channel> key;
  std::string_view types;
  std::string_view required_by;
};

// clang-format off
constexpr auto kChannelKeys = std::to_array<TypedKey>({
    {{"type",         [](const Value&, Channel&) {}},                                      "all"},
    {{"min_severity", [](const Value& v, Channel& c) { v.choice(c.min_severity); }},       "all"},
    {{"owners",       [](const Value& v, Channel& c) { read_names(v, c.owners); }},        "all"},
    {{"tags",         [](const Value& v, Channel& c) { read_names(v, c.tags); }},          "all"},
    {{"report",       read_report},                                                        "slack webhook email command"},
    {{"url",          read_url},                                                           "slack webhook pagerduty", "slack webhook"},
    {{"ca_file",      [](const Value& v, Channel& c) { v.nonempty_text(c.ca_file); }},       "slack webhook pagerduty email"},
    {{"headers",      read_headers},                                                       "webhook"},
    {{"routing_key",  [](const Value& v, Channel& c) { v.nonempty_text(c.routing_key); }},   "pagerduty", "pagerduty"},
    {{"smtp_url",     read_url},                                                           "email", "email"},
    {{"from",         [](const Value& v, Channel& c) { read_address(v, c.from); }},        "email", "email"},
    {{"to",           read_recipients},                                                    "email", "email"},
    {{"username",     [](const Value& v, Channel& c) { v.nonempty_text(c.username); }},      "email"},
    {{"password",     [](const Value& v, Channel& c) { v.nonempty_text(c.password); }},      "email"},
    {{"tls",          [](const Value& v, Channel& c) { v.boolean(c.tls); }},               "email"},
    {{"run",          read_command},                                                       "command", "command"},
});
// clang-format on

void read_channel(const Value& map, Channel& channel) {
  const dagfile::Entry* type = map.node().find("type");
  if (type == nullptr) return map.report("a channel needs a 'type': slack, webhook, pagerduty, email or command");
  if (!map.value_of(*type).choice(channel.type)) return;
  if (channel.type == ChannelType::PagerDuty) channel.url = "https://events.pagerduty.com/v2/enqueue";
  const std::string_view name = name_of(channel.type);
  std::vector<Key<Channel>> keys;
  for (const TypedKey& each : kChannelKeys) {
    if (each.types == "all" || each.types.contains(name)) keys.push_back(each.key);
    if (each.required_by.contains(name) && map.node().find(each.key.name) == nullptr)
      map.report(fmt::format("a channel of the type {} needs '{}'", name, each.key.name));
  }
  map.keys<Channel>(keys, channel, "type: slack", [](std::string_view) { return std::string(); });
}

}  // namespace

void read_channels(const Value& map, ConfigDraft& draft) {
  for (const dagfile::Entry& entry : map.entries("ops: {type: slack, url: ...}")) {
    if (draft.config.channels.size() == kMostChannels)
      return map.report_must(fmt::format("have at most {} entries", kMostChannels));
    Channel& channel = draft.config.channels.emplace_back();
    map.key_of(entry).id(channel.name);
    read_channel(map.value_of(entry), channel);
    if (!channel.ca_file.empty()) channel.ca_file = os::absolute(draft.base / channel.ca_file);
    if (!draft.base.empty()) channel.workdir = draft.base;
  }
}

}  // namespace dagward::daemon
