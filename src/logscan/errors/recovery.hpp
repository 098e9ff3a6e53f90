#pragma once

// What a program that has succeeded says it did about an error, and what that leaves of the error.

#include <cstdint>
#include <string_view>

namespace dagward::logscan {

enum class Certainty : std::uint8_t { None, Doubtful, Sure };

struct Judgement {
  Certainty certainty = Certainty::None;
  /// Whether an error with the same words could be judged otherwise in another place.
  bool depends_on_place = false;
};

struct ErrorInPlace {
  std::string_view text;
  bool is_trace = false;
  std::string_view heading;         ///< The line above a stack trace.
  bool has_logged_heading = false;  ///< Whether that line has a logger's level.
  std::string_view after;           ///< The line break after the error, and a few lines.
};

/// Whether the error is one that programs wait out, such as a rate limit.
bool is_passing(std::string_view text);

/// Lowers the certainty of an error. One that the program has waited out is none, and one that it may have got over is
/// doubtful.
Judgement after_recovery(Certainty certainty, const ErrorInPlace& error);

}  // namespace dagward::logscan
