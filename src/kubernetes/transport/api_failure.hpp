#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dagward/model/time.hpp"

namespace dagward::kubernetes {

/// Why a call to the API server gave no result.
struct ApiFailure {
  enum class Kind : std::uint8_t {
    NotSent,    ///< The server was not reached, or there were no credentials. It was certainly not carried out.
    Refused,    ///< The server answered that it has not carried it out.
    Uncertain,  ///< The answer was lost, or was an error of the server's own. It may have been carried out, or yet be.
  };

  Kind kind = Kind::NotSent;
  int status = 0;  ///< The HTTP status, or 0 if there was no answer.
  std::string
      reason;  ///< Kubernetes's word for it, such as `AlreadyExists`, `NotFound` or `Forbidden`. It may be empty.
  std::string message;  ///< One line for a person, which holds no credential. It is the server's own, if that gave one.
  std::optional<Duration> retry_after;  ///< The pause that the server has asked for.

  bool operator==(const ApiFailure&) const = default;
};

}  // namespace dagward::kubernetes
