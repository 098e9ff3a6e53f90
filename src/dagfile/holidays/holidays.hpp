#pragma once

#include "dagfile/files/named_files.hpp"
#include "dagward/dagfile/value.hpp"
#include "dagward/model/definition/dag.hpp"

namespace dagward::dagfile {

/// Reads the `holidays` key, and the file that it may name. It returns the mistakes in that file, and reports all
/// others to the value's source.
std::vector<Diagnostic> read_holidays(const Value& value, Dag& dag, NamedFiles& files);

/// Returns the dates in the bytes of a file of holidays, in order, or the mistakes in it.
std::expected<std::vector<std::string>, std::vector<Diagnostic>> read_holidays_file(const std::string& path,
                                                                                    std::string_view bytes);

}  // namespace dagward::dagfile
