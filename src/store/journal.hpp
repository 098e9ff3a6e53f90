#pragma once

// Writing a step's rows takes the server as long as flushing them. So a plain step is first committed as one text in
// the table `daemon`, which lets the next task start, and its rows are written while that task runs.
//
// The text is an SQL array of pairs. A table's name and a NULL begin a row, and each further pair is a column and its
// value. Columns at their initial values are left out.

#include "dagward/model/records.hpp"
#include "store/connection.hpp"

namespace dagward::store {

/// Whether the changes are a plain step, in which a few attempts of one run succeed with no outputs, or are the first
/// of their tasks. Such rows have nothing in them that the tables' constraints could refuse.
bool fits_journal(const Changes& changes);

std::string journal_text(const Changes& changes);

/// Returns the rows that are committed and not yet in their tables, if there are any. Throws `Error`.
std::optional<Changes> read_journal(Connection& connection);

/// Writes such rows to their tables, in one transaction with `emptying`, which must empty the journal. Throws `Error`.
void apply_journal(Connection& connection, const Changes& changes,
                   Statement emptying = {"UPDATE daemon SET journal = NULL"});

}  // namespace dagward::store
