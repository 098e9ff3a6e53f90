#pragma once

#include "support/receiver.hpp"
#include "support/site.hpp"

namespace dagward::test {

/// A site whose alerts go to a webhook.
class Alerting : public Site {
 protected:
  Alerting() { use_channels(""); }

  /// `channels` are more entries in flow style, and `settings` more lines of the configuration.
  void use_channels(const std::string& channels, const std::string& settings = "") {
    configure(fmt::format("channels: {{hook: {{type: webhook, url: '{}'}}, {}}}\n{}", hook.url(), channels, settings));
  }

  /// Waits for the webhook's next message.
  Json next_alert() {
    wait_until([&] { return hook.accepted().size() > taken; });
    return hook.bodies().at(taken++);
  }

  /// The next message, which must be of this event and kind, and have these words in its cause.
  Json expect_alert(const std::string& event, const std::string& kind, const std::string& words = "") {
    Json alert = next_alert();
    EXPECT_EQ(std::pair(alert["event"], alert["kind"]), std::pair(Json(event), Json(kind)))
        << alert["text"].get<std::string>();
    EXPECT_THAT(alert["cause"].dump(), HasSubstr(words));
    return alert;
  }

  /// Messages are stored until they are delivered, so once none is stored, all have come.
  void expect_no_other_alert() {
    wait_until([&] { return sql(database_url(), "SELECT count(*) FROM messages") == "0"; });
    EXPECT_THAT(hook.accepted(), SizeIs(taken));
  }

  Receiver hook;
  std::size_t taken = 0;
};

}  // namespace dagward::test
