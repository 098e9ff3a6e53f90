#include "dagward/model/definition/reference.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward {
namespace {

constexpr std::string_view kOpening = "${{";
constexpr std::string_view kClosing = "}}";

Result<Reference> parse_reference(std::string_view inside) {
  const std::size_t dot = std::min(inside.find('.'), inside.size());
  const auto scope = from_name<Scope>(inside.substr(0, dot));
  const std::string_view name = inside.substr(std::min(dot + 1, inside.size()));
  const bool is_one_name = !name.empty() && name.find_first_of(" \t\n|()[]{}'\"") == std::string_view::npos;
  if (scope && is_one_name && name.size() <= 8 * kLongestId + 1) return Reference{*scope, name};
  std::string hint = scope ? "" : did_you_mean(inside.substr(0, dot), names_of(Scope{}));
  if (inside.starts_with("secrets.")) hint = "; list a secret under 'secrets', and it is a variable of that name";
  if (hint.empty()) hint = "; write params.NAME, matrix.AXIS or tasks.TASK.OUTPUT, with no expression around it";
  return std::unexpected(fmt::format("{} is no reference{}", in_quotes(inside), hint));
}

}  // namespace

std::string Reference::text() const { return fmt::format("{} {}.{} {}", kOpening, name_of(scope), name, kClosing); }

Result<std::string> substitute(std::string_view text, const Lookup& lookup, std::size_t limit) {
  std::string result;
  for (std::size_t start = 0; (start = text.find(kOpening)) != std::string_view::npos;) {
    result += text.substr(0, start);
    text.remove_prefix(start + kOpening.size());
    const std::size_t end = text.find(kClosing);
    if (end == std::string_view::npos) return std::unexpected("a '${{' is not closed by '}}'");
    const auto reference = parse_reference(trim(text.substr(0, end)));
    const auto value = reference ? lookup(*reference) : std::unexpected(reference.error());
    if (!value) return std::unexpected(value.error());
    result += *value;
    text.remove_prefix(end + kClosing.size());
    if (result.size() + std::min(text.find(kOpening), text.size()) >= limit) {
      return std::unexpected(
          fmt::format("{} is too large for a variable or an argument, which Linux limits to 128KiB; pass it as a file "
                      "in $DAGWARD_RUN_DIR",
                      reference->text()));
    }
  }
  return result.append(text);
}

bool is_one_reference(std::string_view text) {
  text = trim(text);
  return text.starts_with(kOpening) && text.find(kClosing) == text.size() - kClosing.size();
}

std::optional<OutputName> split_output_name(std::string_view name,
                                            const std::function<std::optional<TaskIndex>(std::string_view)>& find) {
  for (std::size_t dot = name.rfind('.'); dot != std::string_view::npos && dot > 0; dot = name.rfind('.', dot - 1)) {
    if (const auto task = find(name.substr(0, dot))) return OutputName{*task, name.substr(dot + 1)};
  }
  return std::nullopt;
}

}  // namespace dagward
