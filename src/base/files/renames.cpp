#include "base/files/renames.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <span>

#include "base/error.h"
#include "base/process/signal_hold.h"
#include "base/text.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

// Puts the renames so far on the disk before any later one. Not every file system can.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

class Journal {
 public:
  // `shown` is the path that the user knows.
  void rename(const Rename& step, const std::string& shown) {
    done_.push_back(step);
    if (std::rename(step.from.c_str(), step.to.c_str()) == 0) return;
    const char* reason = std::strerror(errno);
    done_.pop_back();
    fail("cannot write {}: {}", quote(shown), reason);
  }

  // Keeps the old file under a second name, for `undo`.
  void replace(const Rename& step, const std::string& backup) {
    std::error_code error;
    if (linkat(AT_FDCWD, step.to.c_str(), AT_FDCWD, backup.c_str(), 0) != 0)
      fs::copy_file(step.to, backup, error);  // FAT has no hard links
    if (error) {
      unlink(backup.c_str());
      fail("cannot write {}: {}", quote(step.to), error.message());
    }
    done_.push_back({step.to, backup});
    rename(step, step.to);
    done_.pop_back();
  }

  // Stops at a failure, since going on would mix old files with new ones.
  bool undo() {
    for (; !done_.empty(); done_.pop_back()) {
      if (std::rename(done_.back().to.c_str(), done_.back().from.c_str()) != 0) return false;
      unlink(done_.back().to.c_str());  // a rename between two names of one file does nothing
    }
    return true;
  }

 private:
  std::vector<Rename> done_;
};

}  // namespace

void rename_together(const std::vector<Rename>& renames, const std::vector<std::string>& old_paths,
                     const std::vector<Rename>& stand_in) {
  const SignalHold hold;
  // A single file is replaced by the last rename, which never needs undoing, so it needs no backup.
  const bool sets_aside =
      !old_paths.empty() && (old_paths.size() > 1 || renames.empty() || old_paths[0] != renames[0].to);
  const fs::path folder = fs::path(old_paths.empty() ? "" : old_paths[0]).replace_filename(".");
  const fs::path aside = folder / fmt::format("nnferry-old-{:08x}", std::random_device{}());
  const auto set_aside = [&](const fs::path& path) { return (aside / path.filename()).string(); };
  if (sets_aside && mkdir(aside.c_str(), 0700) != 0) {
    const char* reason = std::strerror(errno);
    fail("cannot write {}: {}", quote(old_paths[0]), reason);
  }

  Journal journal;
  try {
    if (!stand_in.empty()) {
      for (const Rename& step : std::span(stand_in).subspan(1)) journal.rename(step, old_paths[0]);
      sync_folder(folder);
      journal.replace(stand_in[0], set_aside(old_paths[0]));
      sync_folder(folder);
    }
    if (sets_aside) {
      for (const std::string& path : std::span(old_paths).subspan(stand_in.empty() ? 0 : 1))
        journal.rename({path, set_aside(path)}, path);
      sync_folder(folder);
    }
    for (auto step = renames.rbegin(); step != renames.rend(); ++step) journal.rename(*step, step->to);
  } catch (const std::exception& error) {
    const bool is_undone = journal.undo();
    if (!sets_aside) throw;
    require(is_undone, "{}; the old files are in {}", error.what(), quote(aside.string()));
    rmdir(aside.c_str());
    throw;
  }
  if (!sets_aside) return;

  sync_folder(folder);
  for (size_t i = 1; i < stand_in.size(); ++i) unlink(stand_in[i].to.c_str());
  for (const std::string& path : old_paths) {
    // NFS keeps a removed file in its folder for as long as it is mapped, so it leaves that folder first.
    const std::string old = set_aside(path);
    const std::string outside = aside.string() + ".tmp";
    unlink(std::rename(old.c_str(), outside.c_str()) == 0 ? outside.c_str() : old.c_str());
  }
  rmdir(aside.c_str());
}

}  // namespace nnferry
