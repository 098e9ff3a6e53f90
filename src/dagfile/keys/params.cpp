#include "dagward/model/definition/params.hpp"

#include <fmt/format.h>

#include <array>

#include "dagfile/keys/keys.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/logscan/patterns.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

void read_default(const Value& value, Param& param) {
  if (!value.node().null) value.text(param.fallback.emplace());
}

void read_pattern(const Value& value, Param& param) {
  std::string pattern;
  if (!value.nonempty_text(pattern)) return;
  if (const auto problem = logscan::pattern_problem(pattern)) return value.report(*problem);
  param.pattern = std::move(pattern);
}

// clang-format off
constexpr auto kParamKeys = std::to_array<Key<Param>>({
    {"default", read_default,
     "text", "Its value when none is given. Without one, it is required."},
    {"description", [](const Value& v, Param& p) { v.text(p.description); },
     "text", "Shown to whoever triggers a run."},
    {"choices", [](const Value& v, Param& p) { v.each(p.choices, &Value::text); },
     "texts", "The values that it may have."},
    {"pattern", read_pattern,
     "text", "An RE2 pattern that the whole value must match."},
});
// clang-format on

}  // namespace

std::span<const Key<Param>> param_keys() { return kParamKeys; }

void read_params(const Value& map, DagDraft& draft) {
  const auto entries = map.entries("day: today");
  if (entries.size() > kMostParams) return map.report_must(fmt::format("have at most {} entries", kMostParams));
  read_variable_names(map, entries, "PARAM_");
  for (const Entry& entry : entries) {
    const Value value = map.value_of(entry);
    Param& param = draft.dag.params.emplace_back(entry.key->text);
    const std::size_t mistakes_before = map.source().mistake_count();
    if (entry.value->kind == Node::Kind::Map) {
      value.keys<Param>(kParamKeys, param, "default: today");
      if (const Entry* fallback = entry.value->find("default")) draft.param_defaults.push_back(map.value_of(*fallback));
    } else {
      read_default(value, param);
      draft.param_defaults.push_back(value);
    }
    if (map.source().mistake_count() > mistakes_before) continue;
    if (!param.fallback) {
      draft.required_params.push_back(map.key_of(entry));
    } else if (const auto problem = param_value_problem(param, *param.fallback)) {
      value.report(fmt::format("the default of {} {}", in_quotes(param.name), *problem));
    }
  }
}

}  // namespace dagward::dagfile
