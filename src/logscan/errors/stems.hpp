#pragma once

#include <string_view>

namespace dagward::logscan {

inline constexpr std::size_t kStemSize = 5;

/// Returns the offset of the first stem at or after `from`, or `npos`. A stem is a part of a word that nearly every
/// error has, such as "faile" or "denie", in any case. This reads every byte of every log, and the slow rules then see
/// only the lines that have a stem.
std::size_t find_stem(std::string_view text, std::size_t from);

}  // namespace dagward::logscan
