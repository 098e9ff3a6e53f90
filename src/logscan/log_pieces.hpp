#pragma once

// The files that a log is made of. Each is called a piece, and is known by the offset at which it starts.

#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::logscan {

os::Path segment_folder(const os::Path& log);
os::Path piece_path(const os::Path& log, Bytes start);

/// Returns the starts in rising order. The log file itself is among them even if it is missing.
std::vector<Bytes> piece_starts(const os::Path& log);

/// Tasks can write to the folder of logs, and the reader may have rights that they lack. So no link in that folder is
/// followed, and a named pipe holds nobody up. On failure the result is empty, and `errno` is set.
os::Fd open_piece(const os::Path& log, Bytes start, int access = O_RDONLY);

}  // namespace dagward::logscan
