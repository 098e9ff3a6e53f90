#include "cli/framework/selectors.hpp"

#include "dagward/model/text.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::cli {
namespace {

constexpr auto kSelectorOptions = std::to_array<Option>({
    kTagOption,
    kOwnerOption,
    {"--failed", "Only what has failed"},
    {"--since WHEN", "Only since then: a duration such as 2h, or a time"},
    {"--cause TEXT", "Only what has this text in its cause"},
    {"--group ID", "Only what has failed in this group of incidents"},
});

/// A time without an offset is in this machine's zone, as are the times that the commands print.
std::string since_of(const std::string& text) {
  if (parse_duration(text)) return text;
  const auto time = schedule::parse_in_zone(text, cctz::local_time_zone());
  if (!time) {
    throw CommandError(Exit::Usage, "--since takes a duration such as 2h, or a time such as 2026-01-31T09:00:00, not " +
                                        in_quotes(text));
  }
  return format_time(*time);
}

}  // namespace

std::vector<Option> with_selectors(std::vector<Option> options) {
  options.insert(options.end(), kSelectorOptions.begin(), kSelectorOptions.end());
  return options;
}

bool has_selectors(const Arguments& arguments) { return !with_selectors_of(arguments).empty(); }

Json with_selectors_of(const Arguments& arguments, Json request) {
  for (const std::string name : {"tag", "owner", "cause", "group"}) {
    if (const auto value = arguments.find("--" + name)) request[name] = *value;
  }
  if (arguments.has("--failed")) request["failed"] = true;
  if (const auto since = arguments.find("--since")) request["since"] = since_of(*since);
  return request;
}

}  // namespace dagward::cli
