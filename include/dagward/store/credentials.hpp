#pragma once

#include "dagward/model/answers/access.hpp"
#include "dagward/store/shared_connection.hpp"

namespace dagward::store {

Credentials read_credentials(SharedConnection& connection);

/// Returns once the changes are on disk. It is safe to repeat.
void write_credentials(SharedConnection& connection, const CredentialChanges& changes);

}  // namespace dagward::store
