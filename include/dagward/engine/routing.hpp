#pragma once

#include "dagward/engine/settings.hpp"

namespace dagward::engine {

/// Whether the channel has `owners` or `tags`, and so takes only some DAGs.
inline bool is_selective(const ChannelPolicy& channel) { return !channel.owners.empty() || !channel.tags.empty(); }

/// Whether the channel has the DAG's owner, or one of its tags.
bool lists_dag(const ChannelPolicy& channel, const Dag& dag);

}  // namespace dagward::engine
