#include "api/routes/request_arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

[[noreturn]] void refuse_invalid(std::string message) { throw Refused({Refusal::Kind::Invalid, std::move(message)}); }

Json parse_body(const std::string& body) {
  if (trim(body).empty()) return Json::object();
  // Copying a value recurses, so one that is nested a million deep must not be built.
  int objects = 0;
  const auto shallow = [&](int depth, Json::parse_event_t event, const Json&) {
    if (depth > 4) refuse_invalid("the request's JSON is nested too deeply");
    // At the end of each object the parser goes through all that came before it, so many would take very long.
    if (event == Json::parse_event_t::object_start && ++objects > 100)
      refuse_invalid("the request's JSON is over the limit of 100 objects");
    return true;
  };
  Json json = Json::parse(body, shallow, false);
  if (!json.is_object()) refuse_invalid("the request's body is not a JSON object");
  return json;
}

std::string single_value(const std::string& name, const Json& value) {
  if (value.is_structured()) refuse_invalid(in_quotes(name) + " must be a single value");
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (find_unstorable(text) != std::string::npos) refuse_invalid(in_quotes(name) + " is not UTF-8 text");
  return text;
}

}  // namespace

RequestArguments::RequestArguments(const Request& request, const Caller& caller,
                                   std::map<std::string, std::string> from_path,
                                   std::span<const std::string_view> known)
    : arguments_(parse_body(request.body)), caller_(caller) {
  if (const std::size_t mark = request.target.find('?'); mark != std::string::npos) {
    std::string query = request.target.substr(mark + 1);
    std::ranges::replace(query, '+', ' ');
    for (const std::string_view pair : split(query, '&')) {
      const std::string_view name = pair.substr(0, pair.find('='));
      if (!pair.empty())
        arguments_[percent_decoded(name)] = percent_decoded(pair.substr(std::min(name.size() + 1, pair.size())));
    }
  }
  for (const auto& [name, value] : arguments_.items()) {
    if (std::ranges::find(known, name) == known.end())
      refuse_invalid(fmt::format("unknown argument {}{}", in_quotes(name), did_you_mean(name, known)));
  }
  for (auto& [name, value] : from_path) arguments_[name] = std::move(value);
}

std::optional<std::string> RequestArguments::text(const std::string& name) const {
  const auto found = arguments_.find(name);
  if (found == arguments_.end() || found->is_null()) return std::nullopt;
  return single_value(name, *found);
}

Variables RequestArguments::variables(const std::string& name) const {
  const Json object = arguments_.value(name, Json());
  if (!object.is_null() && !object.is_object()) refuse_invalid(in_quotes(name) + " must be a JSON object");
  Variables values;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null()) values[key] = single_value(key, value);
  }
  return values;
}

std::string RequestArguments::required_text(const std::string& name) const {
  auto written = text(name);
  if (!written) refuse_invalid(in_quotes(name) + " is missing");
  return std::move(*written);
}

std::optional<std::int64_t> RequestArguments::number(const std::string& name, std::int64_t least,
                                                     std::int64_t most) const {
  const auto written = text(name);
  if (!written) return std::nullopt;
  const auto value = parse_integer(*written);
  if (!value || *value < least || *value > most)
    throw Refused(argument_refusal(name, fmt::format("'{}' must be a whole number from {} to {}", name, least, most)));
  return value;
}

bool RequestArguments::flag(const std::string& name) const {
  const std::string written = text(name).value_or("false");
  if (written != "true" && written != "false") refuse_choice(name, names("true", "false"));
  return written == "true";
}

std::optional<Duration> RequestArguments::duration(const std::string& name) const {
  const auto written = text(name);
  if (!written) return std::nullopt;
  const auto value = parse_duration(*written);
  if (!value) throw Refused(argument_refusal(name, value.error()));
  return *value;
}

std::optional<Time> RequestArguments::past_time(const std::string& name) const {
  const auto written = text(name);
  if (!written) return std::nullopt;
  if (const auto span = parse_duration(*written)) return os::now().wall - *span;
  const auto time = parse_time(*written);
  if (!time)
    refuse_invalid(
        fmt::format("'{}' must be a duration such as 2h, or a time such as 2026-01-31T09:00:00+09:00", name));
  return time;
}

Selectors RequestArguments::selectors() const {
  // An empty text would choose everything, which a script with an unset variable does not mean.
  for (const char* name : {"tag", "owner", "cause"}) {
    if (text(name) == "") refuse_invalid(fmt::format("'{}' must not be empty", name));
  }
  return {text("tag"),        text("owner"), flag("failed"),
          past_time("since"), text("cause"), number("group", 1, std::numeric_limits<GroupId>::max())};
}

std::int64_t RequestArguments::id_of(const std::string& thing) const {
  const std::string written = required_text(thing);
  const auto id = parse_integer(written);
  if (!id)
    throw Refused({Refusal::Kind::NotFound,
                   fmt::format("there is no {0} {1}; a {0}'s id is a number", thing, in_quotes(written))});
  return *id;
}

std::string RequestArguments::actor() const {
  if (caller_.task) return *caller_.task;
  return caller_.peer ? os::account_name(caller_.peer->uid) : caller_.identity.value().actor;
}

void RequestArguments::refuse_choice(const std::string& name, std::span<const std::string_view> choices) {
  refuse_invalid(fmt::format("'{}' must be one of: {}", name, fmt::join(choices, ", ")));
}

}  // namespace dagward::api
