#pragma once

// The references that a DAG file may hold: `${{ params.X }}`, `${{ matrix.X }}` and `${{ tasks.T.OUTPUT }}`.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/ids.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/units.hpp"

namespace dagward {

enum class Scope : std::uint8_t { Params, Matrix, Tasks };
constexpr auto names_of(Scope) { return names("params", "matrix", "tasks"); }

struct Reference {
  Scope scope = Scope::Params;
  std::string_view name;  ///< The text after the scope and its dot.

  /// Returns the reference as a DAG file would have it.
  [[nodiscard]] std::string text() const;
};

inline bool has_reference(std::string_view text) { return text.contains("${{"); }

using Lookup = std::function<Result<std::string>(const Reference&)>;

/// Replaces each reference with its value. A value is never searched for references of its own. It fails at the first
/// mistake of syntax or error of `lookup`, or if the result would have `limit` bytes or more.
Result<std::string> substitute(std::string_view text, const Lookup& lookup, std::size_t limit = std::string::npos);

/// Whether the text is one reference and nothing else.
bool is_one_reference(std::string_view text);

struct OutputName {
  TaskIndex task = 0;
  std::string_view output;
};

/// Splits `T.OUTPUT` into a task and an output. Both may hold dots, so the task is the longest prefix that `find`
/// knows.
std::optional<OutputName> split_output_name(std::string_view name,
                                            const std::function<std::optional<TaskIndex>(std::string_view)>& find);

}  // namespace dagward
