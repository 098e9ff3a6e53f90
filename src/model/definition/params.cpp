#include "dagward/model/definition/params.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "dagward/model/text.hpp"

namespace dagward {
namespace {

std::optional<std::string> value_of_param(const Param& param, const Variables& given) {
  const auto found = given.find(param.name);
  return found != given.end() ? found->second : param.fallback;
}

}  // namespace

std::optional<std::string> param_value_problem(const Param& param, const std::string& value) {
  if (param.name.size() + value.size() + std::string_view("PARAM_=").size() >= kArgumentLimit)
    return fmt::format("is over Linux's limit of {} for a variable", format_size(kArgumentLimit));
  if (!param.choices.empty() && std::ranges::find(param.choices, value) == param.choices.end())
    return fmt::format("is {}, and must be one of: {}", in_quotes(value), one_line(some_of(param.choices, 20)));
  if (!param.pattern.empty() && !RE2::FullMatch(value, RE2(param.pattern, RE2::Quiet)))
    return fmt::format("is {}, and all of it must match {}", in_quotes(value), in_quotes(param.pattern));
  return std::nullopt;
}

std::optional<std::string> param_mistake(const Param& param, const Variables& given) {
  const auto value = value_of_param(param, given);
  if (!value) {
    return fmt::format("the param {} is required{}; give it with --param {}=VALUE", in_quotes(param.name),
                       param.description.empty() ? "" : " (" + one_line(param.description, 200) + ")", param.name);
  }
  const auto problem = param_value_problem(param, *value);
  if (!problem) return std::nullopt;
  return fmt::format("the param {} {}", in_quotes(param.name), *problem);
}

Result<Variables> resolve_params(const Dag& dag, const Variables& given) {
  std::vector<std::string> mistakes;
  std::vector<std::string_view> known;
  Variables settled;
  for (const Param& param : dag.params) {
    known.emplace_back(param.name);
    if (auto mistake = param_mistake(param, given)) mistakes.push_back(std::move(*mistake));
    settled[param.name] = value_of_param(param, given).value_or("");
  }
  for (const auto& [name, value] : given) {
    if (settled.contains(name) || mistakes.size() > kMostParams) continue;
    std::string hint = did_you_mean(name, known);
    if (hint.empty() && !known.empty()) hint = one_line(fmt::format("; it has: {}", fmt::join(known, ", ")));
    mistakes.insert(mistakes.begin(), fmt::format("{} has no param {}{}", dag.id, in_quotes(name), hint));
  }
  if (!mistakes.empty()) return std::unexpected(fmt::to_string(fmt::join(mistakes, "\n")));
  return settled;
}

}  // namespace dagward
