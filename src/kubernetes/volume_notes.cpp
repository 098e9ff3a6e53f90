#include "dagward/kubernetes/volume_notes.hpp"

namespace dagward::kubernetes {
namespace {

namespace fs = std::filesystem;

/// Neither part can have a dot.
std::string file_name_of(const VolumeNotes::Note& note) { return note.run_folder + '.' + note.name_space; }

fs::directory_iterator list_notes(const os::Path& folder) {
  std::error_code absent;
  return {folder, absent};
}

}  // namespace

void VolumeNotes::add(const Note& note) const {
  for (const os::Path& folder : {kept_.parent_path(), kept_}) os::make_folder(folder, 0700);
  os::open_file(kept_ / file_name_of(note), O_WRONLY | O_CREAT);
}

std::vector<VolumeNotes::Note> VolumeNotes::older_than(Time cutoff) const {
  std::vector<Note> notes;
  for (const fs::directory_entry& entry : list_notes(kept_)) {
    if (entry.path().has_extension() && std::chrono::file_clock::to_sys(entry.last_write_time()) < cutoff)
      notes.push_back({entry.path().stem(), entry.path().extension().native().substr(1)});
  }
  return notes;
}

void VolumeNotes::expire(const Note& note) const {
  os::make_folder(expired_, 0700);
  fs::rename(kept_ / file_name_of(note), expired_ / file_name_of(note));
}

std::vector<std::string> VolumeNotes::expired_in(const std::string& name_space, std::size_t most) const {
  std::vector<std::string> folders;
  for (const fs::directory_entry& entry : list_notes(expired_)) {
    if (folders.size() == most) break;
    if (entry.path().extension() == '.' + name_space) folders.push_back(entry.path().stem());
  }
  return folders;
}

void VolumeNotes::forget(const Note& note) const { fs::remove(expired_ / file_name_of(note)); }

}  // namespace dagward::kubernetes
