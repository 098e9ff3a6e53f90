#pragma once

// An incident's life: it opens once, is sent again for a new cause, reminds, and resolves with a message.

#include "state.hpp"

namespace dagward::engine {

Incident* find_incident(State& state, const Topic& topic);
std::vector<Topic> open_topics(const State& state, const std::string& dag);
std::vector<Topic> open_topics(const State& state, const std::string& dag, IncidentKind kind);

/// Opens the incident, or brings it up to date. It is sent again if one of the `signatures` is new to it.
/// The caller may change it further, and then calls `save`.
Incident& raise(State& state, const Topic& topic, Trouble trouble, const std::vector<std::string>& signatures = {});
void save(State& state, const Incident& incident);

/// Whether `raise` would send it again for this.
bool is_news(const Incident& incident, const std::string& signature);

/// Does nothing unless it is open.
void resolve(State& state, const Topic& topic, std::string summary);

/// Sends what is pending, or a reminder, unless an ack or a silence puts that off.
void tend(State& state, const Topic& topic);

/// Tells one channel of every open incident that it would have been told of.
void retell(State& state, const std::string& channel);

/// For a rename.
void move_incidents(State& state, const DagState& from, const DagState& to);

}  // namespace dagward::engine
