#include "dagward/model/version.hpp"

namespace dagward {

std::string_view version() { return DAGWARD_VERSION; }

}  // namespace dagward
