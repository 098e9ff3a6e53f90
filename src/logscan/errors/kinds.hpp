#pragma once

#include <string>
#include <string_view>

namespace dagward::logscan {

/// Returns the kind of an error's message, in the form that `dagward/model/error_kinds.hpp` describes. It begins with
/// `marks`, and leaves out numbers, ids, paths, addresses, names and quoted values, but for those of tables and the
/// like.
std::string kind_of(std::string_view message, std::string marks);

/// Returns the name of the function in a line of a stack trace, or an empty text.
std::string function_in(std::string_view frame);

}  // namespace dagward::logscan
